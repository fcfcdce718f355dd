"""Each item's difficulty and discrimination, from students' first answers to it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS, Z, wilson
from masterystream.offline.fitting.regression import log_loss
from masterystream.offline.review.effects import Effects, Observations, mean_by

_STEPS = 25


class Normal(NamedTuple):
    mean: float
    sd: float


_VAGUE = Normal(0, 4)
_SOUND_DISCRIMINATION = Normal(1, 0.45)
_LONG_TAILS = 1.3  # real items stray further in difficulty than a normal distribution would have them


class Lines(NamedTuple):
    """For each item, logit p = intercept + slope x."""

    intercept: Array
    slope: Array
    intercept_error: Array
    slope_error: Array
    evidence: Array  # the log probability of its answers under the priors, by Laplace's method


def fit_lines(item: Array, x: Array, score: Array, intercepts: Normal, slopes: Normal) -> Lines:
    """A logistic regression for every item at once, by Newton's method."""
    count = int(item.max()) + 1
    intercept, slope = np.zeros(count), np.zeros(count)
    for _ in range(_STEPS):
        logit = intercept[item] + slope[item] * x
        p = expit(logit)
        weight, error = p * (1 - p), score - p
        a = np.bincount(item, weight) + intercepts.sd**-2  # the Hessian is [[a, b], [b, c]]
        b = np.bincount(item, weight * x)
        c = np.bincount(item, weight * x * x) + slopes.sd**-2
        up = np.bincount(item, error) - (intercept - intercepts.mean) / intercepts.sd**2
        steeper = np.bincount(item, error * x) - (slope - slopes.mean) / slopes.sd**2
        determinant = a * c - b * b
        step = np.stack([c * up - b * steeper, a * steeper - b * up]) / determinant
        if np.abs(step).max() < 1e-4:
            break
        step /= np.maximum(1, np.abs(step).max(axis=0))  # a full step overshoots on a one-sided item
        intercept, slope = intercept + step[0], slope + step[1]
    surprise = ((intercept - intercepts.mean) / intercepts.sd) ** 2 + ((slope - slopes.mean) / slopes.sd) ** 2
    volume = np.log(determinant * (intercepts.sd * slopes.sd) ** 2)
    evidence = -np.bincount(item, log_loss(logit, score)) - (surprise + volume) / 2
    return Lines(intercept, slope, np.sqrt(c / determinant), np.sqrt(a / determinant), evidence)


def item_statistics(rows: Observations) -> pl.DataFrame:
    """A row for each item code. `rows` holds one answer of a student to an item."""
    item, score, effects = rows.item, rows.score, Effects(rows)
    students, mean_score, strength = np.bincount(item), mean_by(item, score), effects.strength()
    x, students_differ = _standing(rows, strength, effects.form())
    lines = fit_lines(item, x, score, _VAGUE, _VAGUE)

    # An item that only strong or practised students meet is harder than its mean score makes it look.
    practised = effects["slope"][rows.skill] * (rows.practice - effects.usual_practice[rows.skill])
    difficulty = mean_by(item, strength + practised) - lines.intercept
    measured = students >= FEWEST_STUDENTS
    difficulty -= np.median(difficulty[measured]) if measured.any() else 0
    varied = measured & (mean_by(item, score**2) - mean_score**2 > 1e-9) & students_differ
    reversal = np.where(students_differ, _odds_of_reversal(rows, x, lines), np.nan)
    low, high = wilson(mean_score, students)
    return pl.DataFrame(
        {
            "students": students,
            "mean_score": mean_score,
            "mean_score_low": np.where(measured, low, np.nan),
            "mean_score_high": np.where(measured, high, np.nan),
            **_with_interval("difficulty", difficulty, lines.intercept_error, measured),
            **_with_interval("discrimination", lines.slope, lines.slope_error, varied),
            "reversal": reversal,
        },
        nan_to_null=True,
    )


def _with_interval(name: str, value: Array, error: Array, known: Array) -> dict[str, Array]:
    value = np.where(known, value, np.nan)
    return {name: value, f"{name}_low": value - Z * error, f"{name}_high": value + Z * error}


def _standing(rows: Observations, *signs: Array) -> tuple[Array, bool]:
    """How much likelier than the item's other students each one was to be right, going by other answers.

    It is in logits, weighted as suits all the items together, so that the usual item's slope on it is 1.
    Also gives whether the log shows that students differ at all.
    """
    x = np.stack([sign - mean_by(rows.item, sign)[rows.item] for sign in signs], axis=1)
    intercept, slopes, prior = np.zeros(rows.item.max() + 1), np.zeros(len(signs)), _VAGUE.sd**-2
    for _ in range(_STEPS // 2):
        p = expit(intercept[rows.item] + x @ slopes)
        weight, error = p * (1 - p), rows.score - p
        precision = np.bincount(rows.item, weight) + prior
        intercept += np.clip((np.bincount(rows.item, error) - prior * intercept) / precision, -1, 1)
        information = x.T @ (x * weight[:, None]) + prior * np.eye(len(signs))
        slopes += np.clip(np.linalg.solve(information, error @ x - prior * slopes), -1, 1)
    standing = x @ slopes
    agrees = standing @ x[:, 0] > 0  # with the first sign: leaving one answer out can turn noise against it
    return standing, bool(agrees and slopes @ information @ slopes > (2 * Z) ** 2)


def _odds_of_reversal(rows: Observations, x: Array, lines: Lines) -> Array:
    """The log of how much more like the log's other items each one is with right and wrong swapped."""
    weight = 1 / (lines.intercept_error**2 + 1)
    mean = np.average(lines.intercept, weights=weight)
    spread = np.sqrt(np.average((lines.intercept - mean) ** 2, weights=weight))
    intercepts = Normal(mean, _LONG_TAILS * max(1.0, spread))
    as_keyed, swapped = (
        fit_lines(rows.item, x, score, intercepts, _SOUND_DISCRIMINATION).evidence
        for score in (rows.score, 1 - rows.score)
    )
    return swapped - as_keyed
