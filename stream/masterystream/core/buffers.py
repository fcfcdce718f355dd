"""The buffers that compiled code writes results into, and how it asks for larger ones."""

import struct
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.jit import Array, kernel
from masterystream.core.text import copy_bytes, copy_name

DONE, ARENA_FULL, SKILLS_FULL, NAMES_FULL, ITEMS_FULL, NO_HISTORY = range(6)

CURSOR = np.dtype(
    [
        *((name, "i8") for name in ("skills", "name_bytes", "news", "rejected", "names", "entry", "text_at")),
        ("recorded", "i8"),  # whether the entry is in its student's history already
        ("recomputed", "i8"),  # and whether that took the beliefs back
    ]
)
"""How far the step has come, so that it can stop for more room and go on."""
_START = bytes(CURSOR.itemsize)
_read_cursor = struct.Struct("4q").unpack_from


class Names(NamedTuple):
    cursor: Array  # one row
    text: Array


class Output(NamedTuple):
    answers: Array
    skills: Array
    features: Array
    names: Names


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
        """The names, with None last, and the cursor's counts of skills, news and rejections."""
        skills, size, news, rejected = _read_cursor(self._cursor)
        names: list[Any] = self._text[:size].decode().split(FIELD_END)
        names[-1] = None
        return names, skills, news, rejected


@kernel
def put_name(names: Names, source: Array) -> int:
    """Add the name that `source` starts with, and give its number."""
    cursor = names.cursor[0]
    cursor.name_bytes = copy_name(source, names.text, cursor.name_bytes)
    cursor.names += 1
    return cursor.names - 1


@kernel
def put_text(names: Names, text: Array) -> int:
    """Add a name that has no closing zero, and give its number."""
    cursor = names.cursor[0]
    copy_bytes(text, names.text[cursor.name_bytes :])
    names.text[cursor.name_bytes + len(text)] = 0
    cursor.name_bytes, cursor.names = cursor.name_bytes + len(text) + 1, cursor.names + 1
    return cursor.names - 1
