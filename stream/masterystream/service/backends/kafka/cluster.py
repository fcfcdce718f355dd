"""Which brokers are up, and what they say of the topics.

aiokafka tries servers one after another, and waits a whole request timeout for one that accepts a connection
and says nothing. So every client here starts from the brokers that the cluster now counts as alive.
"""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka.conn import AIOKafkaConnection, create_conn, get_ip_port_afi
from aiokafka.errors import KafkaError

from masterystream.service.backends.kafka import clients
from masterystream.service.backends.kafka.metadata import MetadataRequest
from masterystream.service.settings import Settings

_HEAD_START_SECONDS = 0.25  # for each server, before the next is tried as well
_SILENT_SECONDS = 1.5
_FRESH_SECONDS = 1
_RECONNECT_SECONDS = 30  # since a broker that is cut off from the others goes on giving its old view


class Metadata(NamedTuple):
    brokers: frozenset[str]  # as host:port
    topics: dict[str, list[dict[str, Any]]]  # the partitions of those that exist
    topic_ids: dict[str, str]


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.on_broker_lost: list[Callable[[], None]] = []
        self._options = clients.client_options(settings)
        self._bootstrap = {server.strip() for server in settings.kafka.split(",")}
        self._brokers: frozenset[str] = frozenset()
        self._heard = self._connected = 0.0
        self._connection = clients.Renewed(self._connect_to_any, _close)

    async def connect(self) -> None:
        async with self._connection.use("connecting", clients.DEADLINE):
            pass

    async def metadata(self, topics: list[str] | None) -> Metadata:
        """Of these topics, or of all for None."""
        if time.monotonic() > self._connected + _RECONNECT_SECONDS:
            self._connection.retire()
        request = MetadataRequest(topics)
        reply = (
            await self._connection.ask("listing topics", lambda broker: broker.send(request))
        ).to_object()
        brokers = frozenset(_address(broker["host"], broker["port"]) for broker in reply["brokers"])
        if self._brokers - brokers:
            for tell in self.on_broker_lost:
                tell()
        self._brokers, self._heard = brokers, time.monotonic()
        present = {topic["topic"]: topic for topic in reply["topics"] if topic["partitions"]}
        return Metadata(
            brokers,
            {name: topic["partitions"] for name, topic in present.items()},
            {name: topic["topic_id"] for name, topic in present.items() if topic.get("topic_id")},
        )

    async def options(self, **changes: Any) -> dict[str, Any]:
        """For a new client."""
        if time.monotonic() > self._heard + _FRESH_SECONDS:
            await self.metadata([])
        return self._options | {"bootstrap_servers": [*(self._brokers or self._bootstrap)], **changes}

    async def is_silent(self, broker: str) -> bool:
        """Whether it neither answers nor refuses, as when it is frozen or its machine has gone."""
        try:
            async with asyncio.timeout(_SILENT_SECONDS):
                (await self._connect(broker)).close()
        except TimeoutError:
            return True
        except (KafkaError, OSError):
            pass
        return False

    def close(self) -> None:
        self._connection.retire()

    async def _connect(self, server: str, after: float = 0) -> AIOKafkaConnection:
        await asyncio.sleep(after)
        host, port, _ = get_ip_port_afi(server)
        return await create_conn(host, port, **self._options)

    async def _connect_to_any(self) -> AIOKafkaConnection:
        servers = [*_shuffled(self._brokers), *_shuffled(self._bootstrap - self._brokers)]
        attempts = [
            asyncio.create_task(self._connect(server, rank * _HEAD_START_SECONDS))
            for rank, server in enumerate(servers)
        ]
        first, failures = None, []
        try:
            for attempt in asyncio.as_completed(attempts):
                try:
                    first, self._connected = await attempt, time.monotonic()
                    return first
                except (KafkaError, OSError) as error:
                    failures.append(error)
            raise failures[0]
        finally:
            for attempt in attempts:
                if not attempt.cancel():
                    with suppress(KafkaError, OSError):
                        if attempt.result() is not first:
                            attempt.result().close()


async def _close(connection: AIOKafkaConnection) -> None:
    connection.close()


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _shuffled(servers: frozenset[str] | set[str]) -> list[str]:
    return random.sample([*servers], len(servers))
