"""Reading a request's body."""

from time import time_ns
from typing import Self

from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from masterystream.core.inputs.entry import Entry
from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.events.inputs.foreign.cloudevents import http_header_value
from masterystream.events.inputs.records import BACKFILL_HEADER, Rejected, parse_record
from masterystream.service.web.problems import Refused


class Body(BaseModel):
    """A JSON body of the API's own. An unknown field is refused."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    async def of(cls, request: web.Request) -> Self:
        try:
            return cls.model_validate_json(await _json_body(request))
        except ValidationError as error:
            fault = error.errors()[0]
            field = str(fault["loc"][0]) if fault["loc"] else None
            place = ".".join(map(str, fault["loc"][:3])) or "The body"
            message = fault["msg"].removeprefix("Value error, ")
            raise Refused(400, f"{place}: {message}. Nothing was accepted.", field) from None


async def entries_in(request: web.Request) -> list[Entry]:
    """A body is read as a record on the topic would be. It is taken whole or refused whole."""
    try:
        return parse_record(await _json_body(request), _record_headers(request), time_ns() // 1000)
    except Rejected as error:
        whose = f" (student {error.student_id!r})" if error.student_id else ""
        status = 413 if error.cause == "too_large" else 400
        raise Refused(status, f"{error}{whose}. Nothing was accepted.", error.field) from None


async def _json_body(request: web.Request) -> bytes:
    # A page on another site cannot send these types without the server's leave.
    if request.content_type != "application/json" and not request.content_type.endswith("+json"):
        raise Refused(415, 'Send JSON, with "Content-Type: application/json".', "Content-Type")
    return await read_body(request)


async def read_body(request: web.Request, limit: int = MAX_RECORD_BYTES) -> bytes:
    try:
        return await request.clone(client_max_size=limit).read()
    except web.HTTPRequestEntityTooLarge:
        raise Refused(413, f"A body may have {limit:,} bytes. Send less at a time.") from None
    except (web.RequestPayloadError, ConnectionError):
        raise Refused(400, "The body was cut short, or does not match its Content-Encoding.") from None


def _record_headers(request: web.Request) -> list[tuple[str, bytes]]:
    """CloudEvents' HTTP binding spells `ce_` as `ce-`, and quotes and percent-encodes the values."""
    headers = ((name.decode("latin-1").lower(), value) for name, value in request.raw_headers)
    return [
        (name, value) if name == BACKFILL_HEADER else (name.replace("-", "_"), http_header_value(value))
        for name, value in headers
        if name == BACKFILL_HEADER or name.startswith("ce-")
    ]
