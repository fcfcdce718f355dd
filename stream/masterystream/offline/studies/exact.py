"""The Bayes filter that knows a study cohort's true prior. No method can predict its answers better.

The posterior is kept on a grid of the prior's quantiles. `right` has a row for each student and a column
for each trial, and so has each result: the chance of a right answer given the earlier ones.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, log_expit
from scipy.stats import multivariate_normal

from masterystream.core.jit import Array
from masterystream.offline.simulation import cohorts

_STARTS, _RATES, _SLOPES = 16, 64, 16  # points on each axis
_STUDENTS_AT_ONCE = 100


def _middles(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _filter(right: Array, priors: Callable[[slice], Array], logits: Callable[[int], Array]) -> Array:
    """`priors` weighs the grid for some students. `logits` has a row for each count of earlier successes."""
    predicted = np.empty(right.shape)
    successes = np.cumsum(right, axis=1) - right
    chances = [expit(logits(trial)).astype(np.float32) for trial in range(right.shape[1])]
    for first in range(0, len(right), _STUDENTS_AT_ONCE):
        some = slice(first, first + _STUDENTS_AT_ONCE)
        weights = priors(some).astype(np.float32)
        for trial, by_successes in enumerate(chances):
            weights = weights / weights.sum(axis=1, keepdims=True)
            if_right = weights * by_successes.take(successes[some, trial], axis=0, mode="clip")
            predicted[some, trial] = if_right.sum(axis=1)
            weights = np.where(right[some, trial, None], if_right, weights - if_right)
    return predicted


def rates_filter(right: Array) -> Array:
    """For the last 100 trials. Any before them are blocks on other skills, which tell of the rate alone."""
    starts = cohorts.RATES_START.quantile(_middles(_STARTS))[:, None, None]
    rates = cohorts.RATES_RATE.quantile(_middles(_RATES))[:, None]
    logits = (starts + rates * np.log1p(np.arange(cohorts.STUDY_TRIALS))).reshape(_STARTS * _RATES, -1).T
    earlier, scored = right[:, : -cohorts.STUDY_TRIALS], right[:, -cohorts.STUDY_TRIALS :]
    block = logits[: cohorts.WARM_UP_TRIALS]

    def priors(some: slice) -> Array:
        answers = earlier[some].reshape(len(earlier[some]), -1, cohorts.WARM_UP_TRIALS)
        likelihood = np.exp(answers @ log_expit(block) + ~answers @ log_expit(-block))
        of_rate = likelihood.reshape(*answers.shape[:2], _STARTS, _RATES).mean(axis=2).prod(axis=1)
        return np.tile(of_rate / of_rate.max(axis=1, keepdims=True), _STARTS)

    return _filter(scored, priors, lambda trial: logits[trial, None])


def paper_filter(right: Array) -> Array:
    slope = cohorts.PAPER_SLOPE
    slopes = slope.low + (slope.high - slope.low) * _middles(_SLOPES)
    axes = np.meshgrid(cohorts.PAPER_START.quantile(_middles(_STARTS)), slopes, slopes)
    start, on_success, on_failure = (axis.ravel() for axis in axes)
    prior = multivariate_normal([slope.mean] * 2, cohorts.PAPER_COVARIANCE).pdf(np.c_[on_success, on_failure])

    def logits(trial: int) -> Array:
        successes = np.arange(trial + 1)[:, None]
        return start + on_success * np.log1p(successes) + on_failure * np.log1p(trial - successes)

    return _filter(right, lambda some: prior[None], logits)
