"""The app as its clients see it: answers are appended to the log, and students are read from the table."""

import asyncio
import heapq
import sys
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache, partial
from itertools import islice, starmap
from operator import attrgetter
from typing import TypeAlias, TypeVar

import numpy as np

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry
from masterystream.core.state import pages
from masterystream.core.state.keys import head_key, item_key, page_keys
from masterystream.core.state.layout import HISTORY, LASTING_HEAD, STATE_VERSION
from masterystream.core.state.students import Students
from masterystream.events.outputs.history import unnamed_items
from masterystream.events.outputs.views import rows_of
from masterystream.service.backends.log import Log, TopicPartition, home_of
from masterystream.service.backends.table import Member, Table
from masterystream.service.commit.checkpoint import Checkpoint, TablePosition
from masterystream.service.errors import Restoring, Unavailable
from masterystream.service.processing.decoding import message_of
from masterystream.service.settings import Topics

STUDENTS_PER_READ = 500
_SHORTEST_PAUSE, _LONGEST_FIRST_PAUSE, _LONGEST_PAUSE = 0.004, 0.05, 0.25  # seconds
_T = TypeVar("_T")

Ends: TypeAlias = dict[int, int]
"""For each partition that was written to, the offset after the last entry."""


def by_home(things: Iterable[_T], homes: int, student_of: Callable[[_T], str]) -> dict[int, list[_T]]:
    """Each thing under its student's partition, in order."""
    groups, home = defaultdict(list), cache(partial(home_of, partitions=homes))
    for thing in things:
        groups[home(student_of(thing))].append(thing)
    return groups


async def append(log: Log, topic: str, homes: int, entries: Iterable[Entry]) -> Ends:
    """Put entries on their students' partitions, in order. Returns once the log has them all."""
    groups = by_home(entries, homes, attrgetter("student_id"))
    writes = (log.append(TopicPartition(topic, home), map(message_of, some)) for home, some in groups.items())
    return dict(zip(groups, await asyncio.gather(*writes), strict=True))


def complete(partition: int, stored: bytes | None) -> TablePosition:
    position = TablePosition.decode(stored)
    if position is None or position.restoring:
        raise Restoring(partition)
    return position


