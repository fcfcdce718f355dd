"""Bringing the table's copy of a partition up to the state topic's last checkpoint."""

import time
from array import array
from collections.abc import Callable
from contextlib import aclosing
from itertools import compress

import numpy as np

from masterystream.service.backends.log import Log, Record, TopicPartition
from masterystream.service.backends.table import Table
from masterystream.service.commit.checkpoint import CHECKPOINT_KEY, TablePosition

_KEYS_PER_WRITE = 30_000


class Restore:
    """One run of copying. Until its last write, the table's position tells readers that it is restoring."""

    def __init__(
        self, log: Log, table: Table, state: TopicPartition, stored: bytes | None, goal: TablePosition
    ) -> None:
        self._log, self._table, self._state = log, table, state
        self._stored, self._goal = stored, goal
        self._latest: dict[bytes, bytes | None] = {}

    async def run(self, progress: Callable[[int], None]) -> None:
        if self._stored == self._goal.encode():
            return
        copy = TablePosition.decode(self._stored)
        if copy == self._goal:  # as an older release wrote it
            await self._write(self._goal.encode())
            return
        start, _ = await self._log.bounds(self._state)
        if copy and self.can_extend(copy, start):
            start, is_rebuild = copy.offset, False
        else:
            is_rebuild = True
            await self.wipe(start)
        began = time.monotonic()
        progress(self._goal.offset - start)
        async with aclosing(self._log.read(self._state, start, self._goal.offset)) as runs:
            async for records in runs:
                await self.copy(records)
                progress(self._goal.offset - records[-1].offset - 1)
        if is_rebuild and await self.may_have_missed_tombstones(time.monotonic() - began):
            await self._write(self._progress_position(self._goal.offset))
            await self._delete_what_the_topic_lacks()
        await self._write(self._goal.encode())

    async def may_have_missed_tombstones(self, seconds: float) -> bool:
        """Kafka can compact away a page that was copied, and then its tombstone before that is read."""
        if not self._goal.checkpoint.deletions:
            return False
        return seconds > await self._log.tombstone_seconds(self._state.topic) / 2

    async def _delete_what_the_topic_lacks(self) -> None:
        """A page is compacted away before its tombstone is, so a second reading has none of those missed."""
        hashes = array("q")  # of the keys, which themselves could be hundreds of megabytes
        start, _ = await self._log.bounds(self._state)
        async with aclosing(self._log.read(self._state, start, self._goal.offset)) as runs:
            async for records in runs:
                hashes.extend({hash(record.key) for record in records if record.value is not None})
        present = np.sort(hashes)
        async for keys in self._table.keys(self._state.partition):
            asked = np.array([*map(hash, keys)], np.int64)
            lacking = np.searchsorted(present, asked, "left") == np.searchsorted(present, asked, "right")
            self._latest = dict.fromkeys(compress(keys, lacking))
            await self._write(self._progress_position(self._goal.offset))

    def can_extend(self, copy: TablePosition, start: int) -> bool:
        # Tombstones expire, so a copy that has missed any could keep an erased student's pages for ever.
        deletions = self._goal.checkpoint.deletions
        missed_none = deletions == (0 if copy.restoring else copy.checkpoint.deletions)
        return missed_none and start <= copy.offset < self._goal.offset

    async def wipe(self, start: int) -> None:
        position = self._progress_position(start)
        await self._table.wipe(self._state.partition, self._stored, position)
        self._stored = position

    async def copy(self, records: list[Record]) -> None:
        """Most records of an uncompacted tail are overwritten soon after, so a write gathers many."""
        self._latest.update({record.key: record.value for record in records if record.key})
        if len(self._latest) >= _KEYS_PER_WRITE:
            await self._write(self._progress_position(records[-1].offset + 1))

    def _progress_position(self, offset: int) -> bytes:
        return TablePosition(checkpoint=self._goal.checkpoint, offset=offset, restoring=True).encode()

    async def _write(self, position: bytes) -> None:
        latest, self._latest = self._latest, {}
        latest.pop(CHECKPOINT_KEY, None)
        await self._table.write(self._state.partition, self._stored, position, [*latest], [*latest.values()])
        self._stored = position
