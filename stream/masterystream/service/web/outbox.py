"""Requests' entries on their way to the log."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from masterystream.core.inputs.entry import Entry
from masterystream.service.errors import Unavailable
from masterystream.service.store import Ends, Store, by_home

_ROUND_SECONDS = 20


class Outbox:
    """Requests that arrive while a partition is being written to share its next write.

    aiokafka sends one batch a round trip, so with a batch each, a burst of requests would time out in line.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._next: dict[int, tuple[list[Entry], asyncio.Task[Ends]]] = {}

    async def append(self, entries: Iterable[Entry]) -> Ends:
        """Returns once the log has them all."""
        writes = []
        for home, some in by_home(entries, self._store.homes, attrgetter("student_id")).items():
            if home not in self._next:
                self._next[home] = [], asyncio.create_task(self._write(home))
            gathered, write = self._next[home]
            gathered += some
            writes.append(asyncio.shield(write))
        return {home: end for ends in await asyncio.gather(*writes) for home, end in ends.items()}

    async def _write(self, home: int) -> Ends:
        async with self._turns[home]:
            entries, _ = self._next.pop(home)
            try:
                async with asyncio.timeout(_ROUND_SECONDS):  # in an outage, writes queue for a new producer
                    return await self._store.append(entries)
            except TimeoutError:
                raise Unavailable(f"Kafka did not take the records within {_ROUND_SECONDS} s.") from None
