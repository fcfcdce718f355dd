"""The types of a record's fields, and how their values are held in an entry."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeAlias

from pydantic import Field, PlainValidator, WithJsonSchema

from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR
from masterystream.core.inputs.ids import checked_id, skill_name
from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.events.inputs.rejections import Rejected

ID_PATTERN = r"^[^\x00\x1f]*$"
TIME_RULE = "an ISO 8601 time (UTC unless it has an offset), or epoch seconds or milliseconds"
SCORE_RULE = "a number from 0 to 1, or true or false"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min - _NAIVE_EPOCH) // _MICROSECOND
LATEST = (datetime.max - _NAIVE_EPOCH) // _MICROSECOND
LAST_IN_SECONDS = 2 * 10**10
"""Above it, pydantic reads a number as milliseconds."""

FIRST_THAT_FITS = Field(union_mode="left_to_right")
_TEXT_ID: dict[str, Any] = {
    "maxLength": MAX_ID_LENGTH,
    "minLength": 1,
    "pattern": ID_PATTERN,
    "type": "string",
}

Id: TypeAlias = Annotated[
    str, PlainValidator(checked_id), WithJsonSchema({"anyOf": [_TEXT_ID, {"type": "integer"}]})
]
Score: TypeAlias = Annotated[Annotated[float, Field(ge=0, le=1)] | bool, FIRST_THAT_FITS]
Time: TypeAlias = Annotated[
    datetime, WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]})
]


def microseconds(moment: datetime | int, field: str = "timestamp") -> int:
    """Since the epoch; a time without a zone is UTC."""
    if isinstance(moment, datetime):
        time = (moment - (_NAIVE_EPOCH if moment.tzinfo is None else _EPOCH)) // _MICROSECOND
    else:
        time = moment * (1_000 if moment > LAST_IN_SECONDS else 1_000_000)
    if EARLIEST <= time <= LATEST:
        return time
    raise Rejected("invalid_field", field, f"{field}: {moment} is outside the years 1 to 9999 in UTC")


def iso_time(time: int) -> str | None:
    return None if time == NO_TIME else (_NAIVE_EPOCH + time * _MICROSECOND).isoformat() + "Z"


def joined(skills: list[str]) -> str:
    """Skills as an entry holds them: each once, and accents in one spelling."""
    text = skills[0] if len(skills) == 1 else SKILL_SEPARATOR.join(dict.fromkeys(skills))
    if text.isascii():
        return text
    return SKILL_SEPARATOR.join(dict.fromkeys(map(skill_name, skills)))
