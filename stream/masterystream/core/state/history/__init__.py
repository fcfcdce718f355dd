"""A student's history: its rows, their order in time, and recomputing the beliefs from them."""
