"""What every aiokafka client here needs: its options, and an end to waiting."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from masterystream.core.errors import MasteryError
from masterystream.service.errors import Unavailable
from masterystream.service.settings import Settings

DEADLINE = 15  # seconds; below the request timeout, because aiokafka's own retries never end
FETCH_BYTES = 6 << 20
_STOP_DEADLINE = 2

_stopping: set[asyncio.Task[None]] = set()


def client_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": settings.app_id,
        # Joining a group is one request, which can take as long as a dead member's session.
        "request_timeout_ms": int(1000 * (DEADLINE + settings.session_timeout)),
        "security_protocol": settings.kafka_security_protocol,
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    }
    if settings.kafka_security_protocol.endswith("SSL"):
        try:
            options["ssl_context"] = create_ssl_context(
                cafile=settings.kafka_ca_file,
                certfile=settings.kafka_cert_file,
                keyfile=settings.kafka_key_file,
                password="",  # or OpenSSL would ask the terminal for one
            )
        except (ssl.SSLError, OSError) as error:
            raise MasteryError(
                f"Cannot load the certificates for Kafka: {error}. MASTERYSTREAM_KAFKA_CA_FILE, "
                "_CERT_FILE and _KEY_FILE must be readable PEM files, the key not encrypted."
            ) from None
    return options


def consumer(
    options: dict[str, Any], fetch_bytes: int = FETCH_BYTES, isolation: str = "read_committed", **more: Any
) -> AIOKafkaConsumer:
    """A consumer that never moves or stores a position by itself."""
    return AIOKafkaConsumer(
        **options,
        **more,
        isolation_level=isolation,
        enable_auto_commit=False,
        auto_offset_reset="none",
        max_partition_fetch_bytes=fetch_bytes,
        fetch_max_bytes=2 * fetch_bytes,
        consumer_timeout_ms=1000,
    )


@asynccontextmanager
async def deadline(doing: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(DEADLINE):
            yield
    except TimeoutError:
        raise Unavailable(f"Kafka gave no answer in {DEADLINE} s while {doing}.") from None
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka failed while {doing}: {error}") from error


async def start(client: AIOKafkaConsumer | AIOKafkaProducer, doing: str) -> None:
    try:
        async with deadline(doing):
            await client.start()
    except BaseException:
        await stop(client)
        raise


async def stop(client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    """Stopping hangs while the broker is away, and cancelling it leaks the client: leave it to finish."""
    task = asyncio.create_task(_stop(client))
    _stopping.add(task)
    task.add_done_callback(_stopping.discard)
    await asyncio.wait([task], timeout=_STOP_DEADLINE)


async def _stop(client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    with suppress(Exception):  # a client that has failed raises that failure again
        await client.stop()
    if isinstance(client, AIOKafkaProducer):
        await client.client.close()
