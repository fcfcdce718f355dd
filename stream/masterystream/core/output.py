"""The buffers that compiled code writes results into."""

from typing import Any, NamedTuple

import numpy as np

from masterystream.core.entry import FIELD_END
from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.mastery import is_steady, rounded
from masterystream.core.models.interface import interval
from masterystream.core.text import copy_name

CURSOR = np.dtype(
    [(name, "i8") for name in ("entry", "text_at", "skills", "name_bytes", "names", "news", "refused")]
)
"""How far the step has come, so that it can stop for more room and go on."""


class Names(NamedTuple):
    cursor: Array  # one row
    text: Array


def names_with_room(size: int) -> Names:
    return Names(np.zeros(1, CURSOR), np.empty(size, np.uint8))


def read_names(text: Array, size: int) -> list[str | None]:
    names: list[Any] = str(text.data[:size], "utf-8").split(FIELD_END)
    names[-1] = None
    return names


@kernel
def put_name(names: Names, source: Array) -> int:
    """Add the name that `source` starts with, and give its number."""
    cursor = names.cursor[0]
    cursor.name_bytes = copy_name(source, wide(0), names.text, cursor.name_bytes)
    cursor.names += 1
    return cursor.names - 1


@kernel
def describe_skill(params: Any, skill: Record, view: Any, criterion: float, result: Record) -> None:
    low, high = interval(params, skill, view)
    result.p_skill, result.low, result.high = rounded(view.p_skill), rounded(low), rounded(high)
    result.signed_error, result.mastery = rounded(view.signed_error), rounded(view.mastery)
    result.criterion, result.attempts, result.status = criterion, skill.attempts, skill.status
    result.steady = is_steady(skill)
