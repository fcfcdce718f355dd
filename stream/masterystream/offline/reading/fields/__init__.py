"""From a table's columns and cells to fields and values."""
