"""What an operation is made of, and the checks that every call passes before it is performed."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias

import orjson
from aiohttp import web

from masterystream.service.store import Store
from masterystream.service.web.access.guard import CALLER
from masterystream.service.web.access.roles import Caller, Role
from masterystream.service.web.access.tokens import Tokens
from masterystream.service.web.api.parameters import Named, Parameters
from masterystream.service.web.bodies import Body
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.problems import Refused
from masterystream.service.web.reading import Reader
from masterystream.service.worker import Worker

Reply: TypeAlias = tuple[int, Any]
"""A status, and what to send as JSON: None for no body, or a response that is sent as it is."""


class Api:
    """What all of a worker's calls share."""

    def __init__(self, worker: Worker, demo: bool) -> None:
        self.worker, self.demo, self.outbox = worker, demo, Outbox(worker.store)
        settings = worker.settings
        self.tokens = Tokens(settings.http_token, settings.app_id) if settings.http_token else None
        self._reader = Reader(worker.engine, worker.store)

    def reader(self) -> Reader:
        """All that is derived from an engine is in its reader, and goes when the worker takes another."""
        if self._reader.engine is not self.worker.engine:
            self._reader = Reader(self.worker.engine, self.worker.store)
        return self._reader


class Call(NamedTuple):
    api: Api
    request: web.Request
    caller: Caller
    reader: Reader  # of one engine for the whole call

    @property
    def store(self) -> Store:
        return self.reader.store


class Operation(NamedTuple):
    method: str
    path: str
    roles: tuple[Role, ...]  # who may call it, beside the main token
    perform: Callable[[Call, Any], Awaitable[Reply]]
    parameters: type[Parameters]
    replies: dict[int, Any]  # the type of the body, by status
    errors: tuple[int, ...] = ()  # beyond those that any operation may give
    body: type[Body] | dict[str, Any] | None = None  # what `perform` reads, or OpenAPI's words for it

    def route(self, api: Api) -> web.RouteDef:
        async def handle(request: web.Request) -> web.StreamResponse:
            call = Call(api, request, request[CALLER], api.reader())
            self._check_role(call.caller)
            asked = self.parameters.of(request)
            if call.caller.role == "teacher" and isinstance(asked, Named):
                await self._check_reach(call, asked.name)
            status, content = await self.perform(call, asked)
            if content is None:
                return web.Response(status=status)
            if isinstance(content, web.StreamResponse):
                return content
            return web.Response(status=status, body=orjson.dumps(content), content_type="application/json")

        # aiohttp's own pattern for a part of a path refuses braces.
        return web.route(self.method, re.sub(r"{(\w+)}", r"{\1:[^/]+}", self.path), handle)

    def _check_role(self, caller: Caller) -> None:
        if caller.role != "main" and caller.role not in self.roles:
            others = "".join(f" or a {role}'s" for role in self.roles)
            message = f"A {caller.role}'s token does not allow this. Use the main token{others}."
            raise Refused(403, message, "Authorization")

    async def _check_reach(self, call: Call, name: str) -> None:
        """A teacher reaches their groups and those groups' members. The refusal never says what exists."""
        if self.path.startswith("/v1/students/"):
            if not await call.store.is_member(name, call.caller.groups):
                raise Refused(404, "Your groups have no such student.", "id")
        elif not self.path.startswith("/v1/groups/") or not call.caller.sees(name):
            raise Refused(403, "Your token does not name this group.", "id")
