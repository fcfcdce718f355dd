"""The kinds of record, other than an answer, that the answers topic takes: one class each."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, Field

from masterystream.core.inputs.entry import NO_TIME, Entry, Kind
from masterystream.core.inputs.ids import ID_RULE
from masterystream.events.inputs.values import TIME_RULE, Id, Time, microseconds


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

    type: Literal["student.erase"]

    def entry(self, published: int, flags: int) -> Entry:
        entry = super().entry(published, 0)
        entry.time = min((time for time in (entry.time, published) if time != NO_TIME), default=NO_TIME)
        return entry


SHAPES: tuple[type[Record], ...] = (Erasure,)
BY_KIND: dict[int, type[Record]] = {shape.KIND: shape for shape in SHAPES}
BY_TYPE = {shape.type_name(): shape for shape in SHAPES}


def shape_for(type_name: object) -> type[Record] | None:
    """The kind of record that a `type` names. None is an answer, which may have a platform's own type."""
    return BY_TYPE.get(type_name) if type(type_name) is str else None
