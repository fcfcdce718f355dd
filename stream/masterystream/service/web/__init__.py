"""The HTTP API and the dashboard."""

from importlib.resources import files
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler

from masterystream.service.web import openapi
from masterystream.service.web.guard import add_safety_headers, guard
from masterystream.service.web.operations import OPERATIONS, Api
from masterystream.service.web.problems import as_problems
from masterystream.service.worker import Worker

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def mount(worker: Worker, *, demo: bool = False) -> None:
    """Add the routes and their guard to a worker that has not started. `demo` lets the dashboard answer."""
    api, application = Api(worker.engine, worker.store, demo), worker.web_app
    application.middlewares.extend([as_problems, guard(worker.settings.http_token)])
    application.on_response_prepare.append(add_safety_headers)
    application.add_routes(operation.route(api) for operation in OPERATIONS)
    application.router.add_get("/openapi.json", _fixed(openapi.text().encode(), "application/json"))
    for file in (files(__name__) / "dashboard").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/dashboard/{file.name}"
            application.router.add_get(path, _fixed(file.read_bytes(), media_type))


def _fixed(body: bytes, media_type: str) -> Handler:
    async def serve(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return serve
