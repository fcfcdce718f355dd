"""The ways in which an event gives no answer."""

import reprlib
from typing import Literal, TypeAlias

from masterystream.core.errors import MasteryError

Cause: TypeAlias = Literal[
    "empty",
    "too_large",
    "not_json",
    "unsupported_format",
    "not_an_object",
    "missing_field",
    "invalid_field",
    "unknown_type",
]

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_BRIEF.maxlevel = 2


def shown(value: object) -> str:
    """A user's value for a message: quoted, escaped and of bounded length."""
    return _BRIEF.repr(value)


class Rejected(MasteryError):
    """An event that cannot be used. `student_id` is set when the event says whose it is."""

    def __init__(self, cause: Cause, field: str | None, message: str, student_id: str | None = None) -> None:
        super().__init__(cause, field, message, student_id)
        self.cause = cause
        self.field = field
        self.message = message
        self.student_id = student_id

    def __str__(self) -> str:
        return self.message


class NotAnAnswer(Exception):
    """A sound foreign event that holds no graded answer. Its text is the reason that `inspect` counts."""


NOT_AN_ANSWER = "not an answer"
UNGRADED = "ungraded"
