"""The worker's web server, and the address that it listens on."""

import errno
import socket

from aiohttp import web
from mode import Service

from masterystream.core.errors import MasteryError
from masterystream.service.settings import Settings

USUAL_PORT = 6066  # Faust's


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
