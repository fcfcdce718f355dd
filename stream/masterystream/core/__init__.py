"""Pure: student state, models, decisions and the one batch step. No I/O, clock or randomness."""
