"""Exactly once: the commit protocol, checkpoints, the shared producer, restoring the table, and gaps."""
