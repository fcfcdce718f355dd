"""The kinds of record, other than an answer, that the answers topic takes: one class each."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from masterystream.core.inputs.entry import (
    EXPECTS_ANSWER,
    NO_TIME,
    SKILL_SEPARATOR,
    Entry,
    Kind,
    Policy,
    Setting,
)
from masterystream.core.inputs.ids import ID_RULE, skill_name
from masterystream.core.limits import MAX_RECORDS_PER_STUDENT, MAX_SKILLS_PER_GOAL
from masterystream.core.text import KEY_PREFIX, spelled
from masterystream.events.inputs.contract import MARK_NEEDS_MAXIMUM, Mark, Maximum, expected, share_of
from masterystream.events.inputs.rejections import Rejected, shown
from masterystream.events.inputs.values import (
    TIME_RULE,
    Id,
    Time,
    iso_time,
    joined,
    microseconds,
)

_OUR_TYPES = ("answer.", "skill.", "student.", "goal.", "group.")
_ANSWER_ID = f"the event_id of the answer: {ID_RULE}"


class Record(BaseModel):
    """A subclass adds its `type` and its own fields, and says which of the entry's fields holds each."""

    KIND: ClassVar[Kind]
    HELD_IN: ClassVar[Mapping[str, str]] = {}

    type: str
    student_id: Id = Field(description=ID_RULE)
    timestamp: Time | None = Field(None, description=TIME_RULE)

    @classmethod
    def type_name(cls) -> str:
        return get_args(cls.model_fields["type"].annotation)[0]

    def entry(self, published: int, flags: int) -> Entry:
        own = {
            held: value for name, held in self.HELD_IN.items() if (value := getattr(self, name)) is not None
        }
        time = NO_TIME if self.timestamp is None else microseconds(self.timestamp)
        return Entry(self.student_id, time=time, flags=flags, kind=self.KIND, **own)

    @classmethod
    def own_fields(cls, entry: Entry) -> dict[str, Any]:
        """The reverse of `entry`, where None is absent."""
        values = {name: getattr(entry, held) for name, held in cls.HELD_IN.items()}
        return {name: None if value == "" else value for name, value in values.items()}


class Erasure(Record):
    """Forget a student. It is dated by its `timestamp`, but never later than it was published."""

    KIND = Kind.ERASURE
    HELD_IN = MappingProxyType({"if_records": "choice"})

    type: Literal["student.erase"]
    if_records: Annotated[int, Field(ge=1, le=MAX_RECORDS_PER_STUDENT)] | None = Field(
        None, description="a count of records: the student is erased only if they have just that many"
    )

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, 0)
        entry.time = min((time for time in (entry.time, published) if time != NO_TIME), default=NO_TIME)
        return entry

    @classmethod
    def own_fields(cls, entry: Entry) -> dict[str, Any]:
        return {"if_records": entry.choice or None}


class Event(Record):
    """A record that joins the student's history. Like an answer, its `event_id` counts once."""

    event_id: Id = Field(description=ID_RULE)

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, flags)
        entry.event_id = self.event_id
        return entry


class AnswerCorrected(Event):
    """A regrade. The latest stands. It may come before its answer."""

    model_config = ConfigDict(json_schema_extra=MARK_NEEDS_MAXIMUM)

    KIND = Kind.CORRECTION
    HELD_IN = MappingProxyType({"answer_id": "target", "score": "score"})

    type: Literal["answer.corrected"]
    answer_id: Id = Field(description=_ANSWER_ID)
    score: Mark = Field(description=expected("score"))
    max_score: Maximum | None = Field(None, description=expected("max_score"))

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, flags)
        is_mark = self.score > 1 or self.max_score
        entry.score = float(share_of(self.score, self.max_score) if is_mark else self.score)
        return entry


class AnswerVoided(Event):
    """The answer is as if never given. It may come before its answer."""

    KIND = Kind.VOID
    HELD_IN = MappingProxyType({"answer_id": "target"})

    type: Literal["answer.voided"]
    answer_id: Id = Field(description=_ANSWER_ID)
    report_if_unknown: bool | None = Field(
        None, description="true, for a dead letter if the student has no such answer yet"
    )

    def entry(self, published: int, flags: int) -> Entry:
        return super().entry(published, flags | EXPECTS_ANSWER if self.report_if_unknown else flags)

    @classmethod
    def own_fields(cls, entry: Entry) -> dict[str, Any]:
        return super().own_fields(entry) | {"report_if_unknown": bool(entry.flags & EXPECTS_ANSWER) or None}


