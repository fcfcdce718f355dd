"""The engine as a Python object: one answer a call, with the events that the live service would emit."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from threading import Lock
from time import time_ns
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import TypeAdapter, ValidationError

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.inputs.ids import checked_id
from masterystream.core.models.model import Model
from masterystream.core.state import pages
from masterystream.core.state.keys import NO_STUDENT
from masterystream.events.inputs.contract import ERASURE_TYPE, expected
from masterystream.events.inputs.outcomes import rejections
from masterystream.events.inputs.records import parse_fields
from masterystream.events.inputs.values import microseconds
from masterystream.events.outputs import assignments, views
from masterystream.events.outputs.builders import Source, as_dicts
from masterystream.events.outputs.history import PastRecord, page
from masterystream.events.outputs.schemas import Event, Task
from masterystream.events.outputs.table import events_of
from masterystream.offline.choices import CatalogChoice, FilePath, ModelChoice, engine_for
from masterystream.offline.state_file import state_file

if TYPE_CHECKING:
    from masterystream.offline.learning.refitting import Refit

When: TypeAlias = datetime | str | float | None
_MOMENT = TypeAdapter(datetime)


def _microseconds(now: When) -> int:
    try:
        return NO_TIME if now is None else microseconds(_MOMENT.validate_python(now))
    except ValidationError:
        raise MasteryError(f"now: expected {expected('timestamp')}, got {now!r}") from None


def _ids(given: Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(map(checked_id, given))


class Tracer:
    """Students in memory. `Tracer()` uses the built-in priors. It may be shared between threads."""

    def __init__(
        self,
        model: ModelChoice = None,
        catalog: CatalogChoice = None,
        *,
        criterion: float | None = None,
        criteria: Mapping[str, float] | None = None,
        policy: str = "practice",
    ) -> None:
        self._engine = engine_for(model, catalog, criterion=criterion, criteria=criteria, policy=policy)
        self.model = self._engine.model
        self._students = self._engine.new_students()
        self._twin: Model | None = None  # of a refitted model, for the next refit
        self._lock = Lock()

    def observe(self, **answer: Any) -> list[Event]:
        """Take in an answer, or any record of the answers topic. A repeated `event_id` gives no events."""
        batch = Batch.of([entry := parse_fields(answer)], [time_ns() // 1000])
        with self._lock:
            engine = self._engine
            results = engine.step(self._students, batch)
        if results.rejected:
            raise MasteryError(
                f"Record {entry.event_id!r} was not counted. {next(rejections(results))[1].message}"
            )
        return as_dicts(events_of(Source(batch, results, engine)))

    def erase(self, student_id: str | int, timestamp: When = None) -> list[Event]:
        """Forget a student. Only answers dated after `timestamp` (unset: now) bring them back."""
        return self.observe(type=ERASURE_TYPE, student_id=student_id, timestamp=timestamp)

    def belief(self, student_id: str | int, *, now: When = None) -> views.Belief | None:
        """What is known of a student as of `now`, or of their last answer. None if nothing is."""
        with self._lock:
            return views.belief(self._engine, self._students, checked_id(student_id), _microseconds(now))

    def history(self, student_id: str | int) -> list[PastRecord]:
        """A student's records in order of arrival, each with what became of it."""
        with self._lock:
            found = page(self._engine, self._students, checked_id(student_id))
        return found["records"] if found else []

    def next_tasks(
        self,
        student_id: str | int,
        k: int = 1,
        skills: Sequence[str] | None = None,
        *,
        course_id: str | None = None,
        now: When = None,
        goal_id: str | int | None = None,
        policy: str | None = None,
        exclude: Sequence[str] | None = None,
    ) -> list[Task]:
        """Up to `k` different items, best first. With none to give, one task with a null item says why.

        They come from `skills`, or else `goal_id`, or else the open goal due first, or else the course.
        `exclude` lists items not to give.
        """
        goal = "" if goal_id is None else checked_id(goal_id)
        course, when = "" if course_id is None else checked_id(course_id), _microseconds(now)
        with self._lock:
            return views.next_tasks(
                self._engine,
                self._students,
                checked_id(student_id),
                k,
                _ids(skills),
                course,
                when,
                goal_id=goal,
                policy=policy or "",
                exclude=_ids(exclude),
            )

    def goals(self, student_id: str | int) -> list[assignments.Goal]:
        """The student's goals and how far each has come, in the order set."""
        with self._lock:
            return assignments.goals_of(self._engine, self._students, checked_id(student_id))

    def groups(self, student_id: str | int) -> list[str]:
        with self._lock:
            return assignments.groups_of(self._students, checked_id(student_id))

    def refit(self) -> "Refit":
        """Fit a model on the students held here. It takes over only if it is better on some it did not see.

        Other threads' calls go on meanwhile. `save` keeps students only: keep the model with `model.save`.
        """
        from masterystream.offline.learning.histories import Histories  # these load polars and scipy
        from masterystream.offline.learning.refitting import refit, sample_of

        with self._lock:
            engine, twin = self._engine, self._twin
            frame = Histories(engine, self._students, [*self._students]).frame()
        own = Engine(engine.model, engine.catalog, engine.rules)  # an engine serves one thread at a time
        found = refit(own, sample_of(own, frame), twin)
        if found.model:
            refitted = Engine(found.model, engine.catalog, engine.rules)
            with self._lock:
                self._engine, self.model, self._twin = refitted, found.model, found.twin
        return found

    def save(self, path: FilePath) -> None:
        """Write every student to a state file, which `load` and `replay --state` continue from."""
        with self._lock, state_file(Path(path), write=True, anew=True) as file:
            records = pages.everything(self._students)
            file.store(list(records), list(records.values()))

    @classmethod
    def load(
        cls, path: FilePath, model: ModelChoice = None, catalog: CatalogChoice = None, **rules: Any
    ) -> "Tracer":
        """A tracer with the students of a state file. Under another model or catalog they are recomputed."""
        tracer = cls(model, catalog, **rules)
        with state_file(Path(path), write=False) as file:
            file.load(tracer._students, [NO_STUDENT, *file.student_ids()])
        return tracer
