"""The demo: the real agents, API and dashboard, on a log and a table in memory."""
