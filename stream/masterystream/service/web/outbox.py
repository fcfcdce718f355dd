"""Requests' entries on their way to the log."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import repeat

from masterystream.core.inputs.entry import Entry
from masterystream.service.backends.log import Headers, Message, TopicPartition, home_of
from masterystream.service.errors import Unavailable
from masterystream.service.processing.decoding import message_of
from masterystream.service.store import Ends, Store

_ROUND_SECONDS = 20


class Outbox:
    """Requests that arrive while a partition is being written to share its next write.

    aiokafka sends one batch a round trip, so with a batch each, a burst of requests would time out in line.
    """

    def __init__(self, store: Store) -> None:
        self._store, self.homes = store, store.homes
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._next: dict[int, tuple[list[Message], asyncio.Task[int]]] = {}

    async def append(self, entries: Iterable[Entry], headers: Iterable[Headers] = repeat(())) -> Ends:
        """Returns once the log has them all."""
        writes = {}
        for entry, own_headers in zip(entries, headers, strict=False):
            home = home_of(entry.student_id, self.homes)
            if home not in self._next:
                self._next[home] = [], asyncio.create_task(self._write(home))
            gathered, writes[home] = self._next[home]
            gathered.append(message_of(entry, own_headers))
        return dict(zip(writes, await asyncio.gather(*map(asyncio.shield, writes.values())), strict=True))

    async def _write(self, home: int) -> int:
        async with self._turns[home]:
            messages, _ = self._next.pop(home)
            try:
                async with asyncio.timeout(_ROUND_SECONDS):  # in an outage, writes queue for a new producer
                    return await self._store.log.append(
                        TopicPartition(self._store.topics.answers, home), messages
                    )
            except TimeoutError:
                raise Unavailable(f"Kafka did not take the records within {_ROUND_SECONDS} s.") from None
