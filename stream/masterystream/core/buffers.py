"""The buffers that compiled code writes results into."""

import struct
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.jit import Array, Record, kernel
from masterystream.core.models.interface import interval
from masterystream.core.policy.mastery import is_steady, rounded
from masterystream.core.text import copy_name

CURSOR = np.dtype(
    [(name, "i8") for name in ("entry", "text_at", "skills", "name_bytes", "names", "news", "refused")]
)
"""How far the step has come, so that it can stop for more room and go on."""
_START = bytes(CURSOR.itemsize)
_read_cursor = struct.Struct(f"{CURSOR.itemsize // 8}q").unpack


class Names(NamedTuple):
    cursor: Array  # one row
    text: Array


class NameBuffer:
    """Python's side of Names. It is read out as text at once, so one serves every call."""

    def __init__(self, size: int) -> None:
        self._cursor = bytearray(CURSOR.itemsize)
        self._allocate(bytearray(size))

    def _allocate(self, text: bytearray) -> None:
        self._text = text
        self.names = Names(np.frombuffer(self._cursor, CURSOR), np.frombuffer(text, np.uint8))

    def clear(self, room: int = 0) -> Names:
        self._cursor[:] = _START
        if room > len(self._text):
            self._allocate(bytearray(room))
        return self.names

    def double(self) -> Names:
        self._allocate(self._text * 2)
        return self.names

    def read(self) -> tuple[list[str | None], int, int, int]:
        """The names, with None last, and the cursor's counts of skills, news and refusals."""
        _, _, skills, size, _, news, refused = _read_cursor(self._cursor)
        names: list[Any] = self._text[:size].decode().split(FIELD_END)
        names[-1] = None
        return names, skills, news, refused


@kernel
def put_name(names: Names, source: Array) -> int:
    """Add the name that `source` starts with, and give its number."""
    cursor = names.cursor[0]
    cursor.name_bytes = copy_name(source, names.text, cursor.name_bytes)
    cursor.names += 1
    return cursor.names - 1


@kernel
def describe_skill(params: Any, skill: Record, view: Any, criterion: float, result: Record) -> None:
    low, high = interval(params, skill, view)
    result.p_skill, result.low, result.high = rounded(view.p_skill), rounded(low), rounded(high)
    result.signed_error, result.mastery = rounded(view.signed_error), rounded(view.mastery)
    result.criterion, result.attempts, result.status = criterion, skill.attempts, skill.status
    result.steady = is_steady(skill)
