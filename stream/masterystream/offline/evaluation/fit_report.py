"""What the person who ran a fit should know about it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.results import Want
from masterystream.offline.evaluation.following import follow, numbered
from masterystream.offline.evaluation.verdicts import CRITERIA, at_criterion, pairs_of
from masterystream.offline.fitting.training import Training
from masterystream.offline.reading.report import Report

FEWEST_ANSWERS, FEWEST_STUDENTS = 30, 5
ONE_SIDED = 0.02  # a skill's mean score this near to 0 or 1 tells no student from another
NAMES_SHOWN = 12
ANSWERS_FOLLOWED = 100_000  # at each criterion


def doubtful_skills(training: Training) -> dict[str, list[str]]:
    """The skills that the log says too little about, by what is wrong with them."""
    skill, count = training.pair_skill, len(training.skill_names)
    answers, students = (
        np.bincount(skill, None, count),
        np.bincount(skill, training.pair_practice == 0, count),
    )
    mean = np.bincount(skill, training.score[training.pair_answer], count) / answers
    thin = (answers < FEWEST_ANSWERS) | (students < FEWEST_STUDENTS)
    kinds: dict[str, Array] = {
        f"Thin (under {FEWEST_ANSWERS} answers or {FEWEST_STUDENTS} students)": thin,
        "Degenerate (nearly every answer right)": ~thin & (mean >= 1 - ONE_SIDED),
        "Degenerate (nearly every answer wrong)": ~thin & (mean <= ONE_SIDED),
    }
    named = {
        kind: [training.skill_names[row] for row in np.flatnonzero(rows)] for kind, rows in kinds.items()
    }
    return {kind: names for kind, names in named.items() if names}


def lines(training: Training, model: Model, report: Report) -> Iterator[str]:
    yield (
        f"Fitted {model.name} ({model.digest}) on {len(training):,} answers of {training.student_count:,} "
        f"students. Skills: {len(training.skill_names):,}. Items: {len(training.item_names):,}."
    )
    for kind, names in doubtful_skills(training).items():
        more = f" and {len(names) - NAMES_SHOWN:,} more" if names[NAMES_SHOWN:] else ""
        yield f"{kind}: {', '.join(map(repr, names[:NAMES_SHOWN]))}{more}."
    if not training.skill_names:
        advice = f"Give --catalog{report.or_a_skills_column}."
        yield f"No answer names a skill, so nothing can be mastered. {advice}"
        return

    every = 1 + len(training) // ANSWERS_FOLLOWED
    followed = numbered(training.frame).filter(pl.col("student") % every == 0)
    engine = Engine(model, Catalog([]))
    yield "Within this log, the share of students' skills that reach each criterion:"
    for criterion in CRITERIA:
        pairs = pairs_of(follow(at_criterion(engine, criterion), followed, Want.BELIEFS).beliefs)
        default = "  (the default)" if criterion == model.default_criterion else ""
        yield f"  {criterion:.2f}  {pairs['reached_at'].count() / max(pairs.height, 1):4.0%}{default}"
    yield "`masterystream review` names the items that look miskeyed, and the skills that are not learned."
