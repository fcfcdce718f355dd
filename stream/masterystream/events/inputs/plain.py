"""A short cut for the commonest records, several times faster than the contract's own validator.

Its types are derived from the contract's JSON Schema, narrowed to each field's usual spelling. So whatever
it accepts, the contract accepts with the same values; all else is left to the contract.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec

from masterystream.events.inputs.contract import Answer

_BOUNDS = {
    "minimum": "ge",
    "exclusiveMinimum": "gt",
    "maximum": "le",
    "minLength": "min_length",
    "maxLength": "max_length",
    "maxItems": "max_length",
}
_SCALARS = {
    "string": str,
    "number": float,
    "integer": int,
    "boolean": bool,
    "object": dict,
    "null": type(None),
}

_BACKSLASH, _POINT = b"\\."
_ESCAPE = re.compile(rb"\\u00[0-3]")  # it could hide a character that ids may not hold, or a time's digits
_NANOSECONDS = re.compile(rb"\.(?<=:\d\d\.)\d{7}")  # msgspec would round the time that pydantic cuts


def _usual_type(schema: dict[str, Any]) -> Any:
    if "anyOf" in schema:
        usual, *others = schema["anyOf"]
        kind = _usual_type(usual)
        for other in others:
            if other.get("type") in ("boolean", "null"):
                kind |= _usual_type(other)
        return kind
    if schema.get("format") == "date-time":
        return datetime | Annotated[int, msgspec.Meta(ge=0)]
    name = schema.get("type", "string")
    kind = list[_usual_type(schema["items"])] if name == "array" else _SCALARS[name]  # type: ignore[misc]
    bounds = {ours: schema[theirs] for theirs, ours in _BOUNDS.items() if theirs in schema}
    return Annotated[kind, msgspec.Meta(**bounds)] if bounds else kind


def _fields() -> list[Any]:
    schema = Answer.model_json_schema()
    return [
        (name, _usual_type(field)) if name in schema["required"] else (name, _usual_type(field), None)
        for name, field in schema["properties"].items()
    ]


# msgspec would skip an unknown field without checking that it is sound JSON.
PlainAnswer: Any = msgspec.defstruct("PlainAnswer", _fields(), forbid_unknown_fields=True, gc=False)
_decode = msgspec.json.Decoder(PlainAnswer).decode


def plain_answers(values: Sequence[bytes]) -> list[Any] | None:
    """Each record as a PlainAnswer, or None if any of them must be left to the contract."""
    text = b"".join(values)
    if _BACKSLASH in text and _ESCAPE.search(text):
        return None
    if _POINT in text and _NANOSECONDS.search(text):
        return None
    try:
        return list(map(_decode, values))
    except (msgspec.DecodeError, ValueError):
        return None
