"""A batch of answers as columns, which is what the step takes."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from masterystream.core.entry import FIELD_END, Entry
from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array

TEXT_FIELDS = ("student_id", "event_id", "item_id", "course_id", "skills")
NUMBERS = np.dtype([("score", "<f8"), ("time", "<i8"), ("flags", "<i8")])
_pack_numbers = struct.Struct("<dqq").pack


class Batch(NamedTuple):
    whose: list[str] | Array  # each entry's student id, or the slot that `Students.slots` gave for it
    text: bytes  # each entry's TEXT_FIELDS, every one ended by a zero
    numbers: bytes  # a NUMBERS row an entry

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Batch":
        student_ids, texts, numbers = [], [], []
        for student_id, event_id, item_id, course_id, skills, score, time, flags in entries:
            student_ids.append(student_id)
            texts.append(f"{student_id}\0{event_id}\0{item_id}\0{course_id}\0{skills}\0")
            numbers.append(_pack_numbers(score, time, flags))
        return cls(student_ids, "".join(texts).encode(), b"".join(numbers))

    def check(self) -> None:
        """Compiled code trusts the batch's shape, so a stray zero must stop here."""
        count = len(self.whose)
        if self.text.count(0) != count * len(TEXT_FIELDS) or len(self.numbers) != count * NUMBERS.itemsize:
            raise MasteryError("An id holds a NUL character. Remove it and send the answer again.")

    def ids(self) -> tuple[list[str], list[str], list[str]]:
        """The student id, the event id and the item id of each entry."""
        fields, width = self.text.decode().split(FIELD_END), len(TEXT_FIELDS)
        return fields[:-1:width], fields[1::width], fields[2::width]
