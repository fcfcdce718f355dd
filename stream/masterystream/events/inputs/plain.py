"""A short cut for the commonest records, several times faster than the contract's own validator.

Its types are derived from the contract's JSON Schema, narrowed to each field's usual spelling. So whatever
it accepts, the contract accepts with the same values; all else is left to the contract. Unknown fields are
passed over, and each record is judged by itself.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec

from masterystream.core.limits import MAX_NESTING, MAX_RECORD_BYTES
from masterystream.events.inputs.contract import NUMBERED_IDS, Answer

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

_NUMBERED: Any = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_SHALLOW_BYTES = 2 * MAX_NESTING  # a record no longer than this is within every limit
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
    schema, fields = Answer.model_json_schema(), []
    for name, field in schema["properties"].items():
        kind = _usual_type(field) | _NUMBERED if name in NUMBERED_IDS else _usual_type(field)
        fields.append((name, kind) if name in schema["required"] else (name, kind, None))
    return fields


PlainAnswer: Any = msgspec.defstruct("PlainAnswer", _fields(), gc=False)
_decode = msgspec.json.Decoder(PlainAnswer).decode


def plain_answers(values: Sequence[bytes]) -> list[Any]:
    """Each record as a PlainAnswer, or None if it must be left to the contract."""
    answers: list[Any] = []
    decoded = map(_decode, values)
    while len(answers) < len(values):
        try:
            answers += decoded  # which keeps those before a failure, and goes on from there next time
        except (msgspec.DecodeError, ValueError, RecursionError):
            answers.append(None)
    text = b"".join(values)
    if (_BACKSLASH in text and _ESCAPE.search(text)) or (_POINT in text and _NANOSECONDS.search(text)):
        for place, value in enumerate(values):
            if _ESCAPE.search(value) or _NANOSECONDS.search(value):
                answers[place] = None
    if len(text) > _SHALLOW_BYTES:
        for place in [place for place, value in enumerate(values) if len(value) > _SHALLOW_BYTES]:
            value = values[place]
            if len(value) > MAX_RECORD_BYTES or value.count(b"[") + value.count(b"{") > MAX_NESTING:
                answers[place] = None
    return answers
