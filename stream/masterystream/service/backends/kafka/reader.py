"""Reading a stretch of one partition, with a consumer of its own."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer

from masterystream.service.backends.kafka import clients
from masterystream.service.backends.log import Record, TopicPartition, Unreadable
from masterystream.service.errors import Unavailable

_RUN_RECORDS = 20_000
_FEW_RECORDS = 4
# Compaction can leave a transaction marker's batch with nothing in it. Java's consumer passes over one.
# Under read_committed aiokafka raises this, and drops the records that it had gathered before.
_EMPTIED_MARKER = "Control batch did not contain any records"


async def read(
    options: dict[str, Any], partition: TopicPartition, start: int, end: int
) -> AsyncGenerator[list[Record], None]:
    if start >= end:
        return
    # A broker sends at least one batch, however few bytes are asked for.
    fetch_bytes = 1 if end - start <= _FEW_RECORDS else clients.FETCH_BYTES
    limit = min(_RUN_RECORDS, end - start)
    async with _reader(options, partition, start, fetch_bytes, "read_committed") as reader:
        while start < end:
            try:
                records, start = await _advance(reader, partition, start, limit)
            except (Unavailable, UnicodeDecodeError) as error:
                unreadable = isinstance(error, UnicodeDecodeError)
                if not unreadable and _EMPTIED_MARKER not in str(error):
                    raise
                if limit > 1:  # close in on it, until no committed record lies before it
                    limit //= 2
                elif unreadable:
                    raise Unreadable(partition, start) from None
                else:
                    start, limit = await _past_markers(options, partition, start), _RUN_RECORDS
                reader.seek(partition, start)
                continue
            while records and records[-1].offset >= end:
                records.pop()
            if records:
                yield records


async def _past_markers(options: dict[str, Any], partition: TopicPartition, start: int) -> int:
    """An offset after `start`, with no record skipped between. An uncommitted read never opens a marker."""
    async with _reader(options, partition, start, 1, "read_uncommitted") as reader:
        records, position = await _advance(reader, partition, start, 1)
    return max(start + 1, records[0].offset if records else position)


async def _advance(
    reader: AIOKafkaConsumer, partition: TopicPartition, start: int, limit: int
) -> tuple[list[Record], int]:
    async with clients.deadline(_doing(partition)):
        # Markers and aborted records move the position and bring nothing, so getmany would wait on.
        while (position := await reader.position(partition)) == start:
            fetched = await reader.getmany(timeout_ms=20, max_records=limit)
    return fetched.get(partition, []), position


@asynccontextmanager
async def _reader(
    options: dict[str, Any], partition: TopicPartition, start: int, fetch_bytes: int, isolation: str
) -> AsyncIterator[AIOKafkaConsumer]:
    # A short wait, because over TLS a connection does not close until its last fetch has been answered.
    reader = clients.consumer(options, fetch_bytes, isolation, fetch_max_wait_ms=20)
    await clients.start(reader, _doing(partition))
    try:
        reader.assign([partition])
        reader.seek(partition, start)
        yield reader
    finally:
        await clients.stop(reader)


def _doing(partition: TopicPartition) -> str:
    return f"reading {partition.topic} partition {partition.partition}"
