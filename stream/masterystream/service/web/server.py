"""The worker's web server: the address that it listens on, and how long it waits for a client."""

import asyncio
import errno
import os
import socket
import sys
from collections import OrderedDict
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from mode import Service

from masterystream.core.errors import MasteryError
from masterystream.service.settings import Settings

USUAL_PORT = 6066  # Faust's

_REQUEST_SECONDS = 30  # for a new connection's headers, and for a body
_KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's usual minute, so that it is the one to close
_MAX_WAITING = 5000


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


class _Waiting:
    """The connections that the server waits on for a request, which aiohttp would keep for an hour.

    Each has a time limit, and the oldest is closed when they near the limit of open files, so that probes
    and the worker's own connections always find one free.
    """

    def __init__(self) -> None:
        self._timers: OrderedDict[asyncio.Transport, asyncio.TimerHandle] = OrderedDict()

    def add(self, transport: asyncio.Transport | None, seconds: float) -> None:
        self.remove(transport)
        if transport is not None and not transport.is_closing():
            self._timers[transport] = asyncio.get_running_loop().call_later(seconds, self._cut, transport)
            if len(self._timers) > _most_waiting():
                self._cut(next(iter(self._timers)))

    def remove(self, transport: asyncio.Transport | None) -> None:
        if transport is not None and (timer := self._timers.pop(transport, None)):
            timer.cancel()

    def watch(self, server: web.Server) -> None:
        made, lost = server.connection_made, server.connection_lost
        transports: dict[object, asyncio.Transport] = {}

        def on_made(handler: Any, transport: asyncio.Transport) -> None:
            made(handler, transport)
            transports[handler] = transport
            self.add(transport, _REQUEST_SECONDS)

        def on_lost(handler: Any, exc: BaseException | None = None) -> None:
            lost(handler, exc)
            self.remove(transports.pop(handler, None))

        server.connection_made, server.connection_lost = on_made, on_lost  # type: ignore[method-assign]

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        transport, is_answered = request.transport, False

        def on_whole_body() -> None:
            if not is_answered:
                self.remove(transport)

        self.add(transport, _REQUEST_SECONDS)
        request.content.on_eof(on_whole_body)
        try:
            return await handler(request)
        finally:
            is_answered = True
            self.add(transport, _KEEP_ALIVE_SECONDS)

    def _cut(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()


def _most_waiting() -> int:
    files = 1024 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
    return min(files // 2, _MAX_WAITING) if files > 0 else _MAX_WAITING


class WebServer(Service):
    """Replaces Faust's own pages, which serve tables and routing that this app does not have."""

    mundane_level = "debug"

    def __init__(self, application: web.Application, listener: socket.socket) -> None:
        super().__init__()
        self._waiting = _Waiting()
        application.middlewares.insert(0, self._waiting.middleware)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
        self._listener = listener

    async def on_start(self) -> None:
        await self._runner.setup()
        assert self._runner.server
        self._waiting.watch(self._runner.server)
        await web.SockSite(self._runner, self._listener).start()

    async def on_stop(self) -> None:
        await self._runner.cleanup()