async def read_students(
    table: Table,
    partition: int,
    student_ids: Sequence[str],
    check: Callable[[bytes | None], object],
    brief_for: int | None = None,
) -> dict[bytes, bytes]:
    """The records of those who are stored, each student's from one instant. `check` sees every position.

    With `brief_for`, a configuration's key, the history is left out of any student who is up to date.
    """

    async def read(keys: list[bytes]) -> tuple[bytes | None, dict[bytes, bytes]]:
        position, values = await table.read(partition, keys)
        check(position)
        return position, {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    records: dict[bytes, bytes] = {}
    head_keys = [head_key(student_id) for student_id in student_ids]
    for first in range(0, len(head_keys), STUDENTS_PER_READ):
        records |= await _read_whole(read, head_keys[first : first + STUDENTS_PER_READ], brief_for)
    return records


async def _read_whole(
    read: Callable[[list[bytes]], Awaitable[tuple[bytes | None, dict[bytes, bytes]]]],
    head_keys: list[bytes],
    brief_for: int | None,
) -> dict[bytes, bytes]:
    def named_in(records: dict[bytes, bytes]) -> list[bytes]:
        return [
            page for key in head_keys if key in records for page in page_keys(key, records[key], brief_for)
        ]

    position, heads = await read(head_keys)
    if not (wanted := named_in(heads)):
        return heads
    later_position, found = await read(wanted)
    if later_position == position:
        return heads | found
    while True:  # the owner wrote in between, so take the heads again in the same read as their pages
        _, found = await read(head_keys + wanted)
        needed = named_in(found)
        if set(needed) <= set(wanted):
            return found
        wanted = needed


def _shows_erasure(stored: bytes | None, time: int) -> bool:
    """Only a marker is left, as even of a student never seen; or the student has begun afresh since."""
    if stored is None or stored[0] != STATE_VERSION:  # an erasure writes the present format
        return False
    head = np.frombuffer(stored, LASTING_HEAD, count=1)[0]
    # Kafka's time, which caps an erasure's, is in milliseconds.
    return bool(head["records"] == 0 or head["erased_at"] >= time - time % 1000)


class Store:
    """Every read raises Restoring for a partition with no complete copy, and any call may be Unavailable."""

    def __init__(self, log: Log, table: Table, topics: Topics, homes: int) -> None:
        self.log, self.table, self.topics, self.homes = log, table, topics, homes
        self._first_pause = _SHORTEST_PAUSE

    async def append(self, entries: Iterable[Entry]) -> Ends:
        return await append(self.log, self.topics.answers, self.homes, entries)

    async def checkpoint(self, partition: int) -> Checkpoint:
        return complete(partition, await self.table.position(partition)).checkpoint

    async def wait_for(self, ends: Ends, timeout: float, erasures: Sequence[Entry] = ()) -> bool:
        """Whether the table came to show these records within `timeout` seconds.

        A checkpoint from before the topic was recreated is past every new offset, so any `erasures` among
        the records must also show in their students.
        """
        try:
            async with asyncio.timeout(timeout):
                await self._watch(ends)
            heads = await self.heads(erasure.student_id for erasure in erasures)
        except (TimeoutError, Unavailable):
            return False
        return all(_shows_erasure(heads.get(each.student_id), each.time) for each in erasures)

    async def _watch(self, ends: Ends) -> None:
        """Each look is a round trip, so the first is put off until about a third of waits would be over."""
        await asyncio.sleep(waited := self._first_pause)
        change = 0.9
        for partition, end in ends.items():
            while not await self._has_reached(partition, end):
                await asyncio.sleep(pause := min(_SHORTEST_PAUSE + waited / 8, _LONGEST_PAUSE))
                waited, change = waited + pause, 1.05
        self._first_pause = min(max(change * self._first_pause, _SHORTEST_PAUSE), _LONGEST_FIRST_PAUSE)

    async def _has_reached(self, partition: int, end: int) -> bool:
        try:
            return (await self.checkpoint(partition)).offsets.get(self.topics.answers, 0) >= end
        except Unavailable:
            return False

    async def heads(self, student_ids: Iterable[str]) -> dict[str, bytes]:
        """The head records of those who are stored. Every answer and erasure changes its student's."""

        async def read(home: int, ids: list[str]) -> dict[str, bytes]:
            position, heads = await self.table.read(home, [head_key(each) for each in ids])
            complete(home, position)
            return {each: head for each, head in zip(ids, heads, strict=True) if head}

        return await self._from_their_homes(student_ids, read)

    async def load(
        self, students: Students, student_ids: Iterable[str], brief_for: int | None = None
    ) -> Students:
        """Add to `students` those of `student_ids` who are stored. `read_students` explains `brief_for`."""

        def read(home: int, ids: list[str]) -> Awaitable[dict[bytes, bytes]]:
            return read_students(self.table, home, ids, partial(complete, home), brief_for)

        pages.load(students, await self._from_their_homes(students.missing(student_ids), read), brief_for)
        return students

    async def name_items(self, students: Students, student_id: str, keys: Sequence[int]) -> None:
        """Add to `students` the ids of these items, which the student answered."""
        if keys:
            home, asked = home_of(student_id, self.homes), [*map(item_key, keys)]
            position, names = await self.table.read(home, asked)
            complete(home, position)
            pages.load(students, {key: name for key, name in zip(asked, names, strict=True) if name})

    async def name_items_of(self, engine: Engine, students: Students, student_id: str) -> None:
        """Add to `students` the ids of all the items in a student's history, if that student is held."""
        if student := students.view(student_id):
            await self.name_items(students, student_id, unnamed_items(engine, rows_of(student, HISTORY)))

    async def _from_their_homes(
        self, student_ids: Iterable[str], read: Callable[[int, list[str]], Awaitable[dict[_T, bytes]]]
    ) -> dict[_T, bytes]:
        found = await asyncio.gather(*starmap(read, by_home(student_ids, self.homes, str).items()))
        return {key: value for records in found for key, value in records.items()}

    async def courses(self) -> dict[str, int]:
        """Each course's count of students, in order of id. Students with no course are under ""."""
        return await self._totals(self.table.courses)

    async def groups(self) -> dict[str, int]:
        """Each group's count of members, in order of id."""
        return await self._totals(self.table.groups)

    async def _totals(
        self, count: Callable[[int], Awaitable[tuple[bytes | None, dict[str, int]]]]
    ) -> dict[str, int]:
        total: Counter[str] = Counter()
        for counts in await self._from_every_home(count):
            total.update(counts)
        return dict(sorted(total.items()))

    async def enrolled(self, course_id: str, after: str = "", limit: int = 100) -> list[str]:
        """A page of a course's students in order of id. Pass its last id as `after` for the next page."""
        lists = await self._from_every_home(lambda home: self.table.enrolled(home, course_id, after, limit))
        return list(islice(heapq.merge(*lists), limit))

    async def members(self, group_id: str, after: str = "", limit: int = sys.maxsize) -> list[Member]:
        """A group's members in order of id, paged as `enrolled` is."""
        first = f"{after}\1"  # the least id that sorts after it
        lists = await self._from_every_home(lambda home: self.table.members(home, group_id, first, limit))
        return list(islice(heapq.merge(*lists), limit))

    async def is_member(self, student_id: str, group_ids: Iterable[str]) -> bool:
        """Whether the student is in any of the groups. The work is the same whether or not they exist."""
        home = home_of(student_id, self.homes)
        replies = await asyncio.gather(*(self.table.members(home, each, student_id, 1) for each in group_ids))
        for position, _ in replies:
            complete(home, position)
        return any(member.student_id == student_id for _, members in replies for member in members)

    async def _from_every_home(self, ask: Callable[[int], Awaitable[tuple[bytes | None, _T]]]) -> list[_T]:
        replies = await asyncio.gather(*map(ask, range(self.homes)))
        for home, (position, _) in enumerate(replies):
            complete(home, position)
        return [reply for _, reply in replies]
