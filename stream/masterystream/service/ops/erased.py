"""The students whom an app has erased, and which records of its topics were theirs until then.

They are read from the state topic, since that keeps an erasure for longer than any other topic does.
"""

import re
from base64 import b64decode
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from masterystream.core.inputs.entry import ANY_TIME, NO_TIME, Entry, Kind
from masterystream.core.state import layout, pages
from masterystream.core.state.keys import HEAD_TAG, generation_of, page_keys
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import id_stem, key_for
from masterystream.events.inputs.records import Fault, Rejected, parse_record
from masterystream.events.outputs.views import rows_of
from masterystream.service.backends.log import Log, TopicPartition

_LIFE_DIGITS = 16  # of an event's id
_NAMED = re.compile(rb'"student_id"\s*:\s*(?:"([^"]*)|(\d+))')


class Marker(NamedTuple):
    """What a student's last erasure left."""

    erased_at: int
    barred_until: int
    barred_date: int
    life: str  # what the ids of their events have begun with since
    erased: dict[int, int]  # by id, the dates of the erased records that `barred_until` does not cover
    undated: set[int]  # the ids of the undated records taken since

    @classmethod
    def of(cls, student_id: str, student: Student) -> Self:
        head, rows = student.head, rows_of(student, layout.HISTORY)
        is_erased = rows["kind"] == Kind.ERASED_ID
        return cls(
            int(head["erased_at"]),
            int(head["barred_until"]),
            int(head["barred_date"]),
            id_stem(student_id, int(head["generation"]), "")[:_LIFE_DIGITS],
            dict(rows[is_erased][["id", "time"]].tolist()),
            set(rows["id"][~is_erased & (rows["time"] == NO_TIME)].tolist()),
        )

    def covers(self, entry: Entry) -> bool:
        key = int(key_for(entry.event_id))
        if entry.time == NO_TIME:
            return key not in self.undated
        is_barred = entry.time <= self.barred_until or entry.time == self.barred_date
        return is_barred or self.erased.get(key) in (entry.time, ANY_TIME)


class Erased:
    def __init__(self, markers: Mapping[str, Marker]) -> None:
        self._markers = markers

    @classmethod
    async def read(cls, log: Log, state_topic: str) -> Self:
        students = Students()
        for number in range((await log.partitions()).get(state_topic, 0)):
            pages.load(students, await _records_of_the_erased(log, TopicPartition(state_topic, number)))
        views: dict[str, Any] = {student_id: students.view(student_id) for student_id in students}
        return cls({student_id: Marker.of(student_id, view) for student_id, view in views.items()})

    def what_stays(self, entry: Entry) -> Entry | None:
        """An erasure stays, so that a replay erases too. It loses its condition, which held at the time."""
        marker = self._markers.get(entry.student_id)
        if marker is None:
            return entry
        if entry.kind != Kind.ERASURE:
            return None if marker.covers(entry) else entry
        if entry.choice and entry.time <= marker.erased_at:
            return replace(entry, choice=0) if entry.time == marker.erased_at else None
        return entry

    def covers_event(self, event: Mapping[str, Any]) -> bool:
        marker = self._markers.get(str(event.get("student_id")))
        if marker is None or event.get("type") == "student.erased":
            return False
        return not str(event.get("id")).startswith(marker.life)

    def covers_letter(self, letter: Mapping[str, Any]) -> bool:
        """A letter written since the erasure has no `original`, so any that names the student is older."""
        if not self._markers or not (text := letter.get("original")):
            return False
        original = b64decode(text) if letter.get("encoding") == "base64" else text.encode()
        return not self._markers.keys().isdisjoint(_students_in(original))


def _students_in(original: bytes) -> list[str | None]:
    """Both those whom the parser finds, in any format, and those whom broken JSON names."""
    named: list[str | None] = [b"".join(found).decode(errors="replace") for found in _NAMED.findall(original)]
    faults: list[Fault] = []
    try:
        named += [entry.student_id for entry in parse_record(original, None, NO_TIME, faults)]
    except Rejected as error:
        named.append(error.student_id)
    return named + [error.student_id for error, _ in faults]


async def _records_of_the_erased(log: Log, state: TopicPartition) -> dict[bytes, bytes]:
    """Pages come before their head, so those of students who have come back take a second reading."""
    bounds, heads = await log.bounds(state), {}
    async for key, value in _records(log, state, bounds):
        if key[0] == HEAD_TAG and generation_of(value):
            heads[key] = value
    if not (wanted := {page for key, head in heads.items() for page in page_keys(key, head)}):
        return heads
    return heads | {key: value async for key, value in _records(log, state, bounds) if key in wanted}


async def _records(
    log: Log, tp: TopicPartition, bounds: tuple[int, int]
) -> AsyncIterator[tuple[bytes, bytes]]:
    async with aclosing(log.read(tp, *bounds)) as runs:
        async for records in runs:
            for record in records:
                if record.key and record.value:
                    yield record.key, record.value
