"""Topics, reads and plain writes on a Kafka cluster."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import suppress
from logging.handlers import BufferingHandler
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidPartitionsError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from masterystream.service.backends.kafka import clients, reader
from masterystream.service.backends.kafka.producer import BATCH_BYTES, BatchQueue, KafkaProducer, new_producer
from masterystream.service.backends.kafka.subscription import KafkaSubscription
from masterystream.service.backends.log import Message, OnAssignment, Record, TopicPartition
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.settings import Settings

SAFE_REPLICAS = 3
_DAY_MS = 86_400_000
_METADATA_SECONDS = 1

_COMPACTED = {
    "cleanup.policy": "compact",
    # The newest segment is never compacted, so small ones keep a rebuild short.
    "segment.bytes": 64 << 20,
    # Transaction markers are kept as long as tombstones, and a rebuild has to read past each one.
    "delete.retention.ms": _DAY_MS // 24,
    # These bound how long an erased student's pages stay on the brokers' disks.
    "segment.ms": _DAY_MS,
    "max.compaction.lag.ms": _DAY_MS,
}


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = clients.client_options(settings)
        self._admin = AIOKafkaAdminClient(**self._options)
        self._offsets = clients.consumer(self._options)
        self._producer: AIOKafkaProducer | None = None
        self._producer_turn, self._metadata_turn = asyncio.Lock(), asyncio.Lock()
        self._metadata: dict[str, list[dict[str, Any]]] = {}
        self._metadata_expiry = 0.0

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        log = cls(settings)
        # aiokafka logs why it could not connect, and raises only that it could not.
        reasons = BufferingHandler(capacity=1000)
        reasons.setLevel(logging.ERROR)
        logging.getLogger("aiokafka").addHandler(reasons)
        try:
            async with clients.deadline("connecting"):
                await log._admin.start()
                await log._offsets.start()
        except Unavailable as error:
            await log.close()
            reason = reasons.buffer[-1].getMessage() if reasons.buffer else str(error)
            raise Unavailable(
                f"Cannot reach Kafka at {settings.kafka} over {settings.kafka_security_protocol} ({reason}). "
                "Check that it is running, MASTERYSTREAM_KAFKA, and any certificates and credentials."
            ) from None
        finally:
            logging.getLogger("aiokafka").removeHandler(reasons)
        return log

    async def describe(self) -> dict[str, list[dict[str, Any]]]:
        """Every topic's partitions. Asking for a topic by name could create it, with the wrong settings."""
        async with self._metadata_turn:
            if time.monotonic() > self._metadata_expiry:
                async with clients.deadline("listing topics"):
                    topics = await self._admin.describe_topics()
                self._metadata = {topic["topic"]: topic["partitions"] for topic in topics}
                self._metadata_expiry = time.monotonic() + _METADATA_SECONDS
        return self._metadata

    async def partitions(self) -> dict[str, int]:
        return {topic: len(partitions) for topic, partitions in (await self.describe()).items() if partitions}

    async def brokers(self) -> int:
        async with clients.deadline("listing brokers"):
            return len((await self._admin.describe_cluster())["brokers"])

    async def configs(self, topics: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
        resources = [
            ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(names)) for topic in topics
        ]
        async with clients.deadline("reading the topics' settings"):
            (response,) = await self._admin.describe_configs(resources)
            for code, message, _, topic, _ in response.resources:
                if code:
                    raise for_code(code)(f"{topic}: {message}")
        return {topic: dict(entry[:2] for entry in entries) for *_, topic, entries in response.resources}

    async def create(self, topic: str, partitions: int, *, compacted: bool = False) -> None:
        if topic in await self.partitions():
            return
        replicas = min(SAFE_REPLICAS, await self.brokers())
        expiring = {"cleanup.policy": "delete", "retention.ms": self._settings.retention_days * _DAY_MS}
        configs = {
            **(_COMPACTED if compacted else expiring | {"segment.ms": _DAY_MS}),
            "retention.bytes": -1,
            "max.message.bytes": 2 << 20,
            "min.insync.replicas": max(1, replicas - 1),
            "unclean.leader.election.enable": "false",
        }
        new = NewTopic(topic, partitions, replicas, topic_configs={k: str(v) for k, v in configs.items()})
        async with clients.deadline(f"creating {topic}"):
            ((_, code, message),) = (await self._admin.create_topics([new])).topic_errors
        if code not in (0, TopicAlreadyExistsError.errno):
            raise NeedsOperator(
                f"Kafka refused to create {topic}: {message or for_code(code).__name__} "
                f"Create it with {partitions} partitions and cleanup.policy={configs['cleanup.policy']}."
            )
        await self._await_partitions(topic, 1)

    async def grow(self, topic: str, partitions: int) -> None:
        async with clients.deadline(f"adding partitions to {topic}"):
            with suppress(InvalidPartitionsError):  # another worker was first
                await self._admin.create_partitions({topic: NewPartitions(partitions)})
        await self._await_partitions(topic, partitions)

    async def _await_partitions(self, topic: str, count: int) -> None:
        async with clients.deadline(f"waiting for {topic}"):
            self._metadata_expiry = 0
            while (await self.partitions()).get(topic, 0) < count:
                await asyncio.sleep(0.05)
                self._metadata_expiry = 0

    async def is_compacted(self, topic: str) -> bool:
        return (await self.configs([topic], "cleanup.policy"))[topic]["cleanup.policy"] == "compact"

    async def bounds(self, tp: TopicPartition) -> tuple[int, int]:
        partition = tp
        async with clients.deadline(f"finding the ends of {tp.topic} partition {tp.partition}"):
            starts = await self._offsets.beginning_offsets([partition])
            ends = await self._offsets.end_offsets([partition])
        return starts[partition], ends[partition]

    def read(self, tp: TopicPartition, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        return reader.read(self._options, tp, start, end)

    async def append(self, tp: TopicPartition, messages: Iterable[Message]) -> int:
        async with self._producer_turn:
            if self._producer is None:
                new = new_producer(self._options, await self._batch_bytes([tp.topic]))
                await clients.start(new, "starting a producer")
                self._producer = new
            shared = self._producer
        queue = BatchQueue(shared)
        queue.add(tp, messages)
        try:
            return (await queue.flush()).get(tp, 0)
        except Unavailable:
            # After a failed batch its sequence numbers have a gap, and the broker would refuse the next.
            if self._producer is shared:
                self._producer = None
                await clients.stop(shared)
            raise

    async def producer(self, name: str, topics: Sequence[str]) -> KafkaProducer:
        return await KafkaProducer.fence(self._options, await self._batch_bytes(topics), name, topics)

    async def _batch_bytes(self, topics: Sequence[str]) -> int:
        try:
            configs = await self.configs(topics, "max.message.bytes")
        except Unavailable as error:
            if isinstance(error.__cause__, TopicAuthorizationFailedError):
                return BATCH_BYTES  # a client may be allowed to write and nothing more
            raise
        return min(BATCH_BYTES, *(int(each["max.message.bytes"]) * 24 // 25 for each in configs.values()))

    async def subscribe(
        self, group: str, topics: Sequence[str], on_assignment: OnAssignment
    ) -> KafkaSubscription:
        session_timeout = self._settings.session_timeout
        return await KafkaSubscription.join(self._options, session_timeout, group, topics, on_assignment)

    async def close(self) -> None:
        await asyncio.gather(*(clients.stop(client) for client in (self._producer, self._offsets) if client))
        await self._admin.close()
