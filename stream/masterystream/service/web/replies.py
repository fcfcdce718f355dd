"""What the API sends back."""

from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from masterystream.events.outputs.history import Summary
from masterystream.events.outputs.schemas import GoalCompleted, MasteryChanged, Task
from masterystream.events.outputs.standings import SkillStanding
from masterystream.events.outputs.views import Belief

Status: TypeAlias = Literal["counted", "duplicate", "retry", "void", "applied", "rejected", "erased"]


class Student(Belief, Summary):
    """All that is known of a student."""


class Tasks(TypedDict):
    tasks: list[Task]
    """Best first. With no item to give, one task with a null item says why."""


class Course(TypedDict):
    course_id: str
    """Empty for the students whose answers name no course."""
    students: int


class Courses(TypedDict):
    courses: list[Course]
    demo: bool
    """Whether this is `masterystream demo`, whose dashboard can answer as a student."""


class Row(TypedDict):
    student_id: str
    skills: list[SkillStanding]


class CoursePage(TypedDict):
    course_id: str
    skills: list[str]
    """The course's in teaching order, then any others that these students have met."""
    students: list[Row]
    """In order of id."""
    next_after: str | None
    """Pass it as `after` for the next page. Null on the last."""


class Rejection(TypedDict):
    cause: str
    field: str | None
    message: str


class Result(TypedDict):
    student_id: str
    event_id: str | None
    """Null for an erasure."""
    status: Status
    rejection: Rejection | None
    mastery: list[MasteryChanged | GoalCompleted]
    """The events that this answer caused, however often it is sent."""
    belief: Belief | None
    """With `next_task`, given on each student's last result only."""
    next_task: Task | None


class Accepted(TypedDict):
    """Kafka has the records, and they will be applied."""

    accepted: int


class Applied(Accepted):
    """The records have been applied."""

    results: list[Result]
    """One for each answer or erasure, in the order sent."""
