"""Goals: the tasks that serve them, placement tests, and when they are completed."""
