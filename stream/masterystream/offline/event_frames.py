"""A step's events as a table, with no Python object for each. A test holds it to the topics' builders."""

import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.results import CAUSE_NAMES, OBSTACLES, REASONS, Results
from masterystream.events.outputs import schemas
from masterystream.events.outputs.builders import NOTICE_TYPES, Source, timestamps
from masterystream.events.outputs.table import OUTPUTS
from masterystream.offline.writing import columns_of, frame_of

EVENT_COLUMNS = columns_of(*(output.shape for output in OUTPUTS))
_FIGURES = ("p_skill", "low", "high", "attempts")


def _looked_up(texts: Sequence[str | None] | pl.Series, codes: Array) -> pl.Series:
    return pl.Series(values=texts, dtype=pl.String).gather(codes.astype(np.int64))


def _numbers(values: Array) -> pl.Series:
    return pl.Series(np.ascontiguousarray(values), nan_to_null=True)


class _Step:
    """The columns that several kinds of event share."""

    def __init__(self, chunk: pl.DataFrame, results: Results, engine: Engine) -> None:
        self.results, self.items = results, chunk["item_id"].cast(pl.String)
        self.names = pl.Series(results.names, dtype=pl.String).replace("", None)
        answers, given = results.answers, pl.col("course_id").cast(pl.String).replace("", None)
        ids = pl.Series(np.ascontiguousarray(answers["id"]).view(np.uint8))
        self.headers = chunk.select(
            id=ids.arr.to_list().cast(pl.Binary).bin.encode("hex"),
            student_id=pl.col("student_id").cast(pl.String),
            answer_id="event_id",
            timestamp=pl.Series(timestamps(answers["time"]), dtype=pl.String),
            sequence=_numbers(answers["sequence"]),
            model=pl.lit(engine.model.digest),
            config=pl.lit(engine.config),
            course_id=given.fill_null(self.name(answers["course"])),
            context=pl.col("context").cast(pl.String).replace("", None)
            if "context" in chunk.columns
            else None,
        )

    def name(self, codes: Array) -> pl.Series:
        return _looked_up(self.names, codes)

    def events(self, entries: Array, kind: Any, suffix: Any, **fields: Any) -> pl.DataFrame:
        return self.headers[entries].with_columns(type=kind, id=pl.col("id") + suffix, **fields)

    @cached_property
    def skills(self) -> pl.DataFrame:
        rows = self.results.skills
        figures = {name: _numbers(rows[name]) for name in (*_FIGURES, "signed_error")}
        return pl.DataFrame({"skill": self.name(rows["name"]), **figures}).cast({"attempts": pl.Int64})


def _beliefs(step: _Step, entries: Array) -> pl.DataFrame:
    answers = step.results.answers
    spans = {name: _numbers(answers[f"skills_{name}"][entries]) for name in ("start", "end")}
    rows = pl.DataFrame(spans).select(pl.int_ranges("start", "end")).to_series()
    listed = pl.DataFrame({"rows": rows}).with_row_index().explode("rows", empty_as_null=True)
    listed = listed.with_columns(skill=step.skills.to_struct().gather(listed["rows"]))
    skills = (
        listed.set_sorted("index").group_by("index", maintain_order=True).agg(pl.col("skill").drop_nulls())
    )
    figures = {name: _numbers(answers[name][entries]) for name in ("score", "p_correct")}
    return step.events(
        entries,
        pl.lit("belief.updated"),
        "-b",
        item_id=step.items[entries],
        **figures,
        skills=skills["skill"],
    )


def _verdicts(step: _Step, entries: Array) -> pl.DataFrame:
    skills = step.results.skills
    rows, kinds = np.nonzero(skills["news"][:, None] >> np.arange(len(NOTICE_TYPES)) & 1)
    figures = step.skills[rows].drop("signed_error")
    tags = {name: f"{zlib.crc32(name.encode()):08x}" for name in figures["skill"].unique()}
    suffix = "-m" + pl.Series(kinds).cast(pl.String) + figures["skill"].replace_strict(tags)
    return step.events(
        entries,
        _looked_up([NOTICE_TYPES[kind] for kind in range(len(NOTICE_TYPES))], kinds),
        suffix,
        **figures.to_dict(),
        criterion=_numbers(skills["criterion"][rows]),
        cause=_looked_up(CAUSE_NAMES, skills["cause"][rows]),
    )


def _tasks(step: _Step, entries: Array) -> pl.DataFrame:
    task = step.results.answers["task"]
    names = {"item_id": "item", "skill": "skill", "goal_id": "goal", "blocked_by": "blocker"}
    return step.events(
        entries,
        pl.lit("task.recommended"),
        "-t",
        **{column: step.name(task[field][entries]) for column, field in names.items()},
        **{name: _numbers(task[name][entries]) for name in ("p_correct", "information_gain")},
        reason=_looked_up(REASONS, task["reason"][entries]),
        obstacle=_looked_up([name or None for name in OBSTACLES], task["obstacle"][entries]),
    )


# The commonest events. Any other kind goes through its own builder.
_BY_COLUMN: dict[type, Callable[[_Step, Array], pl.DataFrame]] = {
    schemas.BeliefUpdated: _beliefs,
    schemas.MasteryChanged: _verdicts,
    schemas.TaskRecommended: _tasks,
}


def event_frame(chunk: pl.DataFrame, batch: Batch, results: Results, engine: Engine) -> pl.DataFrame:
    """The events of the rows `chunk`, which made `batch`, in the order of `events_of`."""
    step, source = _Step(chunk, results, engine), None
    parts, places = [pl.DataFrame(schema=EVENT_COLUMNS)], [np.empty(0, np.int64)]
    for output in OUTPUTS:
        if not len(entries := output.entries(results)):
            continue
        if output.shape in _BY_COLUMN:
            part = _BY_COLUMN[output.shape](step, entries)
        else:
            source = source or Source(batch, results, engine)
            part = frame_of(output.build(source), EVENT_COLUMNS)
        parts.append(part.cast({name: EVENT_COLUMNS[name] for name in part.columns}))
        places.append(entries)
    return pl.concat(parts, how="diagonal")[np.argsort(np.concatenate(places), kind="stable")]
