"""What the API sends back."""

from typing_extensions import TypedDict

from masterystream.events.outputs.assignments import Goal
from masterystream.events.outputs.history import Summary
from masterystream.events.outputs.receipts import Receipt, Rejection
from masterystream.events.outputs.schemas import Task
from masterystream.events.outputs.standings import RuleName, SkillStanding, State
from masterystream.events.outputs.views import Belief


class Titled(TypedDict):
    titles: dict[str, str]
    """The catalog's, by id, for those of these items that have one."""


class Student(Belief, Summary, Titled):
    """All that is known of a student."""

    name: str | None
    groups: list[str]
    goals: list[Goal]


class Tasks(Titled):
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


class Group(TypedDict):
    group_id: str
    students: int


class Groups(TypedDict):
    groups: list[Group]


class BriefStanding(TypedDict):
    skill: str
    state: State
    p_skill: float
    criterion: float
    attempts: int
    review_due: bool
    decided_by: RuleName | None
    last_answered: str | None


class Row(TypedDict):
    student_id: str
    name: str | None
    skills: list[SkillStanding] | list[BriefStanding]


class Paged(TypedDict):
    next_after: str | None
    """Pass it as `after` for the next students. Null after the last."""


class StudentPage(Paged):
    skills: list[str]
    """The catalog's in teaching order, then any others that these students have met."""
    students: list[Row]
    """In order of id."""


class CoursePage(StudentPage):
    course_id: str


class GroupPage(StudentPage):
    group_id: str


class SkillSummary(TypedDict):
    skill: str
    students: int
    """Those who have answered on it."""
    answers: int
    p_skill: float | None
    """Their mean."""
    states: dict[State, int]
    """How many students are in each."""


class SkillPage(Paged):
    students: int
    """Those whom the figures cover."""
    skills: list[SkillSummary]


class MemberGoal(Goal):
    student_id: str


class GoalPage(Paged):
    goals: list[MemberGoal]


class Accepted(TypedDict):
    """Kafka has the records, and they will be applied."""

    accepted: int


class Applied(Accepted):
    """The records have been applied."""

    results: list[Receipt]
    """One for each answer or erasure, in the order sent."""


class StudentRejection(Rejection):
    student_id: str


class Changed(Accepted):
    """The records have been applied, but for any that are listed."""

    rejected: list[StudentRejection]
