"""CloudEvents 1.0, whose attributes come around the data (structured) or in Kafka headers (binary)."""

import re
from base64 import b64decode
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_to_bytes

from masterystream.events.inputs.foreign.parts import Event
from masterystream.events.inputs.rejections import Rejected

NAME = "CloudEvents"
HEADER_PREFIX = "ce_"
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')


def recognises(event: Event) -> bool:
    return "specversion" in event


def data(event: Event) -> Any:
    """A structured event's data: decoded JSON, or text or bytes that are still to be decoded."""
    if "data_base64" not in event:
        return event.get("data")
    try:
        return b64decode(event["data_base64"], validate=True)
    except (TypeError, ValueError):
        raise Rejected("invalid_field", "data_base64", "data_base64: expected Base64 text") from None


def http_header_value(value: bytes) -> bytes:
    """The HTTP binding's order: undo any quoting of RFC 7230, then one round of percent-encoding."""
    if quoted := _QUOTED.fullmatch(value):
        value = re.sub(rb"\\(.)", rb"\1", quoted[1])
    return unquote_to_bytes(value)


def header_attributes(headers: Iterable[tuple[str, bytes | None]]) -> Event:
    return {
        name.removeprefix(HEADER_PREFIX): value.decode(errors="replace")
        for name, value in headers
        if value and name.startswith(HEADER_PREFIX)
    }


def defaults(attributes: Event, position: int) -> Event:
    """The fields that an answer or erasure may leave to its envelope. An id is unique within a source."""
    fields = {"type": attributes.get("type"), "timestamp": attributes.get("time")}
    if attributes.get("id"):
        fields["event_id"] = f"{attributes.get('source', '')}#{attributes['id']}" + (
            f"#{position}" if position else ""
        )
    return fields
