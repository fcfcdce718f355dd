"""What every aiokafka client here needs: its options, an end to waiting, and replacing it when it fails."""

import asyncio
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError, KafkaTimeoutError
from aiokafka.helpers import create_ssl_context

from masterystream.core.errors import MasteryError
from masterystream.service.backends.kafka.tokens import CommandTokens
from masterystream.service.errors import Outage, Unavailable
from masterystream.service.settings import Settings

DEADLINE = 15  # seconds; below the request timeout, because aiokafka's own retries never end
FETCH_BYTES = 6 << 20
_ATTEMPT_SECONDS = 5
_RETRY_PAUSES = (0.1, 0.5, 1.5)
_STOP_DEADLINE = 2

_Client = TypeVar("_Client")
_T = TypeVar("_T")
_closing: set[asyncio.Task[None]] = set()


def client_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "client_id": settings.app_id,
        # Joining a group is one request, which can take as long as a dead member's session.
        "request_timeout_ms": int(1000 * (DEADLINE + settings.session_timeout)),
        "security_protocol": settings.kafka_security_protocol,
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    }
    if settings.kafka_token_command:
        options["sasl_oauth_token_provider"] = CommandTokens(settings.kafka_token_command.get_secret_value())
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
async def deadline(doing: str, seconds: float | None = DEADLINE) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Outage(f"Kafka gave no answer in {seconds or DEADLINE} s while {doing}.") from None
    except (KafkaError, OSError) as error:
        passing = isinstance(error, OSError | KafkaTimeoutError) or error.retriable
        raise (Outage if passing else Unavailable)(f"Kafka failed while {doing}: {error}") from error


async def start(client: AIOKafkaConsumer | AIOKafkaProducer, doing: str) -> None:
    try:
        async with deadline(doing):
            await client.start()
    except BaseException:
        in_background(close(client))
        raise


async def stop(client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    await asyncio.wait([in_background(close(client))], timeout=_STOP_DEADLINE)


async def close(client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    with suppress(Exception):  # a client that has failed raises that failure again
        await client.stop()
    if isinstance(client, AIOKafkaProducer):
        await client.client.close()


def in_background(closing: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Closing hangs while a broker is away, and cancelling it leaks the client, so it is left to finish."""
    task = asyncio.create_task(closing)
    _closing.add(task)
    task.add_done_callback(_closing.discard)
    return task


async def await_closing() -> None:
    if tasks := [task for task in _closing if task.get_loop() is asyncio.get_running_loop()]:
        await asyncio.wait(tasks, timeout=_STOP_DEADLINE)


class Renewed(Generic[_Client]):
    """A client that is started when first needed, and replaced after any failure.

    A client whose request we gave up on keeps its connection and its idea of the leaders, and would ask the
    same silent broker for ever.
    """

    def __init__(
        self, start: Callable[[], Awaitable[_Client]], close: Callable[[_Client], Coroutine[Any, Any, None]]
    ) -> None:
        self._start, self._close = start, close
        self._client: _Client | None = None
        self._users: Counter[_Client] = Counter()
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def use(self, doing: str, seconds: float | None) -> AsyncIterator[_Client]:
        client = None
        try:
            async with deadline(doing, seconds):
                async with self._turn:
                    if self._client is None:
                        self._client = await self._start()
                    client = self._client
                    self._users[client] += 1
                yield client
        except BaseException:  # even a cancellation, which may be an outer deadline
            if client is self._client:
                self._client = None
            raise
        finally:
            if client is not None:
                self._users[client] -= 1
                self._close_if_unused(client)

    async def ask(self, doing: str, question: Callable[[_Client], Awaitable[_T]]) -> _T:
        """For a small request that is safe to repeat. A silent broker costs it only part of the deadline."""
        for pause in _RETRY_PAUSES:
            with suppress(Outage):
                async with self.use(doing, _ATTEMPT_SECONDS) as client:
                    return await question(client)
            await asyncio.sleep(pause)
        async with self.use(doing, _ATTEMPT_SECONDS) as client:
            return await question(client)

    def retire(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            self._close_if_unused(client)

    def _close_if_unused(self, client: _Client) -> None:
        if client is not self._client and not self._users[client]:
            del self._users[client]
            in_background(self._close(client))
