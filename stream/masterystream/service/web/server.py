"""The worker's web server: its address, and the routes for probes and Prometheus."""

import errno
import socket
import time

from aiohttp import web
from mode import Service
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from masterystream.core.errors import MasteryError
from masterystream.service.backends.table import Table
from masterystream.service.errors import Unavailable
from masterystream.service.processing.consumer import ConsumerLoop
from masterystream.service.settings import Settings

USUAL_PORT = 6066  # Faust's

_STUCK_SECONDS = 120


def listen(settings: Settings) -> socket.socket:
    """Binding is the test of a port, so two workers that start together cannot choose the same one."""
    host, port = settings.http_host, settings.http_port
    if not settings.http_on_loopback and not settings.http_token:
        raise MasteryError(
            f"Listening on {host} would let other machines read and change students. "
            "Set MASTERYSTREAM_HTTP_TOKEN, or leave the host at 127.0.0.1."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        try:
            return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise
            return socket.create_server((host, 0), family=family)
    except OSError as error:
        raise MasteryError(
            f"Cannot listen: {error.strerror}. Choose another --http-host or --http-port."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def operator_routes(consumer: ConsumerLoop, table: Table, registry: CollectorRegistry) -> list[web.RouteDef]:
    async def live(request: web.Request) -> web.Response:
        """Fails only for what a restart would mend, so an outage of Kafka or Redis restarts nothing."""
        alive = time.monotonic() - consumer.last_turn < _STUCK_SECONDS
        return web.json_response({"live": alive}, status=200 if alive else 503)

    async def ready(request: web.Request) -> web.Response:
        problems = consumer.problems()
        try:
            await table.position(0)
        except Unavailable as error:
            problems.append(str(error))
        return web.json_response(
            {"ready": not problems, "problems": problems}, status=503 if problems else 200
        )

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/health/live", live), web.get("/health/ready", ready), web.get("/metrics", metrics)]


class WebServer(Service):
    """Replaces Faust's own pages, which serve tables and routing that this app does not have."""

    mundane_level = "debug"

    def __init__(self, application: web.Application, listener: socket.socket) -> None:
        super().__init__()
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
        self._listener = listener

    async def on_start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    async def on_stop(self) -> None:
        await self._runner.cleanup()
