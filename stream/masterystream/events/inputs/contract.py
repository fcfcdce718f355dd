"""An answer, as the answers topic accepts it. A field's description is what an error says was expected."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

import msgspec
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, WithJsonSchema, with_config
from typing_extensions import TypedDict

from masterystream.core.inputs.entry import NO_TIME, RETRY, SKILL_SEPARATOR, Entry
from masterystream.core.inputs.ids import ID_RULE
from masterystream.core.limits import MAX_CONTEXT_BYTES, MAX_SKILLS_PER_ITEM
from masterystream.events.inputs.rejections import Rejected, shown
from masterystream.events.inputs.values import (
    FIRST_THAT_FITS,
    SCORE_RULE,
    TIME_RULE,
    Id,
    Score,
    Time,
    joined,
    microseconds,
)

ERASURE_TYPE = "student.erase"
FIRST_ATTEMPT = 1  # any later one is a retry
HINTED_SCORE = 0.0
NUMBERED_IDS = (
    "student_id",
    "event_id",
    "item_id",
    "course_id",
)  # `answer_entry` takes these as integers too
EXTRA_CREDIT = 2  # a mark may be this many times its maximum, and count as 1


_LARGEST_MARK = 10**9
Mark: TypeAlias = Annotated[float, Field(ge=0, le=_LARGEST_MARK)] | bool
Maximum: TypeAlias = Annotated[float, Field(gt=0, le=_LARGEST_MARK)]
MARK_NEEDS_MAXIMUM: dict[str, Any] = {  # in JSON Schema
    "if": {"required": ["max_score"], "properties": {"max_score": {"type": "number"}}},
    "else": {"properties": {"score": {"maximum": 1}}},
}


class Answer(BaseModel):
    """One answer by one student. An `event_id` counts once per student. Unknown fields are ignored."""

    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": [name], "properties": {name: {"not": {"type": "null"}}}}
                for name in ("score", "correct")
            ],
            **MARK_NEEDS_MAXIMUM,
        }
    )

    event_id: Id = Field(description=ID_RULE)
    student_id: Id = Field(description=ID_RULE)
    item_id: Id = Field(description=ID_RULE)
    score: Mark | None = Field(None, description=f"{SCORE_RULE}, or with max_score a mark")
    max_score: Maximum | None = Field(None, description="a number above 0, which score is out of")
    correct: Score | None = Field(None, description="true, false, 1 or 0, standing in for a score")
    skills: Annotated[list[Id], Field(max_length=MAX_SKILLS_PER_ITEM)] | None = Field(
        None, description=f"a list of at most {MAX_SKILLS_PER_ITEM} skills, each {ID_RULE}"
    )
    timestamp: Time | None = Field(None, description=TIME_RULE)
    course_id: Annotated[Id | Literal[""], FIRST_THAT_FITS] | None = Field(None, description=ID_RULE)
    goal_id: Annotated[Id | Literal[""], FIRST_THAT_FITS] | None = Field(
        None, description=f"the goal that the next task is to serve: {ID_RULE}"
    )
    hint_used: bool | None = Field(None, description="true (which counts as a score of 0) or false")
    attempt: Annotated[int, Field(ge=0)] | None = Field(
        None, description="a whole number, where above 1 is a retry"
    )
    context: Annotated[Any, WithJsonSchema({"type": "object"})] | None = Field(
        None,
        description=f"an object of up to {MAX_CONTEXT_BYTES:,} bytes of JSON, which the answer's events echo",
    )
    type: Any = Field(None, description="anything but the type of another kind of record")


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


def expected(field: str, shape: type[BaseModel] = Answer) -> str:
    """What a field of a record must hold, in words."""
    return shape.model_fields[field].description or ""


def answer_entry(answer: Any, flags: int) -> Entry:
    """The entry for a validated answer, which has the fields of `Answer` as attributes."""
    score, skills, moment = answer.score, answer.skills, answer.timestamp
    if score is None:
        if (score := answer.correct) is None:
            raise Rejected("missing_field", "score", f"score is missing: expected {expected('score')}")
    elif score > 1 or answer.max_score:
        score = share_of(score, answer.max_score)
    entry = Entry(
        f"{answer.student_id}",
        f"{answer.event_id}",
        f"{answer.item_id}",
        "" if answer.course_id is None else f"{answer.course_id}",
        joined(skills) if skills else "",
        HINTED_SCORE if answer.hint_used else score + 0.0,
        NO_TIME if moment is None else microseconds(moment),
        flags | RETRY if answer.attempt and answer.attempt > FIRST_ATTEMPT else flags,
    )
    if answer.goal_id:
        entry.note = answer.goal_id
    if type(answer.context) is dict:  # anything else is a field of the platform's own, and is ignored
        entry.context = context_text(answer.context)
    return entry


def share_of(mark: float, maximum: float | None) -> float:
    if maximum is None or mark > EXTRA_CREDIT * maximum:
        rule = expected("score") if maximum is None else f"a mark out of {maximum:g}"
        raise Rejected("invalid_field", "score", f"score: expected {rule}, got {mark:.15g}")
    return mark if mark is True else min(mark / maximum, 1.0)


def context_text(context: dict[str, Any]) -> str:
    try:
        text = msgspec.json.encode(context)
    except (TypeError, ValueError):
        raise Rejected(
            "invalid_field", "context", f"context: expected {expected('context')}, got {shown(context)}"
        ) from None
    if len(text) > MAX_CONTEXT_BYTES:
        message = (
            f"context may have {MAX_CONTEXT_BYTES:,} bytes, and this has {len(text):,}. Send less of it."
        )
        raise Rejected("too_large", "context", message)
    return text.decode()


def answer_fields(entry: Entry) -> Mapping[str, Any]:
    """An answer's own fields, where None is absent."""
    return {
        "item_id": entry.item_id,
        "score": entry.score,
        "skills": entry.skills.split(SKILL_SEPARATOR) if entry.skills else None,
        "course_id": entry.course_id or None,
        "goal_id": entry.note or None,
        "attempt": FIRST_ATTEMPT + 1 if entry.flags & RETRY else None,
        "context": msgspec.json.decode(entry.context) if entry.context else None,
    }
