"""Producing whole batches, in a transaction or outside one."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from masterystream.service.errors import Unavailable
from masterystream.service.kafka import clients
from masterystream.service.log import Message, Place

BATCH_BYTES = 1_000_000  # under a broker's default limit, even where compression gains nothing


def producer(options: dict[str, Any], batch_bytes: int, **more: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **options,
        **more,
        enable_idempotence=True,
        compression_type="snappy",  # aiokafka runs lz4 at a level that costs six times as much
        max_batch_size=batch_bytes,
        retry_backoff_ms=20,
    )


async def deliver(producer: AIOKafkaProducer, place: Place, messages: Iterable[Message]) -> int:
    """Send, and wait for every acknowledgement: aiokafka would commit after a rejected send."""
    end = 0
    for batch in _batches(producer, messages):
        async with clients.deadline(f"writing to {place.topic} partition {place.partition}"):
            if place.partition not in await producer.partitions_for(place.topic):
                await producer.client.force_metadata_update()  # it was added since the producer started
            delivery = await producer.send_batch(batch, place.topic, partition=place.partition)
            end = (await delivery).offset + batch.record_count()
    return end


def _batches(producer: AIOKafkaProducer, messages: Iterable[Message]) -> Iterator[BatchBuilder]:
    batch = producer.create_batch()
    for key, value, headers in messages:
        # An empty batch takes a message of any size.
        while batch.append(timestamp=None, key=key, value=value, headers=[*headers]) is None:
            yield batch
            batch = producer.create_batch()
    if batch.record_count():
        batch.close()
        yield batch


class KafkaWriter:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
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
    async def fence(
        cls, options: dict[str, Any], batch_bytes: int, name: str, places: Sequence[Place]
    ) -> Self:
        """Starting returns once the broker has committed or aborted what the name's last holder left open."""
        transactional = producer(options, batch_bytes, transactional_id=name)
        await clients.start(transactional, f"taking over the transactional id {name}")
        try:
            # With its topics known, a transaction adds all of its partitions in one request.
            async with clients.deadline("looking up the topics"):
                await asyncio.gather(*(transactional.partitions_for(place.topic) for place in places))
        except BaseException:
            await clients.stop(transactional)
            raise
        return cls(transactional)

    async def send(self, messages: Mapping[Place, Iterable[Message]]) -> dict[Place, int]:
        await self._producer.begin_transaction()
        sends = [asyncio.create_task(deliver(self._producer, *each)) for each in messages.items()]
        try:
            return dict(zip(messages, await asyncio.gather(*sends), strict=True))
        finally:
            for send in sends:
                send.cancel()

    async def commit(self) -> None:
        self._unanswered = False
        async with clients.deadline("committing"):
            await self._producer.commit_transaction()
        self.refuse_after_repeat()

    def refuse_after_repeat(self) -> None:
        """A first try may still reach the broker and commit half of the next transaction (KIP-890).

        Only a new epoch voids it, so this writer must not be used again.
        """
        if self._unanswered:
            raise Unavailable("A commit had to be sent to Kafka twice, so its producer is being replaced.")

    async def close(self) -> None:
        await clients.stop(self._producer)
