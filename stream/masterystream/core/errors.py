"""The one error that users are meant to read."""


class MasteryError(ValueError):
    """Bad input or settings. The message says where, what came and what to do."""
