"""Bursts of random answers, as from a load test or a script, which a fit must not learn from."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array

_SMALLEST_BLOCK, _MOST_BLOCKS = 300, 500
_SUSPECT, _FLAT = 0.6, 0.4  # slopes of scores on predictions, which is 1 for real students and 0 for noise
_ERRORS = 4


class _Slope(NamedTuple):
    value: float
    error: float


def is_noise(order: Array, student: Array, item: Array, score: Array, p_correct: Array) -> Array:
    """Marks each run of answers, in this order of arrival, whose scores follow nothing.

    A model can also fail because the items have changed. Then items, or students, still differ.
    One block says little of that, so a run of suspect blocks is judged as a whole.
    """
    marks = np.zeros(len(order), bool)
    blocks = np.array_split(order, min(max(len(order) // _SMALLEST_BLOCK, 1), _MOST_BLOCKS))
    for is_suspect, run in groupby(
        blocks, lambda rows: _slope(score[rows], p_correct[rows]).value < _SUSPECT
    ):
        if is_suspect:
            rows = np.concatenate([*run])
            slope, y = _slope(score[rows], p_correct[rows]), score[rows] - score[rows].mean()
            is_flat = slope.value < min(_FLAT, 1 - _ERRORS * slope.error)
            marks[rows] = is_flat and not (_differ(y, item[rows]) or _differ(y, student[rows]))
    return marks


def _slope(score: Array, p_correct: Array) -> _Slope:
    x, y = p_correct - p_correct.mean(), score - score.mean()
    if not ((spread := x @ x) > 0 and y.any()):
        return _Slope(1.0, np.inf)
    return _Slope(x @ y / spread, y.std() / np.sqrt(spread))


def _differ(y: Array, group: Array) -> bool:
    """Whether the groups' mean scores do, by a chi-squared test."""
    _, code, counts = np.unique(group, return_inverse=True, return_counts=True)
    chi_squared, freedom = (np.bincount(code, y) ** 2 / counts).sum() / y.var(), len(counts) - 1
    return bool(chi_squared > freedom + _ERRORS * np.sqrt(2 * freedom))
