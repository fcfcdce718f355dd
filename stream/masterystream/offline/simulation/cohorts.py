"""The kinds of cohort: who the students are, and in what order they meet the skills."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from masterystream.core.jit import Array
from masterystream.offline.simulation.course import Course
from masterystream.offline.simulation.learners import (
    CurveLearners,
    JumpLearners,
    Learners,
    PerformanceLearners,
)

DAY = 86_400
STUDY_TRIALS = 100
WARM_UP_TRIALS = 30
ANSWERS_A_STINT = 12
SHARE_OF_REVIEWS = 0.3


class CutNormal(NamedTuple):
    """A normal distribution with nothing outside [low, high]."""

    mean: float
    sd: float
    low: float = -np.inf
    high: float = np.inf

    def quantile(self, share: Array) -> Array:
        below, within = ndtr((self.low - self.mean) / self.sd), ndtr((self.high - self.mean) / self.sd)
        return self.mean + self.sd * ndtri(below + share * (within - below))

    def draw(self, random: Generator, *shape: int) -> Array:
        return self.quantile(random.random(shape))


RATES_START, RATES_RATE = CutNormal(-3, 2, -4, -2), CutNormal(1.5, 1, 1, 3)
PAPER_START, PAPER_SLOPE, PAPER_CORRELATION = CutNormal(-1, 1), CutNormal(0.81, 1, 0, 4), 0.81
PAPER_COVARIANCE = PAPER_SLOPE.sd**2 * np.array([[1, PAPER_CORRELATION], [PAPER_CORRELATION, 1]])


def _classroom(random: Generator, count: int, course: Course) -> Learners:
    ability, level = random.normal(0, 0.75, (count, 1)), random.normal(0, 0.6, (count, course.skill_count))
    rate, half_life = random.lognormal(np.log(0.6), 0.4, count), random.lognormal(np.log(30), 0.5, count)
    return CurveLearners(course.skill_easiness + ability + level, rate, half_life * DAY)


def _rates(random: Generator, count: int, course: Course) -> Learners:
    return CurveLearners(RATES_START.draw(random, count, course.skill_count), RATES_RATE.draw(random, count))


def _paper(random: Generator, count: int, course: Course) -> Learners:
    slopes = np.empty((0, 2))
    while len(slopes) < count:
        drawn = random.multivariate_normal([PAPER_SLOPE.mean] * 2, PAPER_COVARIANCE, count, method="cholesky")
        inside = ((drawn >= PAPER_SLOPE.low) & (drawn <= PAPER_SLOPE.high)).all(axis=1)
        slopes = np.concatenate([slopes, drawn[inside]])
    return PerformanceLearners(PAPER_START.draw(random, count, course.skill_count), slopes[:count])


def _jumps(random: Generator, count: int, course: Course) -> Learners:
    return JumpLearners(random, (count, course.skill_count))


def _forgetting(random: Generator, count: int, course: Course) -> Learners:
    start, rate = random.normal(-1.5, 0.5, (count, course.skill_count)), RATES_RATE.draw(random, count)
    return CurveLearners(start, rate, random.lognormal(np.log(7), 0.5, count) * DAY)


def _in_stints(random: Generator, shape: tuple[int, int], skills: int) -> Array:
    """Through the course in order and round again, in stints of which some review an earlier skill."""
    begins = random.random(shape) < 1 / ANSWERS_A_STINT
    begins[0] = False
    reviews = begins & (random.random(shape) < SHARE_OF_REVIEWS)
    furthest = np.cumsum(begins & ~reviews, axis=0)
    chosen = np.where(reviews, random.integers(furthest + 1), furthest) % skills
    stint_start = np.maximum.accumulate(begins * np.arange(shape[0])[:, None], axis=0)
    return np.take_along_axis(chosen, stint_start, axis=0)


def _in_blocks(random: Generator, shape: tuple[int, int], skills: int) -> Array:
    """An equal block of answers on each skill."""
    return np.broadcast_to(np.arange(shape[0])[:, None] * skills // shape[0], shape)


def _last_at_length(random: Generator, shape: tuple[int, int], skills: int) -> Array:
    """A short block on each skill but the last, which gets the rest."""
    return np.broadcast_to(np.minimum(np.arange(shape[0])[:, None] // WARM_UP_TRIALS, skills - 1), shape)


@dataclass(frozen=True)
class Cohort:
    draw: Callable[[Generator, int, Course], Learners]
    schedule: Callable[[Generator, tuple[int, int], int], Array]  # the skill of each (turn, student)
    skills: int
    answers: int
    varied_course: bool = False
    takes_breaks: bool = False


COHORTS = {
    "classroom": Cohort(_classroom, _in_stints, 10, 100, varied_course=True, takes_breaks=True),
    "rates": Cohort(_rates, _in_blocks, 1, STUDY_TRIALS),
    "paper": Cohort(_paper, _in_blocks, 1, STUDY_TRIALS),
    "pooled": Cohort(_rates, _last_at_length, 10, 9 * WARM_UP_TRIALS + STUDY_TRIALS),
    "jumps": Cohort(_jumps, _in_blocks, 5, 100),
    "forgetting": Cohort(_forgetting, _in_stints, 5, 200, takes_breaks=True),
}
