"""The decisions: which answers count, what is mastered, and what comes next."""
