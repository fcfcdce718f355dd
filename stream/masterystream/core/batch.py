"""A batch of entries as columns, which is what the step takes."""

import struct
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, NO_TIME, Entry, Kind
from masterystream.core.jit import Array, Record, kernel
from masterystream.core.text import end_of, id_key, key_of

TEXT_FIELDS = ("student_id", "event_id", "item_id", "course_id", "skills", "target", "note", "context")
NUMBERS = np.dtype(
    [
        ("score", "<f8"),
        ("time", "<i8"),
        ("published", "<i8"),
        ("flags", "<i2"),
        ("kind", "<i2"),
        ("choice", "<i4"),
    ]
)
_pack_numbers = struct.Struct("<dqqhhi").pack


class Batch(NamedTuple):
    whose: list[str] | Array  # each entry's student id, or the slot that `Students.slots` gave for it
    text: bytes  # each entry's TEXT_FIELDS, every one ended by a zero
    numbers: bytes  # a NUMBERS row an entry

    @classmethod
    def of(cls, entries: Sequence[Entry], published: Iterable[int] = repeat(NO_TIME)) -> "Batch":
        """`published` is when each entry was sent, which shows a clock that runs ahead."""
        student_ids, texts, numbers = [], [], []
        for e, sent in zip(entries, published):  # noqa: B905
            student_ids.append(e.student_id)
            texts.append(
                f"{e.student_id}\0{e.event_id}\0{e.item_id}\0{e.course_id}\0{e.skills}\0"
                f"{e.target}\0{e.note}\0{e.context}\0"
            )
            numbers.append(_pack_numbers(e.score, e.time, sent, e.flags, e.kind, e.choice))
        return cls(student_ids, "".join(texts).encode(), b"".join(numbers))

    def check(self) -> None:
        """Compiled code trusts the batch's shape, so a stray zero must stop here."""
        count = len(self.whose)
        if self.text.count(0) != count * len(TEXT_FIELDS) or len(self.numbers) != count * NUMBERS.itemsize:
            raise MasteryError("An id holds a NUL character. Remove it and send the answer again.")

    def columns(self) -> tuple[list[str], list[str], list[str], list[str], list[str]]:
        """Each entry's student id, event id, item id, course id and context."""
        fields, width = self.text.decode().split(FIELD_END), len(TEXT_FIELDS)
        return fields[:-1:width], fields[1::width], fields[2::width], fields[3::width], fields[7::width]


class Fields(NamedTuple):
    """An entry's text as compiled code sees it."""

    student_key: Any
    id_key: Any
    target_key: Any  # of an answer's item, or of another record's target
    item: Array
    course: Array
    skills: Array
    target: Array
    note: Array
    end: int  # where the next entry starts


@kernel
def read_fields(text: Array, start: int, numbers: Record) -> Fields:
    event = end_of(text, start) + 1
    item = end_of(text, event) + 1
    course = end_of(text, item) + 1
    skills = end_of(text, course) + 1
    target = end_of(text, skills) + 1
    note = end_of(text, target) + 1
    context = end_of(text, note) + 1
    is_answer = numbers.kind == Kind.ANSWER.value
    return Fields(
        key_of(text, start, event - 1),
        id_key(text, event, item - 1),
        id_key(text, item if is_answer else target, (course if is_answer else note) - 1),
        text[item : course - 1],
        text[course : skills - 1],
        text[skills : target - 1],
        text[target : note - 1],
        text[note : context - 1],
        end_of(text, context) + 1,
    )
