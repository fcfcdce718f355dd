"""Membership of the workers' group, and the one consumer that fetches a worker's partitions."""

import asyncio
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from masterystream.service.errors import Unavailable
from masterystream.service.kafka import clients
from masterystream.service.log import OnShare, OutOfRange, Place, Record, Unreadable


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
    def __init__(self, consumer: AIOKafkaConsumer, on_share: OnShare) -> None:
        self._consumer = consumer
        self._on_share = on_share
        self._closed = False  # a consumer that is slow to stop may still be given partitions
        self._handed: dict[Place, int] = {}  # the offset after the last record given out
        self._careful_limits: dict[Place, int] | None = None
        self._started: dict[Place, TopicPartition] = {}

    @classmethod
    async def join(
        cls,
        options: dict[str, Any],
        session_timeout: float,
        group: str,
        topics: Sequence[str],
        on_share: OnShare,
    ) -> Self:
        consumer = clients.consumer(
            options,
            group_id=group,
            partition_assignment_strategy=[_ByNumber],
            session_timeout_ms=int(1000 * session_timeout),
            heartbeat_interval_ms=int(1000 * min(1, session_timeout / 4)),  # also how a rebalance is noticed
            metadata_max_age_ms=10_000,  # and how added partitions are
            fetch_max_wait_ms=500,  # the broker answers as soon as there is a record
        )
        await clients.start(consumer, f"joining the group {group}")
        subscription = cls(consumer, on_share)
        consumer.subscribe(list(topics), listener=subscription)
        return subscription

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        if not self._closed:
            await self._on_share(None)

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._started.clear()
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # any position, so that the group's offsets are never asked for
        if not self._closed:
            await self._on_share({partition.partition for partition in assigned})

    def start(self, place: Place, offset: int) -> None:
        partition = TopicPartition(*place)
        if partition not in self._consumer.assignment():
            raise Unavailable(f"The group has not yet assigned {place.topic} partition {place.partition}.")
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
        self._started[place], self._handed[place] = partition, offset

    def stop(self, place: Place) -> None:
        if partition := self._started.pop(place, None):
            self._consumer.pause(partition)

    async def poll(self, places: Sequence[Place], limit: int, timeout: float) -> dict[Place, list[Record]]:
        try:
            if self._careful_limits is None:
                fetched = await self._fetch(places, limit, timeout)
            else:
                fetched = await self._fetch_apart(places, limit, self._careful_limits)
        except UnicodeDecodeError:  # aiokafka drops what it had gathered, from other partitions too
            for place, partition in self._started.items():
                self._consumer.seek(partition, self._handed[place])
            self._careful_limits = {}
            return {}
        self._handed |= {place: records[-1].offset + 1 for place, records in fetched.items()}
        return fetched

    async def _fetch_apart(
        self, places: Sequence[Place], limit: int, limits: dict[Place, int]
    ) -> dict[Place, list[Record]]:
        """Once a record has proved unreadable, close in on it, so that it stops only its own partition."""
        for place in random.sample(places, len(places)):
            asked = min(limit, limits.get(place, limit))
            try:
                if fetched := await self._fetch([place], asked, 0):
                    return fetched
            except UnicodeDecodeError:
                self._consumer.seek(self._started[place], self._handed[place])
                if asked == 1:
                    limits.pop(place, None)
                    raise Unreadable(place, self._handed[place]) from None
                limits[place] = max(1, asked // 8)
        return await self._fetch([], 1, 0.02)

    async def _fetch(self, places: Sequence[Place], limit: int, timeout: float) -> dict[Place, list[Record]]:
        wanted = [self._started[place] for place in places if place in self._started]
        # Naming no partition means all of them, and the consumer must be asked for its errors regardless.
        wanted = wanted or [TopicPartition("", 0)]
        try:
            async with asyncio.timeout(timeout + 1):  # it ignores its own timeout during a rebalance
                fetched = await self._consumer.getmany(*wanted, timeout_ms=timeout * 1000, max_records=limit)
        except TimeoutError:
            return {}
        except OffsetOutOfRangeError as error:
            raise OutOfRange(Place(*next(iter(error.args[0])))) from None
        except KafkaError as error:
            raise Unavailable(f"Kafka failed while fetching: {error}") from error
        return {Place(*partition): records for partition, records in fetched.items()}

    async def position(self, place: Place) -> int:
        return await self._consumer.position(self._started[place])

    def end(self, place: Place) -> int | None:
        return self._consumer.last_stable_offset(self._started[place])

    def heard(self, place: Place) -> float:
        return (self._consumer.last_poll_timestamp(self._started[place]) or 0) / 1000

    async def report(self, offsets: Mapping[Place, int]) -> None:
        async with clients.deadline("committing the group's offsets"):
            await self._consumer.commit({TopicPartition(*place): offset for place, offset in offsets.items()})

    async def close(self) -> None:
        self._closed = True
        self._started.clear()
        await clients.stop(self._consumer)
