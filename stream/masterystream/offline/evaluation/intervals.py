"""95% intervals by student. One student's answers are alike, so they are left out or kept together."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from masterystream.core.jit import Array

FEWEST_STUDENTS = 5
Z = 1.96
_MOST_GROUPS = 1_000
_NO_SPREAD = 1e-12


def wilson(share: Array | float, count: Array | float, z: float = Z) -> tuple[Array, Array]:
    """Wilson's interval for a share of `count` trials. It has a width even when all of them agree."""
    pull = z**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip([share + pull / 2 - reach, share + pull / 2 + reach] / (1 + np.array(pull)), 0, 1)
    return np.minimum(low, share), np.maximum(high, share)


def _bounded(name: str, value: float, low: Array | float, high: Array | float) -> dict[str, float]:
    return {name: value, f"{name}_low": float(low), f"{name}_high": float(high)}


def _spread(figure: Callable[..., Array], *sums: Array) -> tuple[float, float, int]:
    """The figure, its variance, and how many groups it rests on."""
    present = np.hstack(sums).any(axis=1)
    count, variance = int(present.sum()), np.nan
    with np.errstate(invalid="ignore", divide="ignore"):
        value = figure(*(each.sum(axis=0) for each in sums)).item()
        if count >= FEWEST_STUDENTS:
            variance = (count - 1) * figure(*(each.sum(axis=0) - each[present] for each in sums)).var()
    return value, variance, count


class Jackknife:
    """Recomputes a figure without each student in turn; in a large log, without each group of students.

    Each figure comes with the ends of its interval, and each of the three is NaN where it cannot be known.
    """

    def __init__(self, students: Array) -> None:
        self._groups = students % _MOST_GROUPS

    def sums(self, values: Array | None = None, kinds: Array | int = 0, width: int = 1) -> Array:
        """A row for each group, with the sum of the values of each kind. Without values, a count."""
        return np.bincount(self._groups * width + kinds, values, _MOST_GROUPS * width).reshape(-1, width)

    @staticmethod
    def estimate(
        name: str, figure: Callable[..., Array], *sums: Array, least: float = 0.0, most: float = 1.0
    ) -> dict[str, float]:
        """The figure of the totals of `sums`. Students who all agree say nothing of its spread."""
        value, variance, count = _spread(figure, *sums)
        reach = stdtrit(count - 1, 0.975) * np.sqrt(variance) if variance > _NO_SPREAD**2 else np.nan
        return _bounded(name, value, *np.clip([value - reach, value + reach], least, most))

    @staticmethod
    def ratio(name: str, part: Array, whole: Array) -> dict[str, float]:
        """A share: Wilson's interval, on as many trials as the spread between students shows it is worth.

        See Korn and Graubard (1998). With no spread to go by, each student counts as one trial.
        """
        value, variance, count = _spread(np.divide, part, whole)
        if np.isnan(variance):
            return _bounded(name, value, np.nan, np.nan)
        worth = min(value * (1 - value) / variance, whole.sum()) if variance > _NO_SPREAD**2 else count
        return _bounded(name, value, *wilson(value, worth, stdtrit(count - 1, 0.975)))

    def share(self, name: str, values: Array) -> dict[str, float]:
        """The mean of values between 0 and 1."""
        return self.ratio(name, self.sums(values), self.sums())

    def mean(self, name: str, values: Array, least: float = -np.inf) -> dict[str, float]:
        return self.estimate(name, np.divide, self.sums(values), self.sums(), least=least, most=np.inf)
