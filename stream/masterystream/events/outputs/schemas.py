"""The events that go out. Each is a plain dict, equal to its JSON on the topic."""

from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from masterystream.core.results import CAUSE_NAMES, OBSTACLES, REASONS

Cause: TypeAlias = Literal[CAUSE_NAMES]  # type: ignore[valid-type]
Reason: TypeAlias = Literal[REASONS]  # type: ignore[valid-type]
Obstacle: TypeAlias = Literal[OBSTACLES[1:]]  # type: ignore[valid-type]


class Header(TypedDict):
    id: str
    """The same on every run."""
    student_id: str
    answer_id: str | None
    """The `event_id` of the answer or other record that caused it; null for an erasure."""
    timestamp: str | None
    """The answer's, in UTC."""
    sequence: int
    """The student's count of answers."""
    model: str
    """A digest of the model's parameters."""
    config: str
    """A digest of the model, the catalog and the rules together."""
    course_id: str | None
    """The answer's, or else the student's."""
    context: NotRequired[dict[str, Any]]
    """The answer's, if it had one."""


class SkillBelief(TypedDict):
    skill: str
    p_skill: float
    """The chance of getting a fresh, typical item of the skill right."""
    low: float | None
    """With `high`, the 90% interval of `p_skill`; null if the model has none."""
    high: float | None
    attempts: int
    signed_error: float
    """A recent mean of score minus prediction."""


class BeliefUpdated(Header):
    """An answer was counted."""

    type: Literal["belief.updated"]
    item_id: str
    score: float
    p_correct: float
    """Predicted before the answer was seen."""
    skills: list[SkillBelief]
    """After the answer, in order of name."""


class BeliefRevised(Header):
    """A record other than an answer was applied."""

    type: Literal["belief.revised"]
    cause: Cause
    skills: list[SkillBelief]
    """Those that changed, in order of name."""


class MasteryChanged(Header):
    """A skill was mastered or lost, or the student is stuck on it or has plateaued."""

    type: Literal["mastery.reached", "mastery.lost", "student.stuck", "student.plateaued"]
    skill: str
    p_skill: float
    low: float | None
    high: float | None
    attempts: int
    criterion: float
    cause: Cause


class GoalResults(TypedDict):
    mastered: list[str]
    plateaued: list[str]
    placed: list[str]
    """Those that a placement test found known, other than the mastered ones."""


class GoalCompleted(Header, GoalResults):
    """Each of a goal's skills is mastered or has plateaued, or a placement test is over."""

    type: Literal["goal.completed"]
    goal_id: str


class StudentErased(Header):
    """All that was known of a student is gone."""

    type: Literal["student.erased"]


class Task(TypedDict):
    item_id: str | None
    skill: str | None
    p_correct: float | None
    information_gain: float | None
    """Expected, in bits; null with no item, or if the model has no uncertainty."""
    reason: Reason
    goal_id: str | None
    """The goal that the task serves."""
    obstacle: NotRequired[Obstacle]
    """With `no_eligible_item`: what is in the way of `skill`."""
    blocked_by: NotRequired[str]
    """With the obstacle `locked`: the prerequisite to work on first."""


class TaskRecommended(Header, Task):
    """What to give the student next."""

    type: Literal["task.recommended"]


Event: TypeAlias = dict[str, Any]


class DeadLetter(TypedDict):
    """A record that could not be counted, and why."""

    cause: str
    field: str | None
    message: str
    """What came, and what to do."""
    topic: str
    partition: int
    offset: int
    length: int
    """Of the whole original, in bytes."""
    original: str | None
    """Its first 64 KB; null for an erased student's."""
    encoding: Literal["utf-8", "base64"]
    """Of `original`, which is text wherever it can be."""
