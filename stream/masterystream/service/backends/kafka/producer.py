"""Producing whole batches, in a transaction or outside one."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from masterystream.service.backends.kafka import clients
from masterystream.service.backends.log import Message, TopicPartition
from masterystream.service.errors import Unavailable

BATCH_BYTES = 1_000_000  # under a broker's default limit, even where compression gains nothing
_BATCHES_QUEUED = 8
_NO_HEADERS: list[Any] = []


def new_producer(options: dict[str, Any], **more: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(**options, **more, enable_idempotence=True, retry_backoff_ms=20)


class BatchQueue:
    """Messages packed into batches at once. Those that fill are sent meanwhile, and the rest by `flush`."""

    def __init__(
        self, producer: AIOKafkaProducer, begin: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._producer, self._begin = producer, begin
        self._filling: dict[TopicPartition, BatchBuilder] = {}
        self._full: defaultdict[TopicPartition, deque[BatchBuilder]] = defaultdict(deque)
        self._ends: dict[TopicPartition, int] = {}
        self._sending: asyncio.Task[None] | None = None

    def add(self, tp: TopicPartition, messages: Iterable[Message]) -> None:
        batch, now = self._filling.get(tp) or self._producer.create_batch(), time.time_ns() // 1_000_000
        for key, value, headers in messages:
            listed = [*headers] if headers else _NO_HEADERS
            # An empty batch takes a message of any size.
            while batch.append(timestamp=now, key=key, value=value, headers=listed) is None:
                self._full[tp].append(batch)
                batch = self._producer.create_batch()
        if batch.record_count():
            self._filling[tp] = batch
        if self._full and (self._sending is None or self._sending.done()):
            if self._sending:
                self._sending.result()
            self._sending = asyncio.create_task(self._send())

    async def keep_pace(self) -> None:
        if self._sending and sum(map(len, self._full.values())) > _BATCHES_QUEUED:
            await self._sending

    async def flush(self) -> dict[TopicPartition, int]:
        """Gives the offset after the last message in each partition."""
        for tp, batch in self._filling.items():
            batch.close()
            self._full[tp].append(batch)
        self._filling = {}
        if self._sending:
            await self._sending
        await self._send()
        return self._ends

    async def abandon(self) -> None:
        if self._sending:
            self._sending.cancel()
            await asyncio.gather(self._sending, return_exceptions=True)

    async def _send(self) -> None:
        if begin := self._begin:
            self._begin = None
            await begin()
        while self._full:
            batches = {tp: queue.popleft() for tp, queue in self._full.items()}
            self._full = defaultdict(deque, {tp: queue for tp, queue in self._full.items() if queue})
            self._ends |= await send_batches(self._producer, batches)


async def send_batches(
    producer: AIOKafkaProducer, batches: Mapping[TopicPartition, BatchBuilder]
) -> dict[TopicPartition, int]:
    """Wait for every acknowledgement: aiokafka would commit after a rejected send."""
    topics = sorted({tp.topic for tp in batches})
    async with clients.deadline(f"writing to {', '.join(topics)}"):
        known = {topic: await producer.partitions_for(topic) for topic in topics}
        if any(partition not in known[topic] for topic, partition in batches):
            await producer.client.force_metadata_update()  # it was added since the producer started
        deliveries = [
            await producer.send_batch(batch, topic, partition=n) for (topic, n), batch in batches.items()
        ]
        receipts = await asyncio.gather(*deliveries, return_exceptions=True)
    ends = {}
    for (tp, batch), receipt in zip(batches.items(), receipts, strict=True):
        if isinstance(receipt, BaseException):
            doing = f"writing to {tp.topic} partition {tp.partition}"
            raise Unavailable(f"Kafka failed while {doing}: {receipt}") from receipt
        ends[tp] = receipt.offset + batch.record_count()
    return ends


class KafkaProducer:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._queue = BatchQueue(producer, producer.begin_transaction)
        self._unanswered = False
        # aiokafka sends a failed request again without a word, so this is the only place to learn of one.
        self._request, producer.client.send = producer.client.send, self._watched_request

    async def _watched_request(self, *arguments: Any, **options: Any) -> Any:
        try:
            return await self._request(*arguments, **options)
        except BaseException:
            self._unanswered = True
            raise

    @classmethod
    async def fence(cls, options: dict[str, Any], name: str, topics: Sequence[str]) -> Self:
        """Starting returns once the broker has committed or aborted what the name's last holder left open."""
        transactional = new_producer(options, transactional_id=name)
        await clients.start(transactional, f"taking over the transactional id {name}")
        try:
            # With its topics known, a transaction adds all of its partitions in one request.
            async with clients.deadline("looking up the topics"):
                await asyncio.gather(*map(transactional.partitions_for, topics))
        except BaseException:
            clients.in_background(clients.close(transactional))
            raise
        return cls(transactional)

    def add(self, tp: TopicPartition, messages: Iterable[Message]) -> None:
        self._queue.add(tp, messages)

    async def keep_pace(self) -> None:
        await self._queue.keep_pace()

    async def flush(self) -> dict[TopicPartition, int]:
        return await self._queue.flush()

    async def commit(self) -> None:
        self._queue = BatchQueue(self._producer, self._producer.begin_transaction)
        self._unanswered = False
        async with clients.deadline("committing"):
            await self._producer.commit_transaction()
        self.refuse_after_repeat()

    def refuse_after_repeat(self) -> None:
        """A first try may still reach the broker and commit half of the next transaction (KIP-890).

        Only a new epoch voids it, so this producer must not be used again.
        """
        if self._unanswered:
            raise Unavailable("A commit had to be sent to Kafka twice, so its producer is being replaced.")

    async def close(self) -> None:
        await self._queue.abandon()
        clients.in_background(clients.close(self._producer))
