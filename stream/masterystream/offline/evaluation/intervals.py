"""95% intervals by student. One student's answers are alike, so they are left out or kept together."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from masterystream.core.jit import Array

FEWEST_STUDENTS = 5
_MOST_GROUPS = 1_000


class Jackknife:
    """Recomputes a figure without each student in turn; in a large log, without each group of students."""

    def __init__(self, students: Array) -> None:
        self._groups = students % _MOST_GROUPS

    def sums(self, values: Array | None = None, kinds: Array | int = 0, width: int = 1) -> Array:
        """A row for each group, with the sum of the values of each kind. Without values, a count."""
        return np.bincount(self._groups * width + kinds, values, _MOST_GROUPS * width).reshape(-1, width)

    @staticmethod
    def estimate(
        name: str, figure: Callable[..., Array], *sums: Array, least: float = 0.0, most: float = 1.0
    ) -> dict[str, float]:
        """The figure of the totals of `sums`, and its interval. Each is NaN where it cannot be known."""
        present = np.hstack(sums).any(axis=1)
        count, reach = int(present.sum()), np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            value = figure(*(each.sum(axis=0) for each in sums)).item()
            if count >= FEWEST_STUDENTS:
                without_one = figure(*(each.sum(axis=0) - each[present] for each in sums))
                reach = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * without_one.var())
        low, high = np.clip([value - reach, value + reach], least, most).tolist()
        return {name: value, f"{name}_low": low, f"{name}_high": high}

    def mean(self, name: str, values: Array, most: float = 1.0) -> dict[str, float]:
        return self.estimate(name, np.divide, self.sums(values), self.sums(), most=most)
