"""Which answers are fitted on, and which are scored. No model is scored on an answer that it learned from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.events.inputs.values import iso_time
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS
from masterystream.offline.fitting import fit_training
from masterystream.offline.fitting.training import Training
from masterystream.offline.pages.wording import counted

SPLITS = ("students", "time")
SCORED_SHARE = 0.2
MOST_FOLDS = 20
MOST_TRAINING_ANSWERS = 1_000_000  # what fitting every model can afford


class Fold(NamedTuple):
    """Each marks some of the log's answers."""

    fitted: Array
    followed: Array  # every answer of the students who are scored


class Split(NamedTuple):
    folds: list[Fold]
    scored: Array
    method: str  # completes "The models were ..."


def check_choices(by: str, folds: int | None, seed: int) -> None:
    if by not in SPLITS:
        raise MasteryError(f"The split is {by!r}; choose {' or '.join(SPLITS)}.")
    if folds is not None and not (isinstance(folds, int) and 2 <= folds <= MOST_FOLDS):
        raise MasteryError(f"folds is {folds!r}; give a number from 2 to {MOST_FOLDS}.")
    if folds and by == "time":
        raise MasteryError("Folds are of students, and a split by time has one cut. Leave out --folds.")
    if not isinstance(seed, int) or seed < 0:
        raise MasteryError(f"The seed is {seed!r}; give a whole number, 0 or more.")


def split_of(answers: pl.DataFrame, by: str, folds: int | None, seed: int) -> Split:
    """`answers` are numbered. Without `folds`, a fifth of the students or of the answers is scored."""
    student = answers["student"].to_numpy()
    count, everything = int(student[-1]) + 1, np.ones(len(student), bool)
    lot = np.random.default_rng(seed).permutation(count)[student]
    if by == "time":
        return _by_time(answers, lot)
    if count == 1:
        method = "scored with their built-in priors, as one student cannot be split"
        return Split([Fold(~everything, everything)], everything, method)
    if folds is None:
        held_out = lot < max(round(SCORED_SHARE * count), min(FEWEST_STUDENTS, count // 2))
        fold = Fold(_affordable(~held_out, lot), held_out)
        return Split([fold], held_out, f"fitted on {_size(fold, lot)}, and scored on other students")
    folds = min(folds, count)
    parts = [Fold(_affordable(lot % folds != part, lot), lot % folds == part) for part in range(folds)]
    largest = max(parts, key=lambda fold: fold.fitted.sum())
    method = (
        f"scored on each of {folds} folds of the students after a fit on the others: "
        f"on up to {_size(largest, lot)}"
    )
    return Split(parts, everything, method)


def fit_folds(
    answers: pl.DataFrame,
    split: Split,
    names: Sequence[str],
    catalog: Catalog | None,
    advance: Callable[[float], None],
) -> dict[str, list[Model]]:
    """Each named model, fitted once for each fold. With nothing to fit on, it keeps its built-in priors."""
    models: dict[str, list[Model]] = {name: [] for name in names}
    for fold in split.folds:
        training = (
            Training(answers.filter(fold.fitted).drop("student", "answer")) if fold.fitted.any() else None
        )
        for name in names:
            models[name].append(fit_training(training, name) if training else Model.prior(name))
            advance(1 / len(names) / len(split.folds))
    return models


def _by_time(answers: pl.DataFrame, lot: Array) -> Split:
    # An undated answer takes its student's latest time so far, so what is fitted on always comes first.
    time = answers.select(pl.col("time").replace(NO_TIME, None).cum_max().forward_fill().over("student"))[
        "time"
    ]
    dated = np.sort(time.drop_nulls().to_numpy())
    if not len(dated) or dated[0] == dated[-1]:
        raise MasteryError(
            "A split by time needs answers at different times, and this log has none. "
            "Name their column with --column timestamp=NAME, or split by students."
        )
    cut = int(max(dated[int((1 - SCORED_SHARE) * len(dated))], dated[dated > dated[0]][0]))
    later = (time >= cut).fill_null(False).to_numpy()
    fold = Fold(_affordable(~later, lot), np.isin(lot, lot[later]))
    method = f"fitted on {_size(fold, lot)} from before {iso_time(cut)}, and scored on the answers since"
    return Split([fold], later, method)


def _affordable(chosen: Array, lot: Array) -> Array:
    """Whole students, by lot, until there are enough answers to fit on."""
    return chosen & (lot <= np.searchsorted(np.bincount(lot[chosen]).cumsum(), MOST_TRAINING_ANSWERS))


def _size(fold: Fold, lot: Array) -> str:
    students = len(np.unique(lot[fold.fitted]))
    return f"{counted(int(fold.fitted.sum()), 'answer')} of {counted(students, 'student')}"
