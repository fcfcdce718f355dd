"""How close the predictions come to the scores."""

from functools import cached_property

import numpy as np

from masterystream.core.jit import Array
from masterystream.core.policy.mastery import RIGHT_ABOVE
from masterystream.offline.evaluation.intervals import Jackknife

BINS = 10
_STEPS = 1_000_000  # predictions have six places, so counting them ranks them


class Accuracy:
    def __init__(self, student: Array, score: Array, p_correct: Array) -> None:
        jackknife = self._jackknife = Jackknife(student)
        p = np.clip(p_correct, 1 / _STEPS, 1 - 1 / _STEPS)
        step, right = np.rint(p * _STEPS).astype(np.int32), score > RIGHT_ABOVE
        bins = (_share_below(step, step) * BINS).astype(np.int8)  # equal predictions share a bin
        # Only sums by student are kept, so that many models' accuracies can be held side by side.
        self._by_bin = [jackknife.sums(values, bins, BINS) for values in (None, p, score)]
        self._squares = jackknife.sums((score - p) ** 2)
        self._losses = jackknife.sums(-score * np.log(p) - (1 - score) * np.log1p(-p))
        # AUC's interval comes from each answer's placement among the other class (DeLong et al., 1988).
        placement = np.where(right, _share_below(step[~right], step), 1 - _share_below(step[right], step))
        self._placements, self._classes = jackknife.sums(placement, right, 2), jackknife.sums(None, right, 2)

    @cached_property
    def _counts(self) -> Array:
        return self._classes.sum(axis=1, keepdims=True)

    def figures(self) -> dict[str, float]:
        estimate, counts = Jackknife.estimate, self._counts
        return {
            **self._auc("auc", self._placements, least=0),
            **estimate("rmse", lambda total, count: np.sqrt(total / count), self._squares, counts),
            **estimate("log_loss", np.divide, self._losses, counts, most=np.inf),
            **estimate("calibration_error", _calibration_error, *self._by_bin),
        }

    def minus(self, other: "Accuracy") -> dict[str, float]:
        """These figures less another model's on the same answers.

        A hard student is hard for both, so a paired difference is known far better than either figure.
        """
        losses = self._losses - other._losses
        return {
            **Jackknife.estimate(
                "log_loss_difference", np.divide, losses, self._counts, least=-np.inf, most=np.inf
            ),
            **self._auc("auc_difference", self._placements - other._placements, least=-1),
        }

    def gap(self) -> dict[str, float]:
        """The mean score less the mean prediction. Above zero, these students are underrated."""
        count, predicted, observed = (sums.sum(axis=1, keepdims=True) for sums in self._by_bin)
        return {
            "observed": observed.sum() / count.sum(),
            "predicted": predicted.sum() / count.sum(),
            **Jackknife.estimate("gap", np.divide, observed - predicted, count, least=-1),
        }

    def calibration(self) -> list[dict[str, float]]:
        """A row for each tenth of the answers, from the lowest predictions up."""
        return [
            {
                "answers": int(count.sum()),
                "predicted": predicted.sum() / count.sum(),
                **Jackknife.ratio("observed", observed, count),
            }
            for count, predicted, observed in zip(
                *(np.hsplit(sums, BINS) for sums in self._by_bin), strict=True
            )
            if count.any()
        ]

    def _auc(self, name: str, placements: Array, least: float) -> dict[str, float]:
        """Each class's mean placement is the AUC, and a student moves the AUC by what they move both."""
        with np.errstate(invalid="ignore"):
            whole = placements[:, 1].sum() / self._classes[:, 1].sum()
        return Jackknife.estimate(
            name, lambda total, count: (total / count).sum(-1) - whole, placements, self._classes, least=least
        )


def _share_below(others: Array, steps: Array) -> Array:
    """For each of `steps`, the share of `others` that are below it; a tie counts half."""
    counts = np.bincount(others, minlength=_STEPS + 1)
    return ((counts.cumsum() - counts / 2) / max(len(others), 1))[steps]


def _calibration_error(count: Array, predicted: Array, observed: Array) -> Array:
    return np.abs(observed - predicted).sum(-1) / count.sum(-1)
