"""The log and the table in memory, for the demo and for tests. They keep the same promises as the servers."""

import asyncio
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

from masterystream.core.state.pages import ENROLMENT_TAG, student_of
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.log import Headers, Message, OnShare, OutOfRange, Place, Record

_COMPACT_ABOVE = 1024


@dataclass(slots=True)
class _Record:
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


@dataclass
class _Partition:
    records: list[Record] = field(default_factory=list)
    start: int = 0
    end: int = 0
    compact_above: int = _COMPACT_ABOVE

    def between(self, start: int, end: int) -> list[Record]:
        first, last = (bisect_left(self.records, offset, key=attrgetter("offset")) for offset in (start, end))
        return self.records[first:last]

    def compact(self) -> None:
        latest = {record.key: record for record in self.records}
        self.records = [record for record in self.records if latest[record.key] is record]
        self.compact_above = 2 * len(self.records) + _COMPACT_ABOVE


class MemoryLog:
    """A group has one member at a time, and a place has one open transaction."""

    def __init__(self) -> None:
        self.topics: dict[str, list[_Partition]] = {}
        self.writers: dict[str, _Writer] = {}
        self.grown = asyncio.Event()
        self._compacted: set[str] = set()

    def at(self, place: Place) -> _Partition:
        return self.topics[place.topic][place.partition]

    def expire(self, place: Place, before: int) -> None:
        """Delete old records, as retention would."""
        partition = self.at(place)
        partition.records, partition.start = partition.between(before, partition.end), before

    async def partitions(self) -> dict[str, int]:
        return {topic: len(partitions) for topic, partitions in self.topics.items()}

    async def create(self, topic: str, partitions: int, *, compacted: bool = False) -> None:
        if topic not in self.topics:
            self.topics[topic] = [_Partition() for _ in range(partitions)]
            if compacted:
                self._compacted.add(topic)

    async def grow(self, topic: str, partitions: int) -> None:
        self.topics[topic] += [_Partition() for _ in range(partitions - len(self.topics[topic]))]

    async def is_compacted(self, topic: str) -> bool:
        return topic in self._compacted

    async def bounds(self, place: Place) -> tuple[int, int]:
        return self.at(place).start, self.at(place).end

    async def read(self, place: Place, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        if records := self.at(place).between(start, end):
            yield records

    async def append(self, place: Place, messages: Iterable[Message]) -> int:
        return self.add(place, messages)

    def add(self, place: Place, messages: Iterable[Message]) -> int:
        partition, now = self.at(place), int(time.time() * 1000)
        for key, value, headers in messages:
            partition.records.append(_Record(*place, partition.end, now, key, value, tuple(headers)))
            partition.end += 1
        if place.topic in self._compacted and len(partition.records) > partition.compact_above:
            partition.compact()
        self.grown.set()
        self.grown = asyncio.Event()
        return partition.end

    async def writer(self, name: str, topics: Sequence[str]) -> "_Writer":
        self.writers[name] = _Writer(self, name)
        return self.writers[name]

    async def subscribe(self, group: str, topics: Sequence[str], on_share: OnShare) -> "_Subscription":
        await on_share(set(range(max(len(self.topics[topic]) for topic in topics))))
        return _Subscription(self)

    async def close(self) -> None:
        pass


class _Writer:
    def __init__(self, log: MemoryLog, name: str) -> None:
        self._log, self._name = log, name
        self._pending: dict[Place, list[Message]] = {}

    def add(self, place: Place, messages: Iterable[Message]) -> None:
        self._pending.setdefault(place, []).extend(messages)

    async def keep_pace(self) -> None:
        pass

    async def flush(self) -> dict[Place, int]:
        self._check_fence()
        return {place: self._log.at(place).end + len(some) for place, some in self._pending.items()}

    async def commit(self) -> None:
        self._check_fence()
        for place, messages in self._pending.items():
            self._log.add(place, messages)
        self._pending = {}

    async def close(self) -> None:
        self._pending = {}

    def _check_fence(self) -> None:
        if self._log.writers[self._name] is not self:
            raise Unavailable(f"Another writer has taken over {self._name}.")


class _Subscription:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self._positions: dict[Place, int] = {}

    def start(self, place: Place, offset: int) -> None:
        self._positions[place] = offset

    def stop(self, place: Place) -> None:
        self._positions.pop(place, None)

    async def poll(self, places: Sequence[Place], limit: int, timeout: float) -> dict[Place, list[Record]]:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not (fetched := self._fetch(places, limit)):
                    await self._log.grown.wait()
        return fetched

    def _fetch(self, places: Sequence[Place], limit: int) -> dict[Place, list[Record]]:
        started = {place: self._positions[place] for place in places if place in self._positions}
        fetched = {}
        for place, position in started.items():
            partition = self._log.at(place)
            if not partition.start <= position <= partition.end:
                raise OutOfRange(place)
            if records := partition.between(position, position + limit):
                fetched[place] = records
        self._positions |= {place: records[-1].offset + 1 for place, records in fetched.items()}
        return fetched

    async def position(self, place: Place) -> int:
        return self._positions[place]

    def end(self, place: Place) -> int | None:
        return self._log.at(place).end

    def heard(self, place: Place) -> float:
        return time.time()

    async def report(self, offsets: Mapping[Place, int]) -> None:
        pass

    async def close(self) -> None:
        pass


@dataclass
class _Copy:
    mark: bytes | None = None
    records: dict[bytes, bytes] = field(default_factory=dict)
    enrolments: dict[bytes, bytes] = field(default_factory=dict)


class MemoryTable:
    def __init__(self) -> None:
        self.copies: defaultdict[int, _Copy] = defaultdict(_Copy)

    async def mark(self, partition: int) -> bytes | None:
        return self.copies[partition].mark

    async def read(self, partition: int, keys: Sequence[bytes]) -> tuple[bytes | None, list[bytes | None]]:
        copy = self.copies[partition]
        return copy.mark, [copy.records.get(key) for key in keys]

    async def write(
        self,
        partition: int,
        expected: bytes | None,
        mark: bytes,
        keys: Sequence[bytes],
        values: Sequence[bytes | None],
    ) -> None:
        if not self._is_due(partition, expected, mark):
            return
        copy = self.copies[partition]
        for key, value in zip(keys, values, strict=True):
            for held in (copy.records, copy.enrolments) if key[0] == ENROLMENT_TAG else (copy.records,):
                if value is None:
                    held.pop(key, None)
                else:
                    held[key] = value
        copy.mark = mark

    async def wipe(self, partition: int, expected: bytes | None, mark: bytes) -> None:
        if self._is_due(partition, expected, mark):
            self.copies[partition] = _Copy(mark)

    async def courses(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        copy = self.copies[partition]
        return copy.mark, Counter(course.decode() for course in copy.enrolments.values())

    async def enrolled(
        self, partition: int, course_id: str, after: str, limit: int
    ) -> tuple[bytes | None, list[str]]:
        copy, wanted = self.copies[partition], course_id.encode()
        students = sorted(student_of(key) for key, course in copy.enrolments.items() if course == wanted)
        return copy.mark, [student for student in students if student > after][:limit]

    async def close(self) -> None:
        pass

    def _is_due(self, partition: int, expected: bytes | None, mark: bytes) -> bool:
        """False for a write that has been made already."""
        if self.copies[partition].mark not in (expected, mark):
            raise Mismatch(partition)
        return self.copies[partition].mark == expected