class SkillSet(Event):
    """A teacher's decision about a skill."""

    KIND = Kind.SETTING
    HELD_IN = MappingProxyType({"skill": "skills", "by": "note"})

    type: Literal["skill.set"]
    skill: Annotated[Id, AfterValidator(skill_name)] = Field(description=ID_RULE)
    state: Literal["mastered", "unlocked", "reset", "auto"] = Field(
        description="mastered, unlocked, reset or auto"
    )
    by: Id | None = Field(None, description=f"who decided: {ID_RULE}")

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, flags)
        entry.choice = Setting[self.state.upper()]
        return entry

    @classmethod
    def own_fields(cls, entry: Entry) -> dict[str, Any]:
        return super().own_fields(entry) | {"state": Setting(entry.choice).name.lower()}


class StudentRecompute(Event):
    """Announce what a new configuration changed, without waiting for an answer."""

    KIND = Kind.RECOMPUTE

    type: Literal["student.recompute"]


class GoalSet(Event):
    """An assignment: skills to master, or with the policy `place` a placement test among them."""

    KIND = Kind.GOAL_SET
    HELD_IN = MappingProxyType({"goal_id": "note"})

    type: Literal["goal.set"]
    goal_id: Id = Field(description=ID_RULE)
    skills: Annotated[list[Id], Field(min_length=1, max_length=MAX_SKILLS_PER_GOAL)] = Field(
        description=f"a list of 1 to {MAX_SKILLS_PER_GOAL:,} skills, each {ID_RULE}"
    )
    policy: Literal["practice", "assess", "place"] | None = Field(
        None, description="practice, assess or place"
    )
    due: Time | None = Field(None, description=TIME_RULE)

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, flags)
        entry.skills, entry.choice = joined(self.skills), Policy[(self.policy or "usual").upper()]
        due = NO_TIME if self.due is None else microseconds(self.due, "due")
        entry.target = spelled(due % 2**64)  # a history row keeps a target's 64 bits
        return entry

    @classmethod
    def own_fields(cls, entry: Entry) -> dict[str, Any]:
        due = np.uint64(int(entry.target.removeprefix(KEY_PREFIX), 16)).view(np.int64)
        return super().own_fields(entry) | {
            "skills": entry.skills.split(SKILL_SEPARATOR),
            "policy": Policy(entry.choice).word,
            "due": iso_time(int(due)),
        }


class GoalCleared(Event):
    """The goal is withdrawn."""

    KIND = Kind.GOAL_CLEARED
    HELD_IN = MappingProxyType({"goal_id": "note"})

    type: Literal["goal.cleared"]
    goal_id: Id = Field(description=ID_RULE)


class GroupJoined(Event):
    """The student is in a class or other roster."""

    KIND = Kind.GROUP_JOINED
    HELD_IN = MappingProxyType({"group_id": "target", "name": "note"})

    type: Literal["group.joined"]
    group_id: Id = Field(description=ID_RULE)
    name: Id | Literal[""] | None = Field(
        None, description=f"the student's name, to show to teachers: {ID_RULE}"
    )


class GroupLeft(Event):
    """The student is no longer in the group."""

    KIND = Kind.GROUP_LEFT
    HELD_IN = MappingProxyType({"group_id": "target"})

    type: Literal["group.left"]
    group_id: Id = Field(description=ID_RULE)


SHAPES: tuple[type[Record], ...] = (
    Erasure,
    AnswerCorrected,
    AnswerVoided,
    SkillSet,
    StudentRecompute,
    GoalSet,
    GoalCleared,
    GroupJoined,
    GroupLeft,
)
BY_KIND: dict[int, type[Record]] = {shape.KIND: shape for shape in SHAPES}
BY_TYPE = {shape.type_name(): shape for shape in SHAPES}


def shape_for(type_name: object) -> type[Record] | None:
    """The kind of record that a `type` names. None is an answer, which may have a platform's own type."""
    if not isinstance(type_name, str) or not type_name.startswith(_OUR_TYPES):
        return None
    if type_name not in BY_TYPE:
        known = ", ".join(BY_TYPE)
        message = (
            f'type: expected one of {known}, got {shown(type_name)}. For an answer, send "answer" or no type.'
        )
        raise Rejected("unknown_type", "type", message)
    return BY_TYPE[type_name]
