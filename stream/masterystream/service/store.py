"""The app as its clients see it: answers are appended to the log, and students are read from the table."""

import asyncio
import heapq
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from masterystream.core import pages
from masterystream.core.entry import Entry
from masterystream.core.students import Students
from masterystream.service.checkpoint import Checkpoint, Mark
from masterystream.service.errors import Restoring, Unavailable
from masterystream.service.intake import message_of
from masterystream.service.log import Log, Place, home_of
from masterystream.service.settings import Topics
from masterystream.service.table import Table

STUDENTS_A_READ = 500
_T = TypeVar("_T")


class Receipt(NamedTuple):
    partition: int
    offset: int


async def append(
    log: Log, topic: str, partitions: int, entries: Sequence[Entry]
) -> tuple[dict[str, int], dict[int, int]]:
    """Gives each student's partition, and the offset after the last entry on each."""
    homes = {student_id: home_of(student_id, partitions) for student_id in {entry[0] for entry in entries}}
    messages = defaultdict(list)
    for entry in entries:
        messages[homes[entry[0]]].append(message_of(entry))
    ends = await asyncio.gather(*(log.append(Place(topic, home), some) for home, some in messages.items()))
    return homes, dict(zip(messages, ends, strict=True))


def complete(partition: int, stored: bytes | None) -> Mark:
    mark = Mark.decode(stored)
    if mark is None or mark.restoring:
        raise Restoring(partition)
    return mark


async def read_students(
    table: Table, partition: int, student_ids: Sequence[str], check: Callable[[bytes | None], object]
) -> dict[bytes, bytes]:
    """The records of those who are stored, each student's from one instant. `check` sees every mark."""
    records: dict[bytes, bytes] = {}
    for first in range(0, len(student_ids), STUDENTS_A_READ):
        head_keys = [
            pages.head_key(student_id) for student_id in student_ids[first : first + STUDENTS_A_READ]
        ]
        records |= await _read_whole(table, partition, head_keys, check)
    return records


async def _read_whole(
    table: Table, partition: int, head_keys: list[bytes], check: Callable[[bytes | None], object]
) -> dict[bytes, bytes]:
    async def read(keys: list[bytes]) -> tuple[bytes | None, dict[bytes, bytes]]:
        mark, values = await table.read(partition, keys)
        check(mark)
        return mark, {key: value for key, value in zip(keys, values, strict=True) if value is not None}

    def named_in(records: dict[bytes, bytes]) -> list[bytes]:
        return [page for key in head_keys if key in records for page in pages.page_keys(key, records[key])]

    mark, heads = await read(head_keys)
    if not (page_keys := named_in(heads)):
        return heads
    later_mark, found = await read(page_keys)
    if later_mark == mark:
        return heads | found
    while True:  # the owner wrote in between, so take the heads again in the same read as their pages
        _, found = await read(head_keys + page_keys)
        needed = named_in(found)
        if set(needed) <= set(page_keys):
            return found
        page_keys = needed


class Store:
    """Every read raises Restoring for a partition with no complete copy, and any call may be Unavailable."""

    def __init__(self, log: Log, table: Table, topics: Topics, homes: int) -> None:
        self.log, self.table, self.topics, self.homes = log, table, topics, homes

    async def append(self, entries: Sequence[Entry]) -> list[Receipt]:
        """Put entries on their students' home partitions, in order. Returns once the log has them all."""
        homes, ends = await append(self.log, self.topics.answers, self.homes, entries)
        receipts = []
        for entry in reversed(entries):
            home = homes[entry[0]]
            ends[home] -= 1
            receipts.append(Receipt(home, ends[home]))
        return receipts[::-1]

    async def checkpoint(self, partition: int) -> Checkpoint:
        return complete(partition, await self.table.mark(partition)).checkpoint

    async def wait_for(self, receipts: Iterable[Receipt], timeout: float) -> bool:
        """Whether the table came to show these records within `timeout` seconds."""
        try:
            async with asyncio.timeout(timeout):
                for partition, offset in dict(sorted(receipts)).items():
                    pause = 0.004
                    while not await self._has_passed(partition, offset):
                        await asyncio.sleep(pause := min(pause * 1.25, 0.25))
        except TimeoutError:
            return False
        return True

    async def _has_passed(self, partition: int, offset: int) -> bool:
        try:
            return (await self.checkpoint(partition)).offsets.get(self.topics.answers, 0) > offset
        except Unavailable:
            return False

    async def load(self, students: Students, student_ids: Iterable[str]) -> Students:
        """Add to `students` those of `student_ids` who are stored."""
        by_home = defaultdict(list)
        for student_id in students.missing(student_ids):
            by_home[home_of(student_id, self.homes)].append(student_id)
        reads = (
            read_students(self.table, home, ids, partial(complete, home)) for home, ids in by_home.items()
        )
        found = await asyncio.gather(*reads)
        pages.load(students, {key: value for records in found for key, value in records.items()})
        return students

    async def courses(self) -> dict[str, int]:
        """Each course's count of students, in order of id. Students with no course are under ""."""
        total: Counter[str] = Counter()
        for counts in await self._from_every_home(self.table.courses):
            total.update(counts)
        return dict(sorted(total.items()))

    async def enrolled(self, course_id: str, after: str = "", limit: int = 100) -> list[str]:
        """A page of a course's students in order of id. Pass its last id as `after` for the next page."""
        lists = await self._from_every_home(lambda home: self.table.enrolled(home, course_id, after, limit))
        return list(islice(heapq.merge(*lists), limit))

    async def _from_every_home(self, ask: Callable[[int], Awaitable[tuple[bytes | None, _T]]]) -> list[_T]:
        replies = await asyncio.gather(*map(ask, range(self.homes)))
        for home, (mark, _) in enumerate(replies):
            complete(home, mark)
        return [reply for _, reply in replies]
