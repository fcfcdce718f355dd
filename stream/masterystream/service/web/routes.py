"""The HTTP API and the dashboard."""

import logging
from pathlib import Path

from aiohttp import web

from masterystream.service.web import openapi
from masterystream.service.web.access.guard import add_safety_headers, guard, quotes_no_request
from masterystream.service.web.api.operation import Api
from masterystream.service.web.api.table import OPERATIONS
from masterystream.service.web.problems import as_problems
from masterystream.service.worker import Worker

_DASHBOARD = Path(__file__).with_name("dashboard")


def mount(worker: Worker, *, demo: bool = False) -> None:
    """Add the routes and their guard to a worker that has not started. `demo` lets the dashboard answer."""
    api, application = Api(worker, demo), worker.web_app
    application.middlewares.extend([as_problems, guard(api.tokens)])
    logging.getLogger("aiohttp.server").addFilter(quotes_no_request)
    application.on_response_prepare.append(add_safety_headers)
    application.add_routes(operation.route(api) for operation in OPERATIONS)
    application.add_routes(
        [web.get("/", _index), web.static("/dashboard", _DASHBOARD), web.get("/openapi.json", _description)]
    )


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_DASHBOARD / "index.html")


async def _description(request: web.Request) -> web.Response:
    return web.json_response(text=openapi.text())
