"""Reading all that a topic has committed so far."""

import heapq
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing
from itertools import takewhile

from masterystream.core.errors import MasteryError
from masterystream.service.log import Log, Place, Record


async def extent(log: Log, topic: str) -> dict[Place, tuple[int, int]]:
    if not (partitions := (await log.partitions()).get(topic)):
        raise MasteryError(
            f"Kafka has no topic {topic}. Check --app-id, and that a worker has written to it."
        )
    return {place: await log.bounds(place) for place in (Place(topic, n) for n in range(partitions))}


async def merged(log: Log, bounds: Mapping[Place, tuple[int, int]]) -> AsyncIterator[list[Record]]:
    """Each partition in its own order, interleaved by Kafka time, for students who are on more than one."""
    async with AsyncExitStack() as stack:
        readers = {
            place: await stack.enter_async_context(aclosing(log.read(place, *ends)))
            for place, ends in bounds.items()
        }
        held: dict[Place, list[Record]] = {place: [] for place in readers}
        while True:
            for place in held:
                held[place] = held[place] or await anext(readers[place], [])
            if not (held := {place: records for place, records in held.items() if records}):
                return
            yield _take_earliest(held)


def _time(record: Record) -> int:
    return record.timestamp or 0


def _take_earliest(held: dict[Place, list[Record]]) -> list[Record]:
    """All that can go before some partition has to be read further."""
    limit = min(max(map(_time, records)) for records in held.values())
    taken = [list(takewhile(lambda record: _time(record) <= limit, records)) for records in held.values()]
    for records, some in zip(held.values(), taken, strict=True):
        del records[: len(some)]
    return list(heapq.merge(*taken, key=_time))
