"""Breaks in a partition's history. Nothing can fill one, so the partition stops until someone accepts it."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from typing import NamedTuple

from masterystream.service.backends.log import Log, TopicPartition, Unreadable
from masterystream.service.backends.table import Table
from masterystream.service.commit.checkpoint import (
    Checkpoint,
    Fingerprint,
    TablePosition,
    last_checkpoint,
    transactional_id,
)
from masterystream.service.commit.shared_producer import fence_shared_producer, final_checkpoint
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.settings import Settings, Topics

_ATTEMPTS = 5
_SETTLE_SECONDS = 1.1  # the list of topics can be a second old


class Gap(NeedsOperator):
    def __init__(self, what: str, settings: Settings, partition: int) -> None:
        topic = f" --answers-topic {settings.answers_topic}" if settings.answers_topic else ""
        super().__init__(
            f"{what} To accept that, run: masterystream accept-gap {partition} --app-id "
            f"{settings.app_id}{topic}"
        )


def lineage_gap(state: TopicPartition, copy: TablePosition | None, last: TablePosition | None) -> str | None:
    """Redis may hold the only state that is left, so it is not overwritten until an operator agrees."""
    if copy is None or (last and last.checkpoint.lineage == copy.checkpoint.lineage):
        return None
    return (
        f"Redis holds students that {state.topic} partition {state.partition} knows nothing of: the topic "
        "was recreated, or this Redis serves another cluster's app of the same id. Going on discards "
        "Redis's copy, and counts the retained answers that the topic has no checkpoint for."
    )


async def input_gap(log: Log, source: TopicPartition, checkpoint: Checkpoint) -> str | None:
    if (offset := checkpoint.offsets.get(source.topic)) is None:
        return None
    start, end = await log.bounds(source)
    name = f"{source.topic} partition {source.partition}"
    if offset < start:
        return f"Offsets {offset} to {start - 1} of {name} were deleted before they were read."
    if offset > end:
        sign = f"ends at offset {end}, before the {offset} already read"
    elif await _has_another_id(log, source.topic, checkpoint):
        sign = "has another topic id than the one that was read"
    elif await _was_replaced(log, source, start, checkpoint.fingerprints.get(source.topic)):
        sign = f"has other records before offset {offset} than those that were read"
    else:
        return None
    return f"{name} {sign}: it was recreated or truncated. Going on reads it again from offset {start}."


async def _has_another_id(log: Log, topic: str, checkpoint: Checkpoint) -> bool:
    known = checkpoint.topic_ids.get(topic)
    return known is not None and (await log.topic_ids([topic])).get(topic, known) != known


async def _was_replaced(log: Log, source: TopicPartition, start: int, last_read: Fingerprint | None) -> bool:
    if last_read is None or last_read.offset < start:
        return False
    async with aclosing(log.read(source, last_read.offset, last_read.offset + 1)) as runs:
        async for records in runs:
            return Fingerprint.of(records[0]) != last_read
    return True


async def _unreadable_until(log: Log, source: TopicPartition, offset: int) -> int | None:
    """If the next record cannot be read, the offset after the producer's batch that it is in."""

    async def is_readable(at: int) -> bool:
        """Of the first committed record from there, past any markers and aborted records."""
        span = 1
        try:
            while at < end:
                async with aclosing(log.read(source, at, min(end, at + span))) as runs:
                    if await anext(runs, None):
                        break
                at, span = at + span, 4 * span
        except Unreadable:
            return False
        return True

    _, end = await log.bounds(source)
    if await is_readable(offset):
        return None
    bad, step = offset, 1
    while (good := min(bad + step, end)) < end and not await is_readable(good):
        bad, step = good, 2 * step
    while (middle := (bad + good) // 2) > bad:
        bad, good = (bad, middle) if await is_readable(middle) else (middle, good)
    return good


class Survey(NamedTuple):
    """A partition as the table and the log have it now."""

    stored: bytes | None
    last: TablePosition | None
    gaps: dict[TopicPartition, str]
    resumes: dict[str, int]  # for each input that has a gap, the offset to go on from


async def survey(log: Log, table: Table, topics: Topics, partition: int) -> Survey:
    """A first checkpoint can show in the table before it does in the log, so that gap is looked at twice."""
    found = await _survey(log, table, topics, partition)
    if found.last is None and found.gaps:
        await asyncio.sleep(_SETTLE_SECONDS)
        return await _survey(log, table, topics, partition)
    return found


async def _survey(log: Log, table: Table, topics: Topics, partition: int) -> Survey:
    state, counts = TopicPartition(topics.state, partition), await log.partitions()
    stored = await table.position(partition)
    last = await last_checkpoint(log, state) if partition < counts.get(topics.state, 0) else None
    found = Survey(stored, last, {}, {})
    if gap := lineage_gap(state, TablePosition.decode(stored), last):
        found.gaps[state] = gap
    for topic, offset in last.checkpoint.offsets.items() if last else ():
        if topic not in topics.inputs or partition >= counts.get(topic, 0):
            continue
        source = TopicPartition(topic, partition)
        if last and (gap := await input_gap(log, source, last.checkpoint)):
            found.gaps[source], found.resumes[topic] = gap, (await log.bounds(source))[0]
        elif resume := await _unreadable_until(log, source, offset):
            found.resumes[topic] = resume
            found.gaps[source] = (
                f"Offsets {offset} to {resume - 1} of {topic} partition {partition} cannot be read, "
                "because of a header name that is not UTF-8. Mend the producer, and save those records with "
                "another client to publish again. Going on skips them."
            )
    return found


async def accept_gaps(log: Log, table: Table, settings: Settings, partition: int) -> list[str]:
    """Let a partition go on, and say what was given up. A partition with no gap is not disturbed."""
    count = (await log.partitions()).get(settings.topics.answers, 0)
    if partition >= count:
        raise NeedsOperator(f"{settings.topics.answers} has {count} partitions, so none is {partition}.")
    gaps = (await survey(log, table, settings.topics, partition)).gaps
    if gaps:
        for _ in range(_ATTEMPTS - 1):  # a stopped worker's next try at the partition fences this producer
            with suppress(Unavailable):
                await _accept(log, table, settings, partition)
                break
        else:
            await _accept(log, table, settings, partition)
    return list(gaps.values())


async def _accept(log: Log, table: Table, settings: Settings, partition: int) -> None:
    state = TopicPartition(settings.topics.state, partition)
    stored, last, gaps, resumes = await _survey(log, table, settings.topics, partition)
    if state in gaps:
        await table.wipe(partition, stored, b"discarded")
    if last is None or not resumes:
        return
    producer = await log.producer(transactional_id(settings.app_id, partition), [state.topic])
    try:
        if await final_checkpoint(log, state, partial(fence_shared_producer, log, settings.topics)) != last:
            raise Unavailable(f"Partition {partition} moved on meanwhile.")
        before = last.checkpoint
        moved = {
            "offsets": before.offsets | resumes,
            "fingerprints": {
                topic: each for topic, each in before.fingerprints.items() if topic not in resumes
            },
            "topic_ids": before.topic_ids | await log.topic_ids([*resumes]),
        }
        after = before.model_copy(update=moved)
        producer.add(state, [after.message()])
        await producer.flush()
        await producer.commit()
    finally:
        await producer.close()
