"""One pass of the engine over a log's students, each answer predicted before it is seen."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.results import Outcome, Results, Want
from masterystream.core.state.layout import MASTERED, PLATEAUED, STUCK
from masterystream.offline.batching import batch_of
from masterystream.offline.fitting.training import counted_answers, whole_students
from masterystream.offline.reading import Log
from masterystream.offline.tagging import with_engine_skills

VERDICTS = {"mastered": MASTERED, "stuck": STUCK, "plateaued": PLATEAUED}
"""Each one's bit in the status that the step gives."""


class Followed(NamedTuple):
    p_correct: Array  # for each answer; NaN if the engine did not count it
    beliefs: pl.DataFrame  # if asked for, a row for each skill of each answer, after that answer


def require_answers(log: Log, verb: str) -> None:
    if not log.report.answers:
        raise MasteryError(
            f"The log holds no answer to {verb}. `masterystream inspect` says what was left out."
        )


def numbered(answers: pl.DataFrame) -> pl.DataFrame:
    """Answers that are in order of student, with numbers from zero for each `student` and `answer`."""
    return answers.with_columns(
        student=pl.col("student_id").rle_id().cast(pl.Int64), answer=pl.int_range(pl.len())
    )


def answers_for(engine: Engine, frame: pl.DataFrame) -> pl.DataFrame:
    """The answers that count, numbered, each with the skills that the engine would give it."""
    return numbered(with_engine_skills(counted_answers(frame, engine.catalog), engine))


def follow(engine: Engine, answers: pl.DataFrame, want: Want) -> Followed:
    """`answers` are numbered, and go through the step a few whole students at a time."""
    p_correct, beliefs = np.empty(answers.height), []
    for rows in whole_students(answers["student"].to_numpy()):
        batch = answers[rows]
        results = engine.step(engine.new_students(), batch_of(batch), want)
        counted = results.answers["outcome"] == Outcome.COUNTED
        p_correct[rows] = np.where(counted, results.answers["p_correct"], np.nan)
        beliefs.append(_beliefs(results, batch))
    return Followed(p_correct, pl.concat(beliefs))


def follow_each(parts: Iterable[tuple[Engine, Array]], answers: pl.DataFrame, want: Want) -> Followed:
    """Each engine follows its own students, whose answers the array marks."""
    p_correct, beliefs = np.full(answers.height, np.nan), []
    for engine, chosen in parts:
        p_correct[chosen], found = follow(engine, answers.filter(chosen), want)
        beliefs.append(found)
    return Followed(p_correct, pl.concat(beliefs))


def _beliefs(results: Results, batch: pl.DataFrame) -> pl.DataFrame:
    """Sorted so that a student's answers on one skill are together, and in order."""
    skills, row = results.skills, results.skills["answer"]
    columns = {
        **{name: batch[name].to_numpy()[row] for name in ("student", "answer", "score")},
        "skill": pl.Series(results.names, dtype=pl.Categorical).gather(skills["name"].copy()),
        "p_correct": results.answers["p_correct"][row],
        "p_skill": skills["p_skill"].copy(),
        **{verdict: skills["status"] & bit > 0 for verdict, bit in VERDICTS.items()},
    }
    return pl.DataFrame(columns).sort("student", pl.col("skill").to_physical(), maintain_order=True)
