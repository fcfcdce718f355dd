"""One pass of the engine over the scored students, each answer predicted before it is seen."""

from typing import NamedTuple

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.results import Results, Want
from masterystream.offline.batching import batch_of
from masterystream.offline.fitting.training import whole_students


class Followed(NamedTuple):
    p_correct: Array  # for each answer
    beliefs: pl.DataFrame  # if asked for, a row for each skill of each answer, after that answer


def follow(engine: Engine, answers: pl.DataFrame, want: Want) -> Followed:
    """`answers` all count, and are sorted by their column `student`, so few students are held at once."""
    student = answers["student"].to_numpy()
    p_correct, beliefs = np.empty(answers.height), []
    for rows in whole_students(student):
        results = engine.step(engine.new_students(), batch_of(answers[rows]), want)
        p_correct[rows] = results.answers["p_correct"]
        beliefs.append(_beliefs(results, student[rows]))
    return Followed(p_correct, pl.concat(beliefs))


def _beliefs(results: Results, student: Array) -> pl.DataFrame:
    """Sorted so that a student's answers on one skill are together, and in order."""
    skills, answer = results.skills, results.skills["answer"]
    columns = {
        "student": student[answer],
        "skill": pl.Series(results.names, dtype=pl.Categorical).gather(skills["name"].copy()),
        "score": results.answers["score"][answer],
        "p_correct": results.answers["p_correct"][answer],
        **{name: skills[name].copy() for name in ("attempts", "mastery", "criterion", "steady")},
    }
    return pl.DataFrame(columns).sort("student", pl.col("skill").to_physical(), maintain_order=True)
