"""From tables of items and of skills to a `Catalog`."""
