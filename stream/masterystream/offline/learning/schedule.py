"""The learner's schedule, followed through a log."""

from collections.abc import Callable

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME
from masterystream.events.inputs.dumps import REVISION
from masterystream.offline.learning.limits import next_fit
from masterystream.offline.learning.refitting import ARRIVAL, Refit, refit, sample_of
from masterystream.offline.reading.entries import IS_ANSWER


def in_time_order(frame: pl.DataFrame) -> pl.DataFrame:
    """An undated row stays behind the row before it, and each student's rows keep their order."""
    time = pl.when(pl.col("time") != NO_TIME).then("time").forward_fill().fill_null(NO_TIME)
    keyed = frame.with_columns(time.alias(ARRIVAL))
    return keyed.sort(pl.col(ARRIVAL).cum_max().over("student_id"), maintain_order=True).drop(ARRIVAL)


def learn_through(
    engine: Engine, frame: pl.DataFrame, told: Callable[[int, Refit], None] = lambda answers, found: None
) -> tuple[list[Engine], pl.DataFrame]:
    """The engines that take over in turn, and the frame with each row's number among them.

    Each is fitted only on the rows before its first. `told` hears of every refit, and after how many answers.
    """
    engines, revision = [engine], np.zeros(frame.height, np.int64)
    answer_rows = frame.select(IS_ANSWER).to_series().arg_true()
    arriving = frame.with_row_index(ARRIVAL)
    answers, twin = 0, None
    while (answers := next_fit(answers)) < len(answer_rows):
        row = answer_rows[answers]
        found = refit(engines[-1], sample_of(engines[-1], arriving[:row]), twin)
        told(answers, found)
        if found.model:
            revision[row:], twin = len(engines), found.twin
            engines.append(Engine(found.model, engine.catalog, engine.rules))
    return engines, frame.with_columns(pl.Series(REVISION, revision))
