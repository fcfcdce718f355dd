"""The contract's own records, of any kind, to and from entries."""

from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from masterystream.core.inputs.entry import Entry, Kind
from masterystream.core.inputs.ids import id_or_none
from masterystream.events.inputs.contract import ANSWER, Answer, answer_entry, answer_fields, expected
from masterystream.events.inputs.kinds import BY_KIND, shape_for
from masterystream.events.inputs.plain import PlainAnswer
from masterystream.events.inputs.rejections import Rejected, shown
from masterystream.events.inputs.values import iso_time


def entry_of(fields: Mapping[str, Any], published: int, flags: int = 0) -> Entry:
    """Validate one record. `published` is NO_TIME where it is not known, as in a file."""
    try:
        if (shape := shape_for(fields.get("type"))) is None:
            return answer_entry(PlainAnswer(**ANSWER.validate_python(fields)), flags)
        return shape.model_validate(fields).entry(published, flags)
    except ValidationError as error:
        rejection = _rejection(error, fields, shape or Answer)
    except Rejected as error:
        rejection = error
    rejection.student_id = id_or_none(fields.get("student_id"))
    raise rejection


def _rejection(error: ValidationError, fields: Mapping[str, Any], shape: type[BaseModel]) -> Rejected:
    field = str(error.errors(include_url=False)[0]["loc"][0])
    value, rule = fields.get(field), expected(field, shape)
    if value is None:
        return Rejected("missing_field", field, f"{field} is missing: expected {rule}")
    return Rejected("invalid_field", field, f"{field}: expected {rule}, got {shown(value)}")


def fields_of(entry: Entry) -> dict[str, Any]:
    """The record that gives this entry back, less the backfill flag, which travels as a header."""
    shape = None if entry.kind == Kind.ANSWER else BY_KIND[entry.kind]
    fields = {
        "type": shape and shape.type_name(),
        "event_id": entry.event_id or None,
        "student_id": entry.student_id,
        **(shape.own_fields(entry) if shape else answer_fields(entry)),
        "timestamp": iso_time(entry.time),
    }
    return {name: value for name, value in fields.items() if value is not None}


def encode_entry(entry: Entry) -> bytes:
    """The entry as a record for the answers topic."""
    return msgspec.json.encode(fields_of(entry))
