"""What became of a record, for a sender who waits to hear."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from typing_extensions import TypedDict

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry
from masterystream.core.results import Outcome
from masterystream.core.state.students import Students
from masterystream.events.inputs.outcomes import REJECTIONS
from masterystream.events.outputs import views
from masterystream.events.outputs.builders import Source, as_dicts
from masterystream.events.outputs.schemas import GoalCompleted, MasteryChanged, StudentErased, Task
from masterystream.events.outputs.table import BY_TOPIC

Status: TypeAlias = Literal["counted", "duplicate", "retry", "void", "applied", "rejected", "erased"]

_STATUSES: dict[int, Status] = {
    Outcome.COUNTED: "counted",
    Outcome.RETRY: "retry",
    Outcome.VOID: "void",
    Outcome.APPLIED: "applied",
    Outcome.DUPLICATE: "duplicate",
    Outcome.ERASURE: "erased",
}
_NEWS = [output for output in BY_TOPIC["mastery"] if output.shape is not StudentErased]


class Rejection(TypedDict):
    cause: str
    field: str | None
    message: str


class Receipt(TypedDict):
    student_id: str
    event_id: str | None
    """Null for an erasure."""
    status: Status
    rejection: Rejection | None
    mastery: list[MasteryChanged | GoalCompleted]
    """The events that this record caused, however often it is sent."""
    belief: views.Belief | None
    """With `next_task`, given on each student's last result only."""
    next_task: Task | None


def receipts(
    engine: Engine, students: Students, entries: Sequence[Entry], source: Source, asked: Mapping[int, bool]
) -> Iterator[Receipt]:
    """One for each place in `asked`, with the student's belief and next task where that says True."""
    news: defaultdict[int, list[Any]] = defaultdict(list)
    for output in _NEWS:
        if events := output.build(source):
            for place, event in zip(output.entries(source.results).tolist(), as_dicts(events), strict=True):
                news[place].append(event)
    described = dict.fromkeys(entries[place].student_id for place, is_last in asked.items() if is_last)
    beliefs = views.beliefs(engine, students, list(described))
    outcomes = source.results.answers["outcome"].tolist()
    for place, is_last in asked.items():
        entry, outcome = entries[place], outcomes[place]
        rejection: Any = REJECTIONS.get(outcome)
        yield {
            "student_id": entry.student_id,
            "event_id": entry.event_id or None,
            "status": "rejected" if rejection else _STATUSES[outcome],
            "rejection": rejection and rejection._asdict(),
            "mastery": views.recall(engine, students, entry) or []
            if outcome == Outcome.DUPLICATE
            else news[place],
            "belief": beliefs.get(entry.student_id) if is_last else None,
            "next_task": views.task_after(engine, students, entry) if is_last else None,
        }
