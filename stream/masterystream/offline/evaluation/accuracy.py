"""How close the predictions come to the scores."""

import numpy as np
import polars as pl

from masterystream.core.jit import Array
from masterystream.core.policy.mastery import RIGHT_ABOVE
from masterystream.offline.evaluation.intervals import Jackknife

BINS = 10
FEWEST_ANSWERS = 10  # for a student's mean error to say much
_STEPS = 1_000_000  # predictions have six places, so counting them ranks them


class Accuracy:
    def __init__(self, student: Array, score: Array, p_correct: Array) -> None:
        self._jackknife, self._score, self._p = Jackknife(student), score, p_correct
        self._step = np.rint(p_correct * _STEPS).astype(np.int32)
        bins = (self._share_below(self._step) * BINS).astype(np.int8)  # equal predictions share a bin
        self._by_bin = [self._jackknife.sums(values, bins, BINS) for values in (None, p_correct, score)]

    def figures(self) -> dict[str, float]:
        jackknife, score, p = self._jackknife, self._score, self._p
        squares = jackknife.sums((score - p) ** 2)
        return {
            **self._auc(),
            **jackknife.estimate(
                "rmse", lambda total, count: np.sqrt(total / count), squares, jackknife.sums()
            ),
            **jackknife.mean("log_loss", -score * np.log(p) - (1 - score) * np.log1p(-p), most=np.inf),
            **jackknife.estimate("calibration_error", _calibration_error, *self._by_bin),
        }

    def calibration(self) -> list[dict[str, float]]:
        """A row for each tenth of the answers, from the lowest predictions up."""
        return [
            {
                "answers": int(count.sum()),
                "predicted": predicted.sum() / count.sum(),
                **Jackknife.estimate("observed", np.divide, observed, count),
            }
            for count, predicted, observed in zip(
                *(np.hsplit(sums, BINS) for sums in self._by_bin), strict=True
            )
            if count.any()
        ]

    def _share_below(self, others: Array) -> Array:
        """For each answer, the share of `others` that are below its prediction; a tie counts half."""
        counts = np.bincount(others, minlength=_STEPS + 1)
        return ((counts.cumsum() - counts / 2) / max(len(others), 1))[self._step]

    def _auc(self) -> dict[str, float]:
        """Its interval comes from each answer's placement among the other class (DeLong et al., 1988)."""
        right = self._score > RIGHT_ABOVE
        placement = np.where(
            right, self._share_below(self._step[~right]), 1 - self._share_below(self._step[right])
        )
        totals, counts = self._jackknife.sums(placement, right, 2), self._jackknife.sums(None, right, 2)
        whole = placement[right].mean() if right.any() else np.nan  # each class's mean placement is the AUC
        return Jackknife.estimate("auc", lambda total, count: (total / count).sum(-1) - whole, totals, counts)


def _calibration_error(count: Array, predicted: Array, observed: Array) -> Array:
    return np.abs(observed - predicted).sum(-1) / count.sum(-1)


def signed_errors(answers: pl.DataFrame, uncorrected: Array, corrected: Array) -> pl.DataFrame:
    """Each student's mean of score minus prediction, and the standard error that luck alone would give it."""
    predictions = {"uncorrected": uncorrected, "corrected": corrected}
    return (
        answers.select("student", "student_id", "score", **predictions)
        .group_by("student", maintain_order=True)
        .agg(
            pl.col("student_id").first(),
            pl.len().alias("answers"),
            *((pl.col("score") - pl.col(name)).mean().alias(name) for name in predictions),
            *(
                ((pl.col(name) * (1 - pl.col(name))).sum().sqrt() / pl.len()).alias(f"{name}_by_luck")
                for name in predictions
            ),
        )
        .drop("student")
        .with_columns(pl.col(pl.Float64).round(6))
    )


def signed_error_summary(students: pl.DataFrame) -> pl.DataFrame:
    """Of a model with no systematic error, about one student in twenty is beyond luck."""
    judged = students.filter(pl.col("answers") >= FEWEST_ANSWERS)
    return pl.concat(
        judged.select(
            predictions=pl.lit(name),
            students=pl.len(),
            mean_absolute=pl.col(name).abs().mean(),
            underrated=(pl.col(name) > 1.96 * pl.col(f"{name}_by_luck")).mean(),
            overrated=(pl.col(name) < -1.96 * pl.col(f"{name}_by_luck")).mean(),
        )
        for name in ("uncorrected", "corrected")
    )
