"""A log through the same step as the live service."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.results import Cause, Outcome, Results, Want
from masterystream.core.state import pages
from masterystream.core.state.layout import MASTERED
from masterystream.core.state.students import Students
from masterystream.events.outputs import standings
from masterystream.events.outputs.builders import Source
from masterystream.events.outputs.standings import SkillStanding
from masterystream.events.outputs.table import events_of
from masterystream.offline.batching import BATCH_ROWS, batch_of
from masterystream.offline.choices import CatalogChoice, FilePath, ModelChoice, catalog_for, model_for
from masterystream.offline.event_frames import EVENT_COLUMNS, event_frame
from masterystream.offline.learning.plan import Given, Plan, plan_for
from masterystream.offline.predictions import PREDICTION_COLUMNS, predictions, with_sources
from masterystream.offline.reading import ReadOptions, read_log
from masterystream.offline.reading.entries import by_code
from masterystream.offline.state_file import StateFile, state_file
from masterystream.offline.writing import Columns, Writer, columns_of

STUDENT_COLUMNS = {"student_id": pl.String, **columns_of(SkillStanding)}
COLUMNS = (EVENT_COLUMNS, PREDICTION_COLUMNS, STUDENT_COLUMNS)  # in the order of Sinks

# Students are replayed a cohort at a time, which bounds the memory that their state takes.
_COHORT_WEIGHT = 3_000_000
_STUDENT_WEIGHT = 10  # a student's fixed state, counted in answers
_STUDENTS_AT_ONCE = 10_000


class Sinks(NamedTuple):
    events: Writer | None = None
    predictions: Writer | None = None
    students: Writer | None = None


@dataclass
class Summary:
    model: Model  # the one in force at the end
    students: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    unknown_items: int = 0  # answers on items that neither the model nor the catalog knows
    unknown_skills: int = 0
    with_skills: int = 0
    causes: Counter[Cause] = field(default_factory=Counter)  # of the records that were counted or applied
    mastered: int = 0  # pairs of student and skill, at the end

    def add(self, results: Results) -> None:
        counts = np.bincount(results.answers["outcome"], minlength=len(Outcome))
        self.outcomes += Counter(dict(zip(Outcome, counts.tolist(), strict=True)))
        taken = np.isin(results.answers["outcome"], (Outcome.COUNTED, Outcome.APPLIED))
        counts = np.bincount(results.answers["cause"][taken], minlength=len(Cause))
        self.causes += Counter(dict(zip(Cause, counts.tolist(), strict=True)))
        self.with_skills += int(np.count_nonzero(results.answers["skill_count"]))
        self.unknown_items += int(results.answers["unknown_item"].sum())
        self.unknown_skills += int(np.count_nonzero(results.answers["unknown_skills"]))


def replay_frame(
    plan: Plan,
    sinks: Sinks,
    state: StateFile | None = None,
    advance: Callable[[float], None] = lambda rows: None,
) -> Summary:
    engine = plan.engines[-1]
    summary = Summary(engine.model)
    for members, rows in _cohorts(plan.frame):
        students, student_ids = engine.new_students(), members.to_list()
        if state:
            state.load(students, student_ids)
        slots = by_code(members, students.slots(student_ids))
        for in_force, part in plan.parts(rows):
            for chunk, results in _steps(in_force, students, slots, part, sinks):
                summary.add(results)
                advance(chunk.height)
        summary.students += len(student_ids)
        if state:
            state.store(*pages.changes(students))
        if plan.engines[1:]:  # the students who were last seen under an earlier one
            engine.open(students, student_ids)
        summary.mastered += students.count_skills(MASTERED)
        if sinks.students and not state:
            for some in _groups(student_ids):
                sinks.students.write_frame(_standings(engine, students, some))
    if state and sinks.students:  # also those who answered only in earlier instalments
        for some in _groups(state.student_ids()):
            students = engine.new_students()
            state.load(students, some)
            sinks.students.write_frame(_standings(engine, students, some))
    return summary


def _cohorts(frame: pl.DataFrame) -> Iterator[tuple[pl.Series, pl.DataFrame]]:
    sizes = frame.group_by("student_id", maintain_order=True).len()
    cohort = (pl.col("len").cast(pl.Int64) + _STUDENT_WEIGHT).cum_sum() // _COHORT_WEIGHT
    cohorts = sizes.with_columns(cohort=cohort).partition_by("cohort")
    for members in cohorts:
        ids = members["student_id"]
        yield ids, frame.filter(pl.col("student_id").is_in(ids.implode())) if cohorts[1:] else frame


def _groups(student_ids: list[str]) -> Iterator[list[str]]:
    return (student_ids[at : at + _STUDENTS_AT_ONCE] for at in range(0, len(student_ids), _STUDENTS_AT_ONCE))


def _steps(
    engine: Engine, students: Students, slots: Array, rows: pl.DataFrame, sinks: Sinks
) -> Iterator[tuple[pl.DataFrame, Results]]:
    """Step through the rows. The step frees the GIL, so a thread makes and writes batches meanwhile."""
    chunks = list(rows.iter_slices(BATCH_ROWS))
    want = Want.ALL if sinks.events else Want.PREDICTIONS
    with ThreadPoolExecutor(1) as helper:
        coming, written = helper.submit(batch_of, chunks[0], slots), None
        for chunk, following in zip(chunks, [*chunks[1:], rows.clear()], strict=True):
            batch, coming = coming.result(), helper.submit(batch_of, following, slots)
            results = engine.step(students, batch, want)
            if written:
                written.result()
            written = helper.submit(_write, sinks, chunk, batch, results, engine)
            yield chunk, results
        if written:
            written.result()


def _write(sinks: Sinks, chunk: pl.DataFrame, batch: Batch, results: Results, engine: Engine) -> None:
    if sinks.events and sinks.events.is_tabular:
        sinks.events.write_frame(event_frame(chunk, batch, results, engine))
    elif sinks.events:
        sinks.events.write_rows(events_of(Source(batch, results, engine)))
    if sinks.predictions:
        sinks.predictions.write_frame(predictions(chunk, results, engine))


def _standings(engine: Engine, students: Students, student_ids: Sequence[str]) -> pl.DataFrame:
    numbers, fields = standings.columns(engine, students, student_ids, NO_TIME)
    results = fields.pop("recent_results")
    frame = pl.DataFrame(fields, schema={name: STUDENT_COLUMNS[name] for name in fields}).with_columns(
        student_id=pl.Series(student_ids, dtype=pl.String).gather(numbers),
        # polars parses lists from JSON many times faster than it converts them from Python's.
        recent_results=pl.Series(map(str, results), dtype=pl.String).str.json_decode(pl.List(pl.Int64)),
    )
    absent = STUDENT_COLUMNS.keys() - frame.columns  # other models' own figures
    return _shaped(frame.with_columns(**dict.fromkeys(absent)), STUDENT_COLUMNS)


def _shaped(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    return frame.select(list(columns)).cast(pl.Schema(columns))


class Replay(NamedTuple):
    predictions: pl.DataFrame  # a row for each counted answer
    events: pl.DataFrame  # a row for each event; a field that its type lacks is null
    students: pl.DataFrame  # a row for each student and skill, at the end
    summary: Summary


def replay(
    log: Any,
    model: ModelChoice = None,
    catalog: CatalogChoice = None,
    *,
    prerequisites: FilePath | None = None,
    criterion: float | None = None,
    policy: str | None = None,
    learn: bool = False,
    state: FilePath | None = None,
    events: bool = True,
    **reading: Any,
) -> Replay:
    """Replay a path, several paths, or a pandas or polars frame.

    With `state`, students continue from that file and are saved to it. `events=False` is several times
    faster, and leaves the events empty. With `learn`, the model is refitted on the way, as a worker's is.
    A dump is replayed under its own model, catalog and rules, but for those that are given. Other keywords
    are reading options, such as `columns`.
    """
    rules = {
        name: value for name, value in (("criterion", criterion), ("policy", policy)) if value is not None
    }
    given = Given(None if model is None else model_for(model), catalog_for(catalog, prerequisites), rules)
    plan = plan_for(with_sources(read_log(log, ReadOptions(**reading, source_rows=True))), given, learn)
    emitted, predicted, students = map(Writer, COLUMNS)
    with state_file(Path(state), write=True) if state else nullcontext() as stored:
        summary = replay_frame(plan, Sinks(emitted if events else None, predicted, students), stored)
    return Replay(predicted.frame(), emitted.frame(), students.frame(), summary)
