"""Every error as problem+json (RFC 9457)."""

import logging
from http import HTTPStatus

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from typing_extensions import TypedDict

from masterystream.core.errors import MasteryError
from masterystream.service.errors import Unavailable

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}

logger = logging.getLogger(__name__)


class Problem(TypedDict):
    title: str
    status: int
    detail: str
    """What came, and what to do."""
    field: str | None
    """The field, parameter or header at fault."""


class Refused(Exception):
    def __init__(self, status: int, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.status, self.field = status, field


def _reply(status: int, detail: str, field: str | None = None) -> web.Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)
    body = orjson.dumps(problem)
    return web.Response(body=body, status=status, content_type=MEDIA_TYPE, headers=_HEADERS.get(status))


@web.middleware
async def as_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as error:
        return _reply(error.status, str(error), error.field)
    except Unavailable as error:
        return _reply(503, str(error))
    except web.HTTPClientError as error:
        reply = _reply(error.status, "The API has no such operation. /openapi.json lists them.")
        if allowed := error.headers.get("Allow"):
            reply.headers["Allow"] = allowed
        return reply
    except Exception as error:
        logger.exception("A request failed")
        return _reply(500, str(error) if isinstance(error, MasteryError) else "See the worker's log.")
