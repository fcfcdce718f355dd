"""A batch of answers as columns, which is what the step takes."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, Entry
from masterystream.core.jit import Array

TEXT_FIELDS = ("student_id", "event_id", "item_id", "course_id", "skills")
NUMBERS = np.dtype([("score", "<f8"), ("time", "<i8"), ("flags", "<i4"), ("kind", "<i4")])
_pack_numbers = struct.Struct("<dqii").pack


class Batch(NamedTuple):
    whose: list[str] | Array  # each entry's student id, or the slot that `Students.slots` gave for it
    text: bytes  # each entry's TEXT_FIELDS, every one ended by a zero
    numbers: bytes  # a NUMBERS row an entry

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Batch":
        texts = [f"{e.student_id}\0{e.event_id}\0{e.item_id}\0{e.course_id}\0{e.skills}\0" for e in entries]
        numbers = [_pack_numbers(e.score, e.time, e.flags, e.kind) for e in entries]
        return cls([e.student_id for e in entries], "".join(texts).encode(), b"".join(numbers))

    def check(self) -> None:
        """Compiled code trusts the batch's shape, so a stray zero must stop here."""
        count = len(self.whose)
        if self.text.count(0) != count * len(TEXT_FIELDS) or len(self.numbers) != count * NUMBERS.itemsize:
            raise MasteryError("An id holds a NUL character. Remove it and send the answer again.")

    def ids(self) -> tuple[list[str], list[str], list[str]]:
        """The student id, the event id and the item id of each entry."""
        fields, width = self.text.decode().split(FIELD_END), len(TEXT_FIELDS)
        return fields[:-1:width], fields[1::width], fields[2::width]
