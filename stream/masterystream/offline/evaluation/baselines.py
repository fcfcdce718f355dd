"""Two simple predictors that know the items. A model that cannot beat them is not worth its keep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, logit

from masterystream.core.jit import Array, entry_point
from masterystream.offline.evaluation.splits import Fold

_PRIOR_ANSWERS = 5  # an item's mean starts as this many answers at the log's mean
_GAINS = (0.1, 0.2, 0.4, 0.8)
_ITEM_GAIN, _SETTLING = 0.8, 0.05


class Coded(NamedTuple):
    """A log's answers as numbers. `pair` numbers a student together with an answer's list of skills."""

    student: Array
    pair: Array
    item: Array
    score: Array

    @classmethod
    def of(cls, answers: pl.DataFrame) -> "Coded":
        item, skills = (
            answers[name].rank("dense").to_numpy().astype(np.int64) for name in ("item_id", "skills")
        )
        student = answers["student"].to_numpy().copy()
        pair = np.unique(student * (skills.max() + 1) + skills, return_inverse=True)[1]
        return cls(student, pair, item, answers["score"].to_numpy().copy())


def _mean_score(log: Coded, fold: Fold) -> float:
    return (log.score[fold.fitted].sum() + 1) / (fold.fitted.sum() + 2)


def item_mean(log: Coded, fold: Fold) -> Array:
    item, size = log.item[fold.fitted], log.item.max() + 1
    totals = np.bincount(item, log.score[fold.fitted], size) + _PRIOR_ANSWERS * _mean_score(log, fold)
    return (totals / (np.bincount(item, None, size) + _PRIOR_ANSWERS))[log.item[fold.followed]]


@entry_point
def _rate(log: Coded, rows: Array, ratings: tuple[Array, Array, Array], gains: Array, logits: Array) -> None:
    """Elo's update for the student, the pair and the item. A rating's second column counts its answers.

    Each moves by gain / (1 + 0.05 n) times the surprise, so that it settles as its n answers mount.
    """
    for place, row in enumerate(rows):
        owners = (log.student[row], log.pair[row], log.item[row])
        logits[place] = ratings[0][owners[0], 0] + ratings[1][owners[1], 0] + ratings[2][owners[2], 0]
        surprise = log.score[row] - 1 / (1 + np.exp(-logits[place]))
        for kind in range(3):
            table, owner = ratings[kind], owners[kind]
            table[owner, 0] += gains[kind] * surprise / (1 + _SETTLING * table[owner, 1])
            table[owner, 1] += 1


def elo(log: Coded, fold: Fold) -> Array:
    """Items are rated on the fitted answers and then held still. The same answers choose the gain."""

    def run(chosen: Array, items: Array, gain: float, item_gain: float) -> Array:
        students, pairs = (np.zeros((codes.max() + 1, 2)) for codes in (log.student, log.pair))
        logits, gains = np.empty(chosen.sum()), np.array([gain / 2, gain, item_gain])
        _rate(log, np.flatnonzero(chosen), (students, pairs, items), gains, logits)
        return expit(logits)

    def trial(gain: float) -> tuple[float, float, Array]:
        items = np.tile([logit(_mean_score(log, fold)), 0.0], (log.item.max() + 1, 1))
        error = run(fold.fitted, items, gain, _ITEM_GAIN) - log.score[fold.fitted]
        return (error**2).sum(), gain, items

    _, gain, items = min(map(trial, _GAINS))
    return run(fold.followed, items, gain, 0.0)


class Baseline(NamedTuple):
    predict: Callable[[Coded, Fold], Array]  # for the fold's followed answers
    description: str


BASELINES = {
    "item-mean": Baseline(item_mean, "The item's mean score, whoever answers it."),
    "elo": Baseline(elo, "Elo ratings of the item, the student, and the student on the item's skills."),
}
