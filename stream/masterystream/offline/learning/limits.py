"""When a refit is due, and how much it takes on. A worker needs these without loading the fit."""

FIRST_FIT = 500  # answers
MAX_SAMPLE = 500_000  # answers in a fit, which bounds its time and memory
MAX_OF_ONE_STUDENT = 5_000  # their first, so that one script cannot fill the sample


def next_fit(answers: int) -> int:
    """The count of answers at which the fit after one on `answers` is due."""
    return max(FIRST_FIT, answers + answers // 2)
