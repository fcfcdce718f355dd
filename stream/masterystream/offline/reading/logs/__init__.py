"""From tables and events to entries, each with an id and in order."""
