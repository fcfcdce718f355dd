"""Whether the predictions err in one direction for some students."""

import polars as pl
from scipy.special import ndtri, rel_entr

from masterystream.core.jit import Array
from masterystream.offline.evaluation.intervals import Z

FEWEST_ANSWERS = 10  # for a student's mean error to say much
CHANCE_OF_NAMING_ANYONE = 0.05  # among students who are all judged rightly


def signed_errors(answers: pl.DataFrame, uncorrected: Array, corrected: Array) -> pl.DataFrame:
    """Each student's mean of score minus prediction, and the standard error that luck alone would give it."""
    predictions = {"uncorrected": uncorrected, "corrected": corrected}
    students = (
        answers.select("student", "student_id", "score", **predictions)
        .group_by("student", maintain_order=True)
        .agg(
            pl.col("student_id").first(),
            pl.len().alias("answers"),
            pl.col("score").mean().alias("mean_score"),
            *((pl.col("score") - pl.col(name)).mean().alias(name) for name in predictions),
            *(
                ((pl.col(name) * (1 - pl.col(name))).sum().sqrt() / pl.len()).alias(f"{name}_by_luck")
                for name in predictions
            ),
        )
        .drop("student")
        .with_columns(pl.col(pl.Float64).round(6))
    )
    return students.with_columns(
        **{f"{name}_misjudged": _beyond_luck(students, name) for name in predictions}
    )


def _beyond_luck(students: pl.DataFrame, name: str) -> Array:
    """A likelihood ratio test, which holds for predictions near 0 or 1, with Bonferroni's correction."""
    answers, score, error = students.select("answers", "mean_score", name).to_numpy().T
    predicted, judged = (score - error).clip(1e-6, 1 - 1e-6), answers >= FEWEST_ANSWERS
    deviance = 2 * answers * (rel_entr(score, predicted) + rel_entr(1 - score, 1 - predicted))
    return judged & (deviance > ndtri(CHANCE_OF_NAMING_ANYONE / 2 / max(judged.sum(), 1)) ** 2)


def signed_error_summary(students: pl.DataFrame) -> pl.DataFrame:
    """Of a model with no systematic error, about one student in twenty is 1.96 standard errors out."""
    judged = students.filter(pl.col("answers") >= FEWEST_ANSWERS)
    return pl.concat(
        judged.select(
            predictions=pl.lit(name),
            students=pl.len(),
            mean_absolute=pl.col(name).abs().mean(),
            underrated=(pl.col(name) > Z * pl.col(f"{name}_by_luck")).mean(),
            overrated=(pl.col(name) < -Z * pl.col(f"{name}_by_luck")).mean(),
            misjudged=pl.col(f"{name}_misjudged").sum(),
        )
        for name in ("uncorrected", "corrected")
    )
