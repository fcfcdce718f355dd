"""Creating topics, and reading their options."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    GroupCoordinatorNotAvailableError,
    InvalidConfigurationError,
    InvalidPartitionsError,
    InvalidReplicationFactorError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from masterystream.service.backends import topic_options
from masterystream.service.backends.kafka import clients
from masterystream.service.backends.kafka.cluster import Cluster
from masterystream.service.backends.topic_options import SAFE_REPLICAS
from masterystream.service.errors import NeedsOperator, Outage

logger = logging.getLogger(__name__)

_CLUSTER_DEFAULT = -1
_OPTION_REFUSED = (PolicyViolationError, InvalidConfigurationError)


class Admin:
    def __init__(self, cluster: Cluster, group: str) -> None:
        self._cluster, self._group = cluster, group
        self.client = clients.Renewed(self._start, AIOKafkaAdminClient.close)

    async def _start(self) -> AIOKafkaAdminClient:
        admin = AIOKafkaAdminClient(**await self._cluster.options())
        await admin.start()
        return admin

    async def options_of(self, topics: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
        """Without the topics that this client may not ask about, and the options that Kafka does not give."""
        resources = [
            ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(names)) for topic in topics
        ]

        async def describe(admin: AIOKafkaAdminClient) -> dict[str, dict[str, str]]:
            (response,) = await admin.describe_configs(resources)
            found = {}
            for code, message, _, topic, entries in response.resources:
                if not code:
                    found[topic] = {name: value for name, value, *_ in entries if value is not None}
                elif code != TopicAuthorizationFailedError.errno:
                    raise for_code(code)(f"{topic}: {message}")
            return found

        return await self.client.ask("reading the topics' settings", describe)

    async def create(self, topic: str, partitions: int, options: dict[str, str]) -> None:
        """With three replicas, or a smaller cluster's default. A broker that is down never makes it fewer."""
        # Kafka gives replicas to any broker that has ever joined, even while it is down.
        replicated = options | topic_options.replicated()
        refusal = await self._create_as_allowed(topic, partitions, SAFE_REPLICAS, replicated)
        if isinstance(refusal, InvalidReplicationFactorError):
            await self._await_brokers(topic)
            refusal = await self._create_as_allowed(topic, partitions, _CLUSTER_DEFAULT, options)
        if isinstance(refusal, InvalidReplicationFactorError):
            raise Outage(f"Kafka has too few brokers up to create {topic}. Start the others. {refusal}")
        if refusal:
            if len((await self._cluster.metadata([])).brokers) < SAFE_REPLICAS:
                command = topic_options.create_command(topic, partitions, options, None)
            else:
                command = topic_options.create_command(topic, partitions, replicated, SAFE_REPLICAS)
            raise NeedsOperator(f"Kafka refused to create {topic} ({refusal}). Create it with: {command}")

    async def _await_brokers(self, topic: str) -> None:
        """A group has no coordinator until the cluster has the brokers that its own topics need."""

        async def has_coordinator(admin: AIOKafkaAdminClient) -> bool:
            try:
                await admin.find_coordinator(self._group)
            except GroupCoordinatorNotAvailableError:
                return False
            except GroupAuthorizationFailedError:
                pass  # a client that only publishes cannot tell
            return True

        give_up = time.monotonic() + clients.DEADLINE  # a new cluster first has to create those topics
        while not await self.client.ask("looking for the group's coordinator", has_coordinator):
            if time.monotonic() > give_up:
                raise Outage(
                    f"Kafka has fewer brokers up than its own topics need, so {topic} would get too few "
                    "replicas. Start the others."
                )
            await asyncio.sleep(0.1)

    async def _create_as_allowed(
        self, topic: str, partitions: int, replicas: int, wanted: dict[str, str]
    ) -> KafkaError | None:
        """A managed cluster's policy refuses the whole topic for any one option, so then each is tried."""
        if not isinstance(
            refusal := await self._create(topic, partitions, replicas, wanted), _OPTION_REFUSED
        ):
            return refusal
        allowed = {"cleanup.policy": wanted["cleanup.policy"]}
        for name, value in wanted.items():
            if not await self._create(
                topic, partitions, replicas, allowed | {name: value}, validate_only=True
            ):
                allowed[name] = value
        if not (refusal := await self._create(topic, partitions, replicas, allowed)):
            logger.warning(
                "Kafka's policy refused %s for %s, which has the cluster's defaults for them. "
                "`masterystream doctor` says whether those will do.",
                ", ".join(sorted(wanted.keys() - allowed.keys())),
                topic,
            )
        return refusal

    async def _create(
        self, topic: str, partitions: int, replicas: int, options: dict[str, str], **how: Any
    ) -> KafkaError | None:
        """Gives Kafka's refusal, if it does refuse."""
        # aiokafka lets the default through only beside a list of assignments, which may be empty.
        new = NewTopic(topic, partitions, replicas, {} if replicas == _CLUSTER_DEFAULT else None, options)

        async def create(admin: AIOKafkaAdminClient) -> KafkaError | None:
            ((_, code, message),) = (await admin.create_topics([new], **how)).topic_errors
            if code in (0, TopicAlreadyExistsError.errno):
                return None
            if (refusal := for_code(code)(message or "")).retriable:
                raise refusal
            return refusal

        return await self.client.ask(f"creating {topic}", create)

    async def grow(self, topic: str, partitions: int) -> None:
        async def grow(admin: AIOKafkaAdminClient) -> None:
            with suppress(InvalidPartitionsError):  # another worker was first
                await admin.create_partitions({topic: NewPartitions(partitions)})

        await self.client.ask(f"adding partitions to {topic}", grow)
