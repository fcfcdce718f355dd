"""Fitting knowledge tracing's four numbers for every skill at once, by Fisher scoring."""

import math

import numpy as np
from scipy.special import expit, logit

from masterystream.core.jit import Array, entry_point
from masterystream.core.models import bkt
from masterystream.offline.fitting.training import Training

NAMES = ("known", "learn", "guess", "slip")
CEILINGS = np.array([1.0, 1.0, 0.5, 0.5])  # with guess and slip under a half, a right answer is good news
COUNT = len(NAMES)
CURVE = np.dtype([(name, "f8") for name in NAMES])
NUDGE = 1e-5
SPREAD = 1.0  # the prior sd of each number's logit: the population's about the built-in, a skill's about that


@entry_point
def _score(curves: Array, skills: Array, firsts: Array, scores: Array, work: Array, totals: Array) -> None:
    """Add up each skill's loss, its gradient and its Fisher information, as one matrix.

    `curves[skill]` holds the skill's numbers with each nudged in turn, and last as they are.
    """
    known, slopes = work[0], work[1]
    for at in range(len(scores)):
        variants, total, y = curves[skills[at]], totals[skills[at]], scores[at]
        for v in range(COUNT + 1):
            if firsts[at]:
                known[v] = variants[v].known
            slopes[v] = bkt.chance(variants[v], known[v])
            known[v] = bkt.after(variants[v], known[v], y)
        p = slopes[COUNT]
        precision = 1.0 / (p * (1.0 - p))
        total[COUNT, COUNT] -= (y * math.log(p) if y else 0.0) + ((1 - y) * math.log(1 - p) if y < 1 else 0.0)
        for v in range(COUNT):
            slopes[v] = (slopes[v] - p) * (1.0 / NUDGE)
            total[v, COUNT] += (y - p) * precision * slopes[v]
            for w in range(v + 1):
                total[v, w] += precision * slopes[v] * slopes[w]


def _numbers(logits: Array) -> Array:
    return CEILINGS * expit(np.clip(logits, -7.0, 7.0))


def _optimise(prior: Array, count: int, skills: Array, firsts: Array, scores: Array, steps: int) -> Array:
    """The most probable logits of `count` skills. A skill whose step made it worse tries a shorter one."""
    best = np.tile(prior, (count, 1))
    best_loss, step, size = np.full(count, np.inf), np.zeros_like(best), np.ones(count)
    for _ in range(steps):
        tried, totals = best + size[:, None] * step, np.zeros((count, COUNT + 1, COUNT + 1))
        curves = _numbers(tried[:, None] + NUDGE * np.eye(COUNT + 1, COUNT)).view(CURVE)[..., 0]
        _score(curves, skills, firsts, scores, np.zeros((2, COUNT + 1)), totals)
        loss = totals[:, COUNT, COUNT] + ((tried - prior) ** 2).sum(axis=1) / (2 * SPREAD**2)
        gradient = totals[:, :COUNT, COUNT] - (tried - prior) / SPREAD**2
        lower = totals[:, :COUNT, :COUNT]
        information = lower + np.tril(lower, -1).mT + np.eye(COUNT) / SPREAD**2
        newton = np.linalg.solve(information, gradient[..., None])[..., 0]
        newton /= np.maximum(1.0, np.abs(newton).max(axis=1, keepdims=True))

        better = loss < best_loss
        best[better], best_loss[better], step[better] = tried[better], loss[better], newton[better]
        size = np.where(better, np.minimum(1.0, 1.5 * size), size / 3)
        if (size * np.abs(step).max(axis=1)).max() < 0.01:
            break
    return best


def fit_tracing(training: Training, skills: Array) -> None:
    """Fill in the four numbers of each row of `skills`, whose last row holds the built-in ones."""
    order = np.argsort(training.pair_course, kind="stable")
    firsts = np.diff(training.pair_course[order], prepend=-1) > 0
    codes, scores = training.pair_skill[order], training.score[training.pair_answer[order]]
    built_in = logit(np.array([skills[name][-1] for name in NAMES]) / CEILINGS)
    logits = _optimise(built_in, 1, np.zeros_like(codes), firsts, scores, steps=8)
    if len(codes):
        logits = np.vstack([_optimise(logits[0], len(skills) - 1, codes, firsts, scores, steps=16), logits])
    for name, column in zip(NAMES, _numbers(logits).T, strict=True):
        skills[name] = column
