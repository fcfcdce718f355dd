"""Fitting knowledge tracing's four numbers for every skill at once, by Fisher scoring.

The slopes of a prediction come from running the model's own two formulas with each number nudged in turn.
One loop does that for all four, where the engine would need five passes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array, entry_point
from masterystream.core.models.baselines import bkt
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import Parameters
from masterystream.offline.fitting.training import Training

NAMES = ("known", "learn", "guess", "slip")
CEILINGS = np.array([1.0, 1.0, 0.65, 0.35])  # guess + slip stays under 1, so a right answer is good news
COUNT = len(NAMES)
CURVE = np.dtype([(name, "f8") for name in NAMES])
NUDGE = 1e-5
SPREAD = 1.5  # the prior sd of each number's logit: the population's about the built-in, a skill's about that
POPULATION_ANSWERS = 40_000


class Answers(NamedTuple):
    score: Array
    ends: Array  # an answer's pairs are those from ends[answer] to ends[answer + 1]
    skill: Array  # of each pair
    run: Array
    first: Array  # whether the pair begins its run


@entry_point
def _add_up(curves: Array, answers: Answers, known: Array, chances: Array, totals: Array) -> None:
    """Each skill's Fisher information, with the gradient of the log likelihood as a last column.

    `curves[skill]` holds the skill's numbers with each nudged in turn, and last as they are.
    """
    for answer in range(len(answers.score)):
        y, start, end = answers.score[answer], answers.ends[answer], answers.ends[answer + 1]
        share, p = 1.0 / (end - start), 0.0
        for pair in range(start, end):
            skill, run = answers.skill[pair], answers.run[pair]
            for v in range(COUNT + 1):
                before = curves[skill, v].known if answers.first[pair] else known[run, v]
                chances[pair - start, v] = bkt.p_right(curves[skill, v], before)
                known[run, v] = bkt.after(curves[skill, v], before, y)
            p += share * chances[pair - start, COUNT]
        # One share, not its square, in the information: skills of one item then do not overshoot together.
        weight = share / (p * (1.0 - p))
        for pair in range(start, end):
            skill, at = answers.skill[pair], pair - start
            for v in range(COUNT):
                chances[at, v] = (chances[at, v] - chances[at, COUNT]) * (1.0 / NUDGE)
                totals[skill, v, COUNT] += weight * chances[at, v] * (y - p)
                for w in range(v + 1):
                    totals[skill, v, w] += weight * chances[at, v] * chances[at, w]


def _numbers(logits: Array) -> Array:
    return CEILINGS / (1 + np.exp(-np.clip(logits, -7.0, 7.0)))


def _optimise(prior: Array, count: int, answers: Answers, steps: int) -> Array:
    """The most probable logits of `count` skills. A skill whose steps swing to and fro takes shorter ones."""
    logits, last, size = np.tile(prior, (count, 1)), np.zeros((count, COUNT)), np.ones((count, 1))
    known = np.empty((answers.run.max(initial=0) + 1, COUNT + 1))
    chances = np.empty((np.diff(answers.ends).max(), COUNT + 1))
    for _ in range(steps):
        curves = _numbers(logits[:, None] + NUDGE * np.eye(COUNT + 1, COUNT)).view(CURVE)[..., 0]
        totals = np.zeros((count, COUNT, COUNT + 1))
        _add_up(curves, answers, known, chances, totals)
        lower, gradient = totals[..., :COUNT], totals[..., COUNT] - (logits - prior) / SPREAD**2
        information = lower + np.tril(lower, -1).mT + np.eye(COUNT) / SPREAD**2
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        swung = (gradient * last).sum(axis=1, keepdims=True) < 0
        size = np.where(swung, 0.6 * size, np.minimum(1.0, 1.2 * size))
        last = size * step / np.maximum(1.0, np.abs(step).max(axis=1, keepdims=True))
        logits += last
    return logits


def fit_tracing(training: Training, skills: Array) -> None:
    """Fill in the four numbers of each row of `skills`, whose last row holds the built-in ones."""
    codes, first = training.pair_skill, training.pair_practice == 0
    answers = Answers(training.score.copy(), training.pair_ends, codes, training.pair_run, first)
    some = answers._replace(score=answers.score[:POPULATION_ANSWERS], skill=np.zeros_like(codes))
    shares = np.array([skills[name][-1] for name in NAMES]) / CEILINGS
    logits = _optimise(np.log(shares / (1 - shares)), 1, some, steps=8)
    logits = np.vstack([_optimise(logits[0], len(skills) - 1, answers, steps=12), logits])
    for name, column in zip(NAMES, _numbers(logits).T, strict=True):
        skills[name] = column


def fit_bkt(training: Training, prior: Model, advance: Callable[[float], None]) -> Parameters:
    params = training.parameters(prior)
    fit_tracing(training, params.skills)
    return params
