"""Learning from answers as they come: when to refit, on what, and whether the new model takes over."""
