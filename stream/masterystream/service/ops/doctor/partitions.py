"""Whether each partition is moving, and if not, why."""

import asyncio
import time
from collections.abc import AsyncIterator

from masterystream.core.errors import MasteryError
from masterystream.service.backends.kafka.log import KafkaLog
from masterystream.service.backends.log import TopicPartition
from masterystream.service.backends.table import Table
from masterystream.service.commit.checkpoint import TablePosition
from masterystream.service.commit.gaps import Gap, Survey, survey
from masterystream.service.errors import Outage
from masterystream.service.ops.doctor.finding import Finding
from masterystream.service.settings import Settings

_STALL_SECONDS = 15  # longer than a batch, or a dead worker's session


async def examine_partitions(settings: Settings, log: KafkaLog, table: Table) -> AsyncIterator[Finding]:
    topics, counts = settings.topics, await log.partitions()
    incomplete, lag, suspects = [], 0, {}
    for number in range(counts[topics.answers]):
        try:
            found = await survey(log, table, topics, number)
        except Outage as error:  # each of the others could take as long to say so
            yield Finding("problem", f"Partition {number} cannot be served, nor perhaps later ones. {error}")
            return
        except MasteryError as error:
            yield Finding("problem", f"Partition {number} cannot be served. {error}")
            continue
        for gap in found.gaps.values():
            yield Finding("problem", str(Gap(gap, settings, number)))
        if (copy := TablePosition.decode(found.stored)) is None or copy.restoring:
            incomplete.append(str(number))
        sources = [TopicPartition(topic, number) for topic in topics.inputs if number < counts.get(topic, 0)]
        unread = {source: await _unread(log, source, found) for source in sources}
        lag += unread[sources[0]][0]
        # A partition that no worker has ever opened is not stalled: the app has yet to be started.
        if not found.gaps and (
            await table.failure(number) or (found.last and any(map(any, unread.values())))
        ):
            suspects[number] = found.stored, unread

    deadline = time.monotonic() + _STALL_SECONDS
    while suspects and time.monotonic() < deadline:
        await asyncio.sleep(0.2)
        for number, (stored, unread) in [*suspects.items()]:
            is_expected_to_move = any(map(any, unread.values())) or await table.failure(number)
            if not is_expected_to_move or _has_moved(stored, await table.position(number)):
                del suspects[number]
    for number, (_, unread) in suspects.items():
        reason = await table.failure(number) or _likely_reason(unread)
        yield Finding("problem", f"Partition {number} has committed nothing for {_STALL_SECONDS} s. {reason}")

    if incomplete:
        yield Finding(
            "warning",
            f"Redis has no complete copy of partitions {', '.join(incomplete)}. A running worker builds one.",
        )
    yield Finding("ok", f"{lag:,} records of {topics.answers} are waiting.")


async def _unread(log: KafkaLog, source: TopicPartition, found: Survey) -> tuple[int, int]:
    """The count of offsets that wait to be read, and of those from the first open transaction on."""
    start, end = await log.bounds(source)
    offset = found.last.checkpoint.offsets.get(source.topic, 0) if found.last else 0
    return max(0, end - max(start, offset)), await log.written_end(source) - end


def _has_moved(before: bytes | None, now: bytes | None) -> bool:
    return now is not None and now != before


def _likely_reason(unread: dict[TopicPartition, tuple[int, int]]) -> str:
    if any(waiting for waiting, _ in unread.values()):
        return "Records are waiting, and no worker reports a failure. Start a worker, or read its log."
    source = next(source for source, (_, held) in unread.items() if held)
    return (
        f"An open transaction on {source.topic} holds back the records after it. Restart its producer, "
        f"or see: kafka-transactions find-hanging --topic {source.topic} --partition {source.partition}"
    )
