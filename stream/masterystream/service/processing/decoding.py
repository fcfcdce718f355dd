"""Decoding records into entries to count here, dead letters, and what must be forwarded elsewhere."""

from base64 import b64encode
from codecs import getincrementaldecoder
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Entry
from masterystream.core.inputs.ids import id_or_none
from masterystream.core.state.students import Students
from masterystream.events.inputs.parser import encode_entry
from masterystream.events.inputs.records import BACKFILL_HEADER, Fault, parse_plain_records, parse_record
from masterystream.events.inputs.rejections import Rejected
from masterystream.events.outputs.schemas import DeadLetter
from masterystream.service.backends.log import Fetch, Headers, Message, Record, home_of
from masterystream.service.mailbox import Ticket, tickets_of
from masterystream.service.settings import Topics

ORIGINAL_BYTES = 64 * 1024

# Headers that only the forwarded topic's records have.
_ORIGIN = "masterystream-origin"
_PUBLISHED = "masterystream-published"
_LETTER = "masterystream-dead-letter"
_AS_BACKFILL = ((BACKFILL_HEADER, b"1"),)
_Utf8Decoder = getincrementaldecoder("utf-8")
_headers_of = attrgetter("headers")


class PendingDeadLetter(NamedTuple):
    student_id: str | None
    body: DeadLetter

    def for_release(self, students: Students) -> DeadLetter:
        """Nothing that an erased student sent goes out again, not even a value quoted in a message."""
        student = students.view(self.student_id) if self.student_id else None
        if student is None or not student.head["generation"]:
            return self.body
        message = "The record is of a student who was erased, so nothing of it is kept or quoted."
        return {**self.body, "message": message, "original": None}


def message_of(entry: Entry, headers: Headers = ()) -> Message:
    if entry.flags & BACKFILL:
        headers = (*headers, *_AS_BACKFILL)
    return entry.student_id.encode(), encode_entry(entry), headers


def published_at(record: Record) -> int:
    time = record.timestamp or 0  # a producer may leave it out
    return time * 1000 if time > 0 else NO_TIME


def entries_in(record: Record, faults: list[Fault]) -> list[Entry]:
    return parse_record(record.value, record.headers, published_at(record), faults)


def forwarded_origin(record: Record) -> tuple[int, int] | None:
    """The partition and offset on the answers topic of an entry of the forwarded topic."""
    if origin := dict(record.headers).get(_ORIGIN):
        partition, offset = origin.split(b":")
        return int(partition), int(offset)
    return None


