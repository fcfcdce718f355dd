"""Requests' entries on their way to the log."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from masterystream.core.entry import Entry
from masterystream.service.errors import Unavailable
from masterystream.service.log import home_of
from masterystream.service.store import Receipt, Store

_ROUND_SECONDS = 20


class Outbox:
    """Requests that arrive while a partition is being written to share its next write.

    aiokafka sends one batch a round trip, so with a batch each, a burst of requests would time out in line.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._next: dict[int, tuple[list[Entry], asyncio.Task[Receipt]]] = {}

    async def append(self, entries: Sequence[Entry]) -> list[Receipt]:
        """Returns once the log has them all, with a receipt for each partition that covers them."""
        homes = {each: home_of(each, self._store.homes) for each in {entry[0] for entry in entries}}
        writes = {}
        for entry in entries:
            if (home := homes[entry[0]]) not in self._next:
                self._next[home] = [], asyncio.create_task(self._write(home))
            gathered, writes[home] = self._next[home]
            gathered.append(entry)
        return await asyncio.gather(*map(asyncio.shield, writes.values()))

    async def _write(self, home: int) -> Receipt:
        async with self._turns[home]:
            entries, _ = self._next.pop(home)
            try:
                async with asyncio.timeout(_ROUND_SECONDS):  # in an outage, writes queue for a new producer
                    return (await self._store.append(entries))[-1]
            except TimeoutError:
                raise Unavailable(f"Kafka did not take the records within {_ROUND_SECONDS} s.") from None
