"""A streaming mastery engine: answers in; beliefs, mastery and the next task out."""
