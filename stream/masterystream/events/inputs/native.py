"""The contract's own events, to and from entries."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NotRequired

import orjson
from msgspec.structs import astuple
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from masterystream.core.inputs.entry import NO_TIME, RETRY, SKILL_SEPARATOR, Entry, Kind
from masterystream.core.inputs.ids import skill_name
from masterystream.events.inputs.contract import ERASURE_TYPE, Answer, Erasure, Id, expected
from masterystream.events.inputs.plain import PlainAnswer
from masterystream.events.inputs.rejections import Rejected, shown

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min - _NAIVE_EPOCH) // _MICROSECOND
LATEST = (datetime.max - _NAIVE_EPOCH) // _MICROSECOND
LAST_IN_SECONDS = 2 * 10**10
"""Above it, pydantic reads a number as milliseconds."""

FIELD_TYPES: dict[str, Any] = {
    name: Annotated[(field.annotation, *field.metadata)] if field.metadata else field.annotation
    for name, field in Answer.model_fields.items()
}

# `Answer` as a plain dict, which takes half as long to build as a model instance.
_AnswerFields = TypedDict(  # type: ignore[misc]
    "_AnswerFields",
    {
        name: kind if Answer.model_fields[name].is_required() else NotRequired[kind]
        for name, kind in FIELD_TYPES.items()
    },
)
ANSWER = TypeAdapter(with_config(ConfigDict(cache_strings="keys"))(_AnswerFields)).validator
_ID = TypeAdapter(Id).validator


def microseconds(moment: datetime | int) -> int:
    """Since the epoch; a time without a zone is UTC."""
    if isinstance(moment, datetime):
        time = (moment - (_NAIVE_EPOCH if moment.tzinfo is None else _EPOCH)) // _MICROSECOND
    else:
        time = moment * (1_000 if moment > LAST_IN_SECONDS else 1_000_000)
    if EARLIEST <= time <= LATEST:
        return time
    raise Rejected("invalid_field", "timestamp", f"timestamp: {moment} is outside the years 1 to 9999 in UTC")


def joined(skills: list[str]) -> str:
    """Skills as an entry holds them: each once, and accents in one spelling."""
    text = skills[0] if len(skills) == 1 else SKILL_SEPARATOR.join(dict.fromkeys(skills))
    if text.isascii():
        return text
    return SKILL_SEPARATOR.join(dict.fromkeys(map(skill_name, skills)))


def answer_entry(answer: Any, flags: int) -> Entry:
    """The entry for a validated PlainAnswer."""
    score, skills, moment = answer.score, answer.skills, answer.timestamp
    if score is None and (score := answer.correct) is None:
        raise Rejected("missing_field", "score", f"score is missing: expected {expected('score')}")
    return Entry(
        answer.student_id,
        answer.event_id,
        answer.item_id,
        answer.course_id or "",
        joined(skills) if skills else "",
        0.0 if answer.hint_used else score + 0.0,
        NO_TIME if moment is None else microseconds(moment),
        flags | RETRY if answer.attempt and answer.attempt > 1 else flags,
    )


def entry_of(fields: Mapping[str, Any], published: int, flags: int = 0) -> Entry:
    """Validate one answer or erasure. `published` is NO_TIME where it is not known, as in a file."""
    try:
        if fields.get("type") != ERASURE_TYPE:
            return answer_entry(PlainAnswer(**ANSWER.validate_python(fields)), flags)
        erasure = Erasure.model_validate(fields)
        time = published if erasure.timestamp is None else microseconds(erasure.timestamp)
        if published != NO_TIME:
            time = min(time, published)
        return Entry(str(erasure.student_id), time=time, kind=Kind.ERASURE)
    except ValidationError as error:
        rejection = _rejection(error, fields)
    except Rejected as error:
        rejection = error
    rejection.student_id = id_or_none(fields.get("student_id"))
    raise rejection


def id_or_none(value: object) -> str | None:
    try:
        return _ID.validate_python(value)
    except ValidationError:
        return None


def _rejection(error: ValidationError, fields: Mapping[str, Any]) -> Rejected:
    field = str(error.errors(include_url=False)[0]["loc"][0])
    value = fields.get(field)
    if value is None:
        return Rejected("missing_field", field, f"{field} is missing: expected {expected(field)}")
    return Rejected("invalid_field", field, f"{field}: expected {expected(field)}, got {shown(value)}")


def iso_time(time: int) -> str | None:
    return None if time == NO_TIME else (_NAIVE_EPOCH + time * _MICROSECOND).isoformat() + "Z"


def fields_of(entry: Entry) -> dict[str, Any]:
    """The event that gives this entry back, less the backfill flag, which travels as a header."""
    student_id, event_id, item_id, course_id, skills, score, time, flags, kind = astuple(entry)
    fields: dict[str, Any]
    if kind == Kind.ERASURE:
        fields = {"type": ERASURE_TYPE, "student_id": student_id}
    else:
        fields = {"event_id": event_id, "student_id": student_id, "item_id": item_id, "score": score}
    if skills:
        fields["skills"] = skills.split(SKILL_SEPARATOR)
    if time != NO_TIME:
        fields["timestamp"] = iso_time(time)
    if course_id:
        fields["course_id"] = course_id
    if flags & RETRY:
        fields["attempt"] = 2
    return fields


def encode_entry(entry: Entry) -> bytes:
    """The entry as a record for the answers topic."""
    return orjson.dumps(fields_of(entry))
