"""Topics, reads and plain writes on a Kafka cluster."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from masterystream.service.backends import topic_options
from masterystream.service.backends.kafka import clients, reader
from masterystream.service.backends.kafka.admin import Admin
from masterystream.service.backends.kafka.cluster import Cluster
from masterystream.service.backends.kafka.producer import BATCH_BYTES, BatchQueue, KafkaProducer, new_producer
from masterystream.service.backends.kafka.subscription import KafkaSubscription
from masterystream.service.backends.log import Message, OnAssignment, Record, TopicPartition
from masterystream.service.errors import Unavailable
from masterystream.service.settings import Settings

_METADATA_SECONDS = 1


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.cluster = Cluster(settings)
        self.admin = Admin(self.cluster, settings.app_id)
        self._committed_ends = clients.Renewed(partial(self._start_consumer, "read_committed"), clients.close)
        self._written_ends = clients.Renewed(partial(self._start_consumer, "read_uncommitted"), clients.close)
        self._producers: dict[str, clients.Renewed[AIOKafkaProducer]] = {}  # by topic
        self._metadata_turn = asyncio.Lock()
        self._metadata: dict[str, list[dict[str, Any]]] = {}
        self._metadata_expiry = 0.0
        self.cluster.on_broker_lost.append(self._retire_clients)

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        log = cls(settings)
        try:
            await log.cluster.connect()
        except Unavailable as error:
            raise Unavailable(
                f"Cannot reach Kafka at {settings.kafka} over {settings.kafka_security_protocol} "
                f"({error.__cause__ or error}). "
                "Check that it is running, MASTERYSTREAM_KAFKA, and any certificates and credentials."
            ) from None
        return log

    async def describe(self) -> dict[str, list[dict[str, Any]]]:
        """Every topic's partitions."""
        async with self._metadata_turn:
            if time.monotonic() > self._metadata_expiry:
                self._metadata = (await self.cluster.metadata(None)).topics
                self._metadata_expiry = time.monotonic() + _METADATA_SECONDS
        return self._metadata

    async def partitions(self) -> dict[str, int]:
        return {topic: len(partitions) for topic, partitions in (await self.describe()).items()}

    async def topic_ids(self, topics: Sequence[str]) -> dict[str, str]:
        return (await self.cluster.metadata([*topics])).topic_ids

    async def create(self, topic: str, partitions: int, *, compacted: bool = False) -> None:
        if topic not in await self.partitions():
            days = self._settings.retention_days
            options = topic_options.compacted() if compacted else topic_options.expiring(days)
            await self.admin.create(topic, partitions, options)
            await self._await_partitions(topic, 1)

    async def grow(self, topic: str, partitions: int) -> None:
        await self.admin.grow(topic, partitions)
        await self._await_partitions(topic, partitions)

    async def _await_partitions(self, topic: str, count: int) -> None:
        async with clients.deadline(f"waiting for {topic}"):
            self._metadata_expiry = 0
            while (await self.partitions()).get(topic, 0) < count:
                await asyncio.sleep(0.05)
                self._metadata_expiry = 0

    async def is_compacted(self, topic: str) -> bool:
        if (policy := await self._option(topic, "cleanup.policy")) is None:
            raise Unavailable(
                f"Kafka does not give the cleanup.policy of {topic}. Allow DescribeConfigs on it."
            )
        return policy == "compact"

    async def tombstone_seconds(self, topic: str) -> float:
        return int(await self._option(topic, "delete.retention.ms") or 0) / 1000

    async def _option(self, topic: str, name: str) -> str | None:
        return (await self.admin.options_of([topic], name)).get(topic, {}).get(name)

    async def bounds(self, tp: TopicPartition) -> tuple[int, int]:
        async def find(consumer: AIOKafkaConsumer) -> tuple[int, int]:
            return (await consumer.beginning_offsets([tp]))[tp], (await consumer.end_offsets([tp]))[tp]

        return await self._committed_ends.ask(
            f"finding the ends of {tp.topic} partition {tp.partition}", find
        )

    async def written_end(self, tp: TopicPartition) -> int:
        """Past the end of the committed records while a transaction is open."""
        doing = f"finding the end of {tp.topic} partition {tp.partition}"
        return (await self._written_ends.ask(doing, lambda consumer: consumer.end_offsets([tp])))[tp]

    async def _start_consumer(self, isolation: str) -> AIOKafkaConsumer:
        consumer = clients.consumer(await self.cluster.options(), isolation=isolation)
        await clients.start(consumer, "starting a consumer")
        return consumer

    async def read(self, tp: TopicPartition, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        async with aclosing(reader.read(await self.cluster.options(), tp, start, end)) as runs:
            async for records in runs:
                yield records

    async def append(self, tp: TopicPartition, messages: Iterable[Message]) -> int:
        if tp.topic not in self._producers:
            self._producers[tp.topic] = clients.Renewed(
                partial(self._start_producer, tp.topic), clients.close
            )
        # After a failed batch its sequence numbers have a gap, so the producer is renewed.
        async with self._producers[tp.topic].use(f"writing to {tp.topic}", None) as producer:
            queue = BatchQueue(producer)
            queue.add(tp, messages)
            return (await queue.flush()).get(tp, 0)

    async def _start_producer(self, topic: str) -> AIOKafkaProducer:
        producer = new_producer(await self._producer_options([topic]))
        await clients.start(producer, "starting a producer")
        return producer

    async def producer(self, name: str, topics: Sequence[str]) -> KafkaProducer:
        return await KafkaProducer.fence(await self._producer_options(topics), name, topics)

    async def _producer_options(self, topics: Sequence[str]) -> dict[str, Any]:
        found = await self.admin.options_of(topics, "max.message.bytes")
        limits = [
            int(each["max.message.bytes"]) * 24 // 25
            for each in found.values()
            if "max.message.bytes" in each
        ]
        codec = self._settings.kafka_compression
        return await self.cluster.options(
            max_batch_size=min([BATCH_BYTES, *limits]), compression_type=None if codec == "none" else codec
        )

    async def subscribe(
        self, group: str, topics: Sequence[str], on_assignment: OnAssignment
    ) -> KafkaSubscription:
        session_timeout = self._settings.session_timeout
        return await KafkaSubscription.join(self.cluster, session_timeout, group, topics, on_assignment)

    def _retire_clients(self) -> None:
        for client in (
            self.admin.client,
            self._committed_ends,
            self._written_ends,
            *self._producers.values(),
        ):
            client.retire()

    async def close(self) -> None:
        self._retire_clients()
        self.cluster.close()
        await clients.await_closing()
