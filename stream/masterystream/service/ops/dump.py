"""Reading all that a topic has committed so far."""

import heapq
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing
from itertools import takewhile

from masterystream.core.errors import MasteryError
from masterystream.service.backends.log import Log, Record, TopicPartition


async def extent(log: Log, topic: str) -> dict[TopicPartition, tuple[int, int]]:
    if not (partitions := (await log.partitions()).get(topic)):
        raise MasteryError(
            f"Kafka has no topic {topic}. Check --app-id, and that a worker has written to it."
        )
    return {tp: await log.bounds(tp) for tp in (TopicPartition(topic, n) for n in range(partitions))}


async def merged(log: Log, bounds: Mapping[TopicPartition, tuple[int, int]]) -> AsyncIterator[list[Record]]:
    """Each partition in its own order, interleaved by Kafka time, for students who are on more than one."""
    async with AsyncExitStack() as stack:
        readers = {
            tp: await stack.enter_async_context(aclosing(log.read(tp, *ends))) for tp, ends in bounds.items()
        }
        held: dict[TopicPartition, list[Record]] = {tp: [] for tp in readers}
        while True:
            for tp in held:
                held[tp] = held[tp] or await anext(readers[tp], [])
            if not (held := {tp: records for tp, records in held.items() if records}):
                return
            yield _take_earliest(held)


def _time(record: Record) -> int:
    return record.timestamp or 0


def _take_earliest(held: dict[TopicPartition, list[Record]]) -> list[Record]:
    """All that can go before some partition has to be read further."""
    limit = min(max(map(_time, records)) for records in held.values())
    taken = [list(takewhile(lambda record: _time(record) <= limit, records)) for records in held.values()]
    for records, some in zip(held.values(), taken, strict=True):
        del records[: len(some)]
    return list(heapq.merge(*taken, key=_time))
