"""Membership of the workers' group, and the one consumer that fetches a worker's partitions."""

import asyncio
import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener
from aiokafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from masterystream.service.backends.kafka import clients
from masterystream.service.backends.kafka.cluster import Cluster, Metadata
from masterystream.service.backends.log import OnAssignment, OutOfRange, Record, TopicPartition, Unreadable
from masterystream.service.errors import Unavailable

_WATCH_SECONDS = 1


class _ByNumber(AbstractPartitionAssignor):
    """Gives partition n of every topic to one member, which the range assignor does only for equal counts."""

    name = "masterystream"

    @classmethod
    def assign(
        cls, cluster: Any, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        def share(topic: str, rank: int) -> list[int]:
            return sorted(cluster.partitions_for_topic(topic) or ())[rank :: len(members)]

        return {
            member: ConsumerProtocolMemberAssignment(
                0, [(topic, share(topic, rank)) for topic in members[member].subscription], b""
            )
            for rank, member in enumerate(sorted(members))
        }

    @classmethod
    def metadata(cls, topics: Iterable[str]) -> ConsumerProtocolMemberMetadata:
        return ConsumerProtocolMemberMetadata(0, list(topics), b"")

    @classmethod
    def on_assignment(cls, assignment: ConsumerProtocolMemberAssignment) -> None:
        pass


class KafkaSubscription(ConsumerRebalanceListener):
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        on_assignment: OnAssignment,
        cluster: Cluster,
        topics: list[str],
        seen: Metadata,
    ) -> None:
        self._consumer = consumer
        self._on_assignment = on_assignment
        self._closed = False  # a consumer that is slow to stop may still be given partitions
        self._handed: dict[TopicPartition, int] = {}  # the offset after the last record given out
        self._careful_limits: dict[TopicPartition, int] | None = None
        self._started: set[TopicPartition] = set()
        self._failure = ""  # why this consumer must be replaced
        self._watching = asyncio.create_task(self._watch(cluster, topics, seen))

    @classmethod
    async def join(
        cls,
        cluster: Cluster,
        session_timeout: float,
        group: str,
        topics: Sequence[str],
        on_assignment: OnAssignment,
    ) -> Self:
        seen = await cluster.metadata([*topics])
        consumer = clients.consumer(
            await cluster.options(),
            group_id=group,
            partition_assignment_strategy=[_ByNumber],
            session_timeout_ms=int(1000 * session_timeout),
            heartbeat_interval_ms=int(1000 * min(1, session_timeout / 4)),  # also how a rebalance is noticed
            metadata_max_age_ms=10_000,  # and how added partitions are
            fetch_max_wait_ms=500,  # the broker answers as soon as there is a record
        )
        await clients.start(consumer, f"joining the group {group}")
        subscription = cls(consumer, on_assignment, cluster, [*topics], seen)
        consumer.subscribe(list(topics), listener=subscription)
        return subscription

    async def _watch(self, cluster: Cluster, topics: list[str], seen: Metadata) -> None:
        """Notice what aiokafka misses: it fetches by a topic's name, and waits long for a silent broker."""
        brokers, topic_ids = seen.brokers, dict(seen.topic_ids)
        while not self._failure:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(Unavailable):
                now = await cluster.metadata(topics)
                for topic, topic_id in now.topic_ids.items():
                    if topic_ids.setdefault(topic, topic_id) != topic_id:
                        self._failure = f"{topic} was recreated."
                for broker in brokers - now.brokers:
                    if await cluster.is_silent(broker):
                        self._failure = f"The broker at {broker} has gone silent."
                brokers = now.brokers

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        if not self._closed:
            await self._on_assignment(None)

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._started.clear()
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # any position, so that the group's offsets are never asked for
        if not self._closed:
            await self._on_assignment({partition.partition for partition in assigned})

    def start(self, tp: TopicPartition, offset: int) -> None:
        if tp not in self._consumer.assignment():
            raise Unavailable(f"The group has not yet assigned {tp.topic} partition {tp.partition}.")
        self._consumer.seek(tp, offset)
        self._consumer.resume(tp)
        self._started.add(tp)
        self._handed[tp] = offset

    def stop(self, tp: TopicPartition) -> None:
        if tp in self._started:
            self._started.remove(tp)
            self._consumer.pause(tp)

    async def poll(
        self, tps: Sequence[TopicPartition], limit: int, timeout: float
    ) -> dict[TopicPartition, list[Record]]:
        if self._failure:
            raise Unavailable(self._failure)
        try:
            if self._careful_limits is None:
                fetched = await self._fetch(tps, limit, timeout)
            else:
                fetched = await self._fetch_apart(tps, limit, self._careful_limits)
        except UnicodeDecodeError:  # aiokafka drops what it had gathered, from other partitions too
            for tp in self._started:
                self._consumer.seek(tp, self._handed[tp])
            self._careful_limits = {}
            return {}
        self._handed |= {tp: records[-1].offset + 1 for tp, records in fetched.items()}
        return fetched

    async def _fetch_apart(
        self, tps: Sequence[TopicPartition], limit: int, limits: dict[TopicPartition, int]
    ) -> dict[TopicPartition, list[Record]]:
        """Once a record has proved unreadable, close in on it, so that it stops only its own partition."""
        for tp in random.sample(tps, len(tps)):
            asked = min(limit, limits.get(tp, limit))
            try:
                if fetched := await self._fetch([tp], asked, 0):
                    return fetched
            except UnicodeDecodeError:
                self._consumer.seek(tp, self._handed[tp])
                if asked == 1:
                    limits.pop(tp, None)
                    raise Unreadable(tp, self._handed[tp]) from None
                limits[tp] = max(1, asked // 8)
        return await self._fetch([], 1, 0.02)

    async def _fetch(
        self, tps: Sequence[TopicPartition], limit: int, timeout: float
    ) -> dict[TopicPartition, list[Record]]:
        wanted = [tp for tp in tps if tp in self._started]
        # Naming no partition means all of them, and the consumer must be asked for its errors regardless.
        wanted = wanted or [TopicPartition("", 0)]
        try:
            async with asyncio.timeout(timeout + 1):  # it ignores its own timeout during a rebalance
                fetched = await self._consumer.getmany(*wanted, timeout_ms=timeout * 1000, max_records=limit)
        except TimeoutError:
            return {}
        except OffsetOutOfRangeError as error:
            raise OutOfRange(TopicPartition(*next(iter(error.args[0])))) from None
        except KafkaError as error:
            raise Unavailable(f"Kafka failed while fetching: {error}") from error
        return fetched

    async def rest(self, seconds: float) -> None:
        # Unpaused, aiokafka would fetch each partition's next record at once, and then hold back the others.
        self._consumer.pause(*self._assigned_and_started())
        try:
            await asyncio.sleep(seconds)
        finally:
            self._consumer.resume(*self._assigned_and_started())

    def _assigned_and_started(self) -> set[TopicPartition]:
        return self._started & self._consumer.assignment()

    async def position(self, tp: TopicPartition) -> int:
        return await self._consumer.position(tp)

    def end(self, tp: TopicPartition) -> int | None:
        return self._consumer.last_stable_offset(tp)

    def written_end(self, tp: TopicPartition) -> int | None:
        return self._consumer.highwater(tp)

    def heard(self, tp: TopicPartition) -> float:
        return (self._consumer.last_poll_timestamp(tp) or 0) / 1000

    async def report(self, offsets: Mapping[TopicPartition, int]) -> None:
        async with clients.deadline("committing the group's offsets"):
            await self._consumer.commit(dict(offsets))

    async def close(self) -> None:
        self._closed = True
        self._watching.cancel()
        self._started.clear()
        await clients.stop(self._consumer)
