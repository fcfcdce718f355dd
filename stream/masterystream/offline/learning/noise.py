"""Bursts of random answers, as from a load test or a script, which a fit must not learn from."""

import numpy as np

from masterystream.core.jit import Array

_SMALLEST_BLOCK, _MOST_BLOCKS = 300, 500
_FLAT, _ERRORS = 0.4, 4  # a slope under the first, and this many standard errors under 1
_ITEM_DEVIATIONS = 3


def is_noise(order: Array, item: Array, score: Array, p_correct: Array) -> Array:
    """Marks each block of answers, in this order of arrival, whose scores follow nothing.

    A model can also fail because the items have changed. Then they still differ from each other.
    """
    marks = np.zeros(len(order), bool)
    for rows in np.array_split(order, min(max(len(order) // _SMALLEST_BLOCK, 1), _MOST_BLOCKS)):
        y = score[rows] - score[rows].mean()
        marks[rows] = (
            y.any() and _ignores_predictions(y, p_correct[rows]) and not _items_differ(y, item[rows])
        )
    # In a large bank an item seldom comes twice in a block, so the marked ones are also tested together.
    if marks.any() and _items_differ(score[marks] - score[marks].mean(), item[marks]):
        marks[:] = False
    return marks


def _ignores_predictions(y: Array, p_correct: Array) -> bool:
    """The slope of scores on predictions is 1 for real students, and 0 for random answers."""
    x = p_correct - p_correct.mean()
    if not (spread := x @ x) > 0:
        return False
    slope = x @ y / spread
    return bool(slope < _FLAT and 1 - slope > _ERRORS * y.std() / np.sqrt(spread))


def _items_differ(y: Array, item: Array) -> bool:
    """By a chi-squared test of their mean scores."""
    _, code, counts = np.unique(item, return_inverse=True, return_counts=True)
    chi_squared, freedom = (np.bincount(code, y) ** 2 / counts).sum() / y.var(), len(counts) - 1
    return bool(chi_squared > freedom + _ITEM_DEVIATIONS * np.sqrt(2 * freedom))
