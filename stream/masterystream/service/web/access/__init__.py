"""Who may ask: roles, tokens, and the guard that checks every request."""
