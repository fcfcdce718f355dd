"""Chromium, and a proxy that serves the dashboard under a path prefix."""

import shutil
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import async_playwright
from yarl import URL

PREFIX = "/school/mastery"
SCREENS = {"laptop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 720}}

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@asynccontextmanager
async def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "Install Chromium: apt install chromium"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=_FLAGS)


class Proxy:
    def __init__(self, target, session):
        self._target, self._session = target, session
        self.seen = []  # what a proxy would log: each request's address and referrer
        self.loses_replies = False  # of changes, which the server has still made

    async def forward(self, request):
        self.seen += request.raw_path, request.headers.get("Referer", "")
        url = URL(self._target + request.raw_path.removeprefix(PREFIX), encoded=True)
        options = {"headers": request.headers, "data": await request.read() or None}
        async with self._session.request(request.method, url, **options) as reply:
            body = await reply.read()
        if self.loses_replies and request.method != "GET":
            return web.Response(status=502, text="Bad gateway")
        return web.Response(status=reply.status, body=body, headers=reply.headers)


@asynccontextmanager
async def proxied(target):
    async with aiohttp.ClientSession() as session:
        proxy, application = Proxy(target, session), web.Application()
        application.router.add_route("*", PREFIX + "/{rest:.*}", proxy.forward)
        async with TestServer(application) as server:
            proxy.url = str(server.make_url(f"{PREFIX}/"))
            yield proxy
