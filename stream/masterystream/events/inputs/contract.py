"""What the answers topic accepts. Each field's description is also what an error says was expected."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, StringConstraints, WithJsonSchema

from masterystream.core.limits import MAX_ID_LENGTH, MAX_SKILLS_PER_ITEM

ERASURE_TYPE = "student.erase"
ID_PATTERN = r"^[^\x00\x1f]*$"
ID_RULE = f"text of 1 to {MAX_ID_LENGTH:,} characters, without U+0000 or U+001F, or an integer"


def _digits(number: float) -> str:
    if number != int(number):
        raise ValueError("not a whole number")
    return str(int(number))


_FIRST_THAT_FITS = Field(union_mode="left_to_right")
_Text: TypeAlias = Annotated[
    str, Strict(), StringConstraints(min_length=1, max_length=MAX_ID_LENGTH, pattern=ID_PATTERN)
]
_Integer: TypeAlias = Annotated[int, Strict(), Field(gt=-(10**100), lt=10**100), AfterValidator(_digits)]
# JSON does not tell 7.0 from 7. Past 2**53 a float has lost digits, and two ids could become one.
_WholeFloat: TypeAlias = Annotated[
    float,
    Strict(),
    Field(gt=-(2**53), lt=2**53),
    AfterValidator(_digits),
    WithJsonSchema({"type": "integer"}),
]
Id: TypeAlias = Annotated[_Text | _Integer | _WholeFloat, _FIRST_THAT_FITS]
Score: TypeAlias = Annotated[Annotated[float, Field(ge=0, le=1)] | bool, _FIRST_THAT_FITS]
Time: TypeAlias = Annotated[
    datetime, WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]})
]
_TIME_RULE = "an ISO 8601 time (UTC unless it has an offset), or epoch seconds or milliseconds"


class Answer(BaseModel):
    """One answer by one student. An `event_id` counts once per student. Unknown fields are ignored."""

    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": [name], "properties": {name: {"not": {"type": "null"}}}}
                for name in ("score", "correct")
            ]
        }
    )

    event_id: Id = Field(description=ID_RULE)
    student_id: Id = Field(description=ID_RULE)
    item_id: Id = Field(description=ID_RULE)
    score: Score | None = Field(None, description="a number from 0 to 1, or true or false")
    correct: Score | None = Field(None, description="true, false, 1 or 0, standing in for a score")
    skills: Annotated[list[Id], Field(max_length=MAX_SKILLS_PER_ITEM)] | None = Field(
        None, description=f"a list of at most {MAX_SKILLS_PER_ITEM} skills, each {ID_RULE}"
    )
    timestamp: Time | None = Field(None, description=_TIME_RULE)
    course_id: Annotated[Id | Literal[""], _FIRST_THAT_FITS] | None = Field(None, description=ID_RULE)
    hint_used: bool | None = Field(None, description="true (which counts as a score of 0) or false")
    attempt: Annotated[int, Field(ge=0)] | None = Field(
        None, description="a whole number, where above 1 is a retry"
    )
    type: Any = Field(None, description=f"anything but {ERASURE_TYPE}")


class Erasure(BaseModel):
    """Forget a student. It is dated by its `timestamp`, but never later than it was published."""

    type: Literal["student.erase"]
    student_id: Id = Field(description=ID_RULE)
    timestamp: Time | None = Field(None, description=_TIME_RULE)


def expected(field: str) -> str:
    """What a field of an answer must hold, in words."""
    return Answer.model_fields[field].description or ""
