"""How simulated students really learn. Nothing here is shared with the models that are judged on them.

Each class holds a group of students. `cell` is a pair of index arrays, (student, skill), and `now` is
in seconds.
"""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from masterystream.core.jit import Array

Cell: TypeAlias = tuple[Array, Array]


class Learners(Protocol):
    def logit(self, cell: Cell, now: Array) -> Array:
        """The true log odds of a right answer to an item of difficulty zero."""

    def practise(self, cell: Cell, right: Array, now: Array) -> None: ...


class CurveLearners:
    """logit p = start + rate ln(1 + n), where the practice n halves with every half-life of rest."""

    def __init__(self, start: Array, rate: Array, half_life: Array | float = np.inf) -> None:
        self.start, self.rate = start, rate
        self.half_life = np.broadcast_to(half_life, len(start))
        self.practice, self.last_seen = np.zeros(start.shape), np.zeros(start.shape)

    def _retained(self, cell: Cell, now: Array) -> Array:
        return self.practice[cell] * np.exp2((self.last_seen[cell] - now) / self.half_life[cell[0]])

    def logit(self, cell: Cell, now: Array) -> Array:
        return self.start[cell] + self.rate[cell[0]] * np.log1p(self._retained(cell, now))

    def practise(self, cell: Cell, right: Array, now: Array) -> None:
        self.practice[cell] = self._retained(cell, now) + 1
        self.last_seen[cell] = now


class PerformanceLearners:
    """logit p = start + s ln(1 + successes) + f ln(1 + failures), with a row (s, f) for each student."""

    def __init__(self, start: Array, slopes: Array) -> None:
        self.start, self.slopes = start, slopes
        self.successes, self.failures = np.zeros(start.shape), np.zeros(start.shape)

    def logit(self, cell: Cell, now: Array) -> Array:
        from_successes = self.slopes[cell[0], 0] * np.log1p(self.successes[cell])
        return self.start[cell] + from_successes + self.slopes[cell[0], 1] * np.log1p(self.failures[cell])

    def practise(self, cell: Cell, right: Array, now: Array) -> None:
        self.successes[cell] += right
        self.failures[cell] += ~right


class JumpLearners:
    """They guess until one answer teaches them the skill, and then only slip, as BKT supposes."""

    KNOWN, LEARN, GUESS, SLIP = 0.2, 0.15, 0.2, 0.05

    def __init__(self, random: Generator, shape: tuple[int, int]) -> None:
        self.answers_to_go = random.geometric(self.LEARN, shape) * (random.random(shape) >= self.KNOWN)

    def logit(self, cell: Cell, now: Array) -> Array:
        return logit(np.where(self.answers_to_go[cell] > 0, self.GUESS, 1 - self.SLIP))

    def practise(self, cell: Cell, right: Array, now: Array) -> None:
        self.answers_to_go[cell] -= 1