class Decoder:
    """One chunk's records, sorted into `entries`, `letters` and `forwards`."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self.entries: list[Entry] = []
        self.letters: list[PendingDeadLetter] = []
        self.forwards: defaultdict[int, list[Message]] = defaultdict(list)
        self._sources: list[Record] = []  # of each entry
        self._shared: set[int] = set()  # ids of the records that hold several entries
        self._has_forwarded = False

    def read(self, fetch: Fetch) -> None:
        records = fetch.records
        if fetch.topic == self._topics.forwarded:
            records, self._has_forwarded = self._without_letters(records), True
        entries, sources = self.entries, self._sources
        plain: list[Any] = parse_plain_records(
            [record.value or b"" for record in records], [*map(_headers_of, records)]
        )
        if all(plain):
            entries += plain
            sources += records
            return
        faults: list[Fault] = []
        for record, entry in zip(records, plain, strict=True):
            if entry:
                entries.append(entry)
                sources.append(record)
                continue
            try:
                parsed = entries_in(record, faults)
            except Rejected as fault:
                self.reject_record(record, fault.student_id, fault.cause, fault.field, fault.message)
                continue
            entries += parsed
            if len(parsed) == 1 and not faults:
                sources.append(record)
                continue
            sources += [record] * len(parsed)
            self._shared.add(id(record))
            for error, original in faults:
                self._add_letter(error.student_id, record, original, error.cause, error.field, error.message)
            faults.clear()

    def _without_letters(self, records: Sequence[Record]) -> list[Record]:
        others = []
        for record in records:
            if _LETTER in dict(record.headers):
                self.letters.append(PendingDeadLetter(*orjson.loads(record.value or b"")))
            else:
                others.append(record)
        return others

    def tickets(self) -> dict[int, Ticket]:
        """By place, those of the entries that a request waits for."""
        return tickets_of(self._sources) if any(map(_headers_of, self._sources)) else {}

    def published(self) -> list[int]:
        """When each entry's record was first sent."""
        return [*map(self._first_published if self._has_forwarded else published_at, self._sources)]

    def _first_published(self, record: Record) -> int:
        if record.topic == self._topics.forwarded and (time := dict(record.headers).get(_PUBLISHED)):
            return int(time)
        return published_at(record)

    def route(self, partition: int, homes: int, held: Students) -> list[str]:
        """Set aside what has another home, and give the students of this one who are not held yet.

        Dead letters travel too, since only a student's home knows whether they were erased.
        """
        named = [entry.student_id for entry in self.entries]
        named += [student_id for student_id, _ in self.letters if student_id]
        home = {student_id: home_of(student_id, homes) for student_id in held.missing(named)}
        away = {student_id: number for student_id, number in home.items() if number != partition}
        if away:
            self._forward(away)
        return [student_id for student_id in home if student_id not in away]

    def _forward(self, away: dict[str, int]) -> None:
        entries, sources, letters = self.entries, self._sources, self.letters
        self.entries, self._sources, self.letters = [], [], []
        for entry, record in zip(entries, sources, strict=True):
            if entry.student_id in away:
                origin = (_ORIGIN, b"%d:%d" % self._origin(record))
                published = (_PUBLISHED, b"%d" % self._first_published(record))
                self.forwards[away[entry.student_id]].append(message_of(entry, [origin, published]))
            else:
                self.entries.append(entry)
                self._sources.append(record)
        for letter in letters:
            if letter.student_id in away:
                self.forwards[away[letter.student_id]].append(
                    (None, orjson.dumps([*letter]), [(_LETTER, b"")])
                )
            else:
                self.letters.append(letter)

    def reject_record(
        self, record: Record, student_id: str | None, cause: str, field: str | None, message: str
    ) -> None:
        """Dead-letter a whole record. If its value names no student, its key is taken for one."""
        student_id = student_id or id_or_none((record.key or b"").decode(errors="replace"))
        self._add_letter(student_id, record, record.value or b"", cause, field, message)

    def give_up(self, record: Record, message: str) -> None:
        """Dead-letter a record that the worker itself fails on."""
        student_id = None
        with suppress(Exception):  # parsing may be just what fails
            student_id = entries_in(record, [])[0].student_id
        self.reject_record(record, student_id, "failed", None, message)

    def reject_entry(self, number: int, cause: str, field: str | None, message: str) -> None:
        """Dead-letter one entry, without any other student's that shared its record."""
        entry, record = self.entries[number], self._sources[number]
        original = encode_entry(entry) if id(record) in self._shared else record.value or b""
        self._add_letter(entry.student_id, record, original, cause, field, message)

    def _add_letter(
        self,
        student_id: str | None,
        record: Record,
        original: bytes,
        cause: str,
        field: str | None,
        message: str,
    ) -> None:
        partition, offset = self._origin(record)
        body: DeadLetter = {
            "cause": cause,
            "field": field,
            "message": message,
            "topic": self._topics.answers,
            "partition": partition,
            "offset": offset,
            "length": len(original),
            "original": None,
            "encoding": "utf-8",
        }
        try:  # the cut may fall inside a character, which is then left out
            is_whole = len(original) <= ORIGINAL_BYTES
            body["original"] = _Utf8Decoder().decode(original[:ORIGINAL_BYTES], is_whole)
        except UnicodeDecodeError:
            body["original"], body["encoding"] = b64encode(original[:ORIGINAL_BYTES]).decode(), "base64"
        self.letters.append(PendingDeadLetter(student_id, body))

    def _origin(self, record: Record) -> tuple[int, int]:
        """Its partition and offset on the answers topic."""
        origin = forwarded_origin(record) if record.topic == self._topics.forwarded else None
        return origin or (record.partition, record.offset)
