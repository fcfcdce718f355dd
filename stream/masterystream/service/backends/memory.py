"""The log and the table in memory, for the demo and for tests. They keep the same promises as the servers."""

import asyncio
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

from masterystream.core.state.keys import ENROLMENT_TAG, MEMBERSHIP_TAG, student_of
from masterystream.service.backends.log import (
    Headers,
    Message,
    OnAssignment,
    OutOfRange,
    Record,
    TopicPartition,
)
from masterystream.service.backends.table import Member
from masterystream.service.errors import Mismatch, Unavailable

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
    """A group has one member at a time, and a partition has one open transaction."""

    def __init__(self) -> None:
        self.topics: dict[str, list[_Partition]] = {}
        self.producers: dict[str, _Producer] = {}
        self.grown = asyncio.Event()
        self._compacted: set[str] = set()

    def at(self, tp: TopicPartition) -> _Partition:
        return self.topics[tp.topic][tp.partition]

    def expire(self, tp: TopicPartition, before: int) -> None:
        """Delete old records, as retention would."""
        partition = self.at(tp)
        partition.records, partition.start = partition.between(before, partition.end), before

    async def partitions(self) -> dict[str, int]:
        return {topic: len(partitions) for topic, partitions in self.topics.items()}

    async def topic_ids(self, topics: Sequence[str]) -> dict[str, str]:
        return {}

    async def create(self, topic: str, partitions: int, *, compacted: bool = False) -> None:
        if topic not in self.topics:
            self.topics[topic] = [_Partition() for _ in range(partitions)]
            if compacted:
                self._compacted.add(topic)

    async def grow(self, topic: str, partitions: int) -> None:
        self.topics[topic] += [_Partition() for _ in range(partitions - len(self.topics[topic]))]

    async def is_compacted(self, topic: str) -> bool:
        return topic in self._compacted

    async def tombstone_seconds(self, topic: str) -> float:
        return float("inf")

    async def bounds(self, tp: TopicPartition) -> tuple[int, int]:
        return self.at(tp).start, self.at(tp).end

    async def read(self, tp: TopicPartition, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        if records := self.at(tp).between(start, end):
            yield records

    async def append(self, tp: TopicPartition, messages: Iterable[Message]) -> int:
        return self.add(tp, messages)

    def add(self, tp: TopicPartition, messages: Iterable[Message]) -> int:
        partition, now = self.at(tp), int(time.time() * 1000)
        for key, value, headers in messages:
            partition.records.append(
                _Record(tp.topic, tp.partition, partition.end, now, key, value, tuple(headers))
            )
            partition.end += 1
        if tp.topic in self._compacted and len(partition.records) > partition.compact_above:
            partition.compact()
        self.grown.set()
        self.grown = asyncio.Event()
        return partition.end

    async def producer(self, name: str, topics: Sequence[str]) -> "_Producer":
        self.producers[name] = _Producer(self, name)
        return self.producers[name]

    async def subscribe(
        self, group: str, topics: Sequence[str], on_assignment: OnAssignment
    ) -> "_Subscription":
        await on_assignment(set(range(max(len(self.topics[topic]) for topic in topics))))
        return _Subscription(self)

    async def close(self) -> None:
        pass


class _Producer:
    def __init__(self, log: MemoryLog, name: str) -> None:
        self._log, self._name = log, name
        self._pending: dict[TopicPartition, list[Message]] = {}

    def add(self, tp: TopicPartition, messages: Iterable[Message]) -> None:
        self._pending.setdefault(tp, []).extend(messages)

    async def keep_pace(self) -> None:
        pass

    async def flush(self) -> dict[TopicPartition, int]:
        self._check_fence()
        return {tp: self._log.at(tp).end + len(some) for tp, some in self._pending.items()}

    async def commit(self) -> None:
        self._check_fence()
        for tp, messages in self._pending.items():
            self._log.add(tp, messages)
        self._pending = {}

    async def close(self) -> None:
        self._pending = {}

    def _check_fence(self) -> None:
        if self._log.producers[self._name] is not self:
            raise Unavailable(f"Another producer has taken over {self._name}.")


class _Subscription:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self._positions: dict[TopicPartition, int] = {}

    def start(self, tp: TopicPartition, offset: int) -> None:
        self._positions[tp] = offset

    def stop(self, tp: TopicPartition) -> None:
        self._positions.pop(tp, None)

    async def poll(
        self, tps: Sequence[TopicPartition], limit: int, timeout: float
    ) -> dict[TopicPartition, list[Record]]:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not (fetched := self._fetch(tps, limit)):
                    await self._log.grown.wait()
        return fetched

    def _fetch(self, tps: Sequence[TopicPartition], limit: int) -> dict[TopicPartition, list[Record]]:
        started = {tp: self._positions[tp] for tp in tps if tp in self._positions}
        fetched = {}
        for tp, position in started.items():
            partition = self._log.at(tp)
            if not partition.start <= position <= partition.end:
                raise OutOfRange(tp)
            if records := partition.between(position, position + limit):
                fetched[tp] = records
        self._positions |= {tp: records[-1].offset + 1 for tp, records in fetched.items()}
        return fetched

    async def rest(self, seconds: float) -> None:
        """Commits in memory cost too little to be worth it."""

    async def position(self, tp: TopicPartition) -> int:
        return self._positions[tp]

    def end(self, tp: TopicPartition) -> int | None:
        return self._log.at(tp).end

    written_end = end

    def heard(self, tp: TopicPartition) -> float:
        return time.time()

    async def report(self, offsets: Mapping[TopicPartition, int]) -> None:
        pass

    async def close(self) -> None:
        pass


@dataclass
class _Copy:
    position: bytes | None = None
    records: dict[bytes, bytes] = field(default_factory=dict)
    enrolments: dict[bytes, bytes] = field(default_factory=dict)
    memberships: dict[bytes, bytes] = field(default_factory=dict)


class MemoryTable:
    def __init__(self) -> None:
        self.copies: defaultdict[int, _Copy] = defaultdict(_Copy)
        self._failures: dict[int, str] = {}
        self._mailboxes: dict[str, list[bytes]] = {}

    async def position(self, partition: int) -> bytes | None:
        return self.copies[partition].position

    async def read(self, partition: int, keys: Sequence[bytes]) -> tuple[bytes | None, list[bytes | None]]:
        copy = self.copies[partition]
        return copy.position, [copy.records.get(key) for key in keys]

    async def write(
        self,
        partition: int,
        expected: bytes | None,
        position: bytes,
        keys: Sequence[bytes],
        values: Sequence[bytes | None],
    ) -> None:
        if not self._is_due(partition, expected, position):
            return
        copy = self.copies[partition]
        indexes = {ENROLMENT_TAG: [copy.enrolments], MEMBERSHIP_TAG: [copy.memberships]}
        for key, value in zip(keys, values, strict=True):
            for held in copy.records, *indexes.get(key[0], ()):
                if value is None:
                    held.pop(key, None)
                else:
                    held[key] = value
        copy.position = position

    async def wipe(self, partition: int, expected: bytes | None, position: bytes) -> None:
        if self._is_due(partition, expected, position):
            self.copies[partition] = _Copy(position)

    async def keys(self, partition: int) -> AsyncIterator[list[bytes]]:
        yield [*self.copies[partition].records]

    async def courses(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        copy = self.copies[partition]
        return copy.position, Counter(course.decode() for course in copy.enrolments.values())

    async def enrolled(
        self, partition: int, course_id: str, after: str, limit: int
    ) -> tuple[bytes | None, list[str]]:
        copy, wanted = self.copies[partition], course_id.encode()
        students = sorted(student_of(key) for key, course in copy.enrolments.items() if course == wanted)
        return copy.position, [student for student in students if student > after][:limit]

    async def groups(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        copy = self.copies[partition]
        return copy.position, Counter(value.decode().split("\0")[0] for value in copy.memberships.values())

    async def members(
        self, partition: int, group_id: str, first: str, limit: int
    ) -> tuple[bytes | None, list[Member]]:
        copy, prefix = self.copies[partition], f"{group_id}\0".encode()
        names = {
            student_of(key): value.removeprefix(prefix).decode() or None
            for key, value in copy.memberships.items()
            if value.startswith(prefix)
        }
        return copy.position, [Member(each, names[each]) for each in sorted(names) if each >= first][:limit]

    async def note_failure(self, partition: int, reason: str) -> None:
        self._failures[partition] = reason

    async def failure(self, partition: int) -> str:
        return self._failures.get(partition, "")

    async def post(self, mailbox: str, message: bytes) -> None:
        self._mailboxes.setdefault(mailbox, []).append(message)

    async def collect(self, mailbox: str) -> list[bytes]:
        return self._mailboxes.pop(mailbox, [])

    async def close(self) -> None:
        pass

    def _is_due(self, partition: int, expected: bytes | None, position: bytes) -> bool:
        """False for a write that has been made already."""
        if self.copies[partition].position not in (expected, position):
            raise Mismatch(partition)
        return self.copies[partition].position == expected
