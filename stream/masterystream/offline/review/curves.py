"""Each skill's learning curve: what practice does for the same students on the same items."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from masterystream.core.jit import Array
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS, Z
from masterystream.offline.review.effects import Effects, Observations, mean_by

LONGEST_PRACTICE = 100  # a curve is not trusted to say what would take more answers than this
_POINTS_FROM = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30, 40, 55, 75, 100, 150, 250, 500])


def learning_curves(rows: Observations, criteria: Array) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each skill code, and the points of the curves. No two skills share an item code."""
    skill, effects = rows.skill, Effects(rows)
    slope, error = effects["slope"], effects.slope_errors()
    went_on = np.bincount(effects.pair_skill, np.bincount(effects.pair) > 1)
    measured = went_on >= FEWEST_STUDENTS

    # The curve is of the mean score, which the spread of students and items draws towards a half.
    easiness = effects["easiness"][rows.item]
    ability = mean_by(effects.pair_skill, effects["ability"][effects.pair_student])
    start = effects["start"] - slope * effects.usual_practice + ability + mean_by(skill, easiness)
    spread = mean_by(skill, easiness**2) - mean_by(skill, easiness) ** 2
    flattening = np.sqrt(1 + np.pi / 8 * (spread + effects.variances["ability"] + effects.variances["level"]))

    to_gain = np.maximum(0, logit(criteria) * flattening - start)
    rises = slope > Z * error
    needed = np.ceil(np.expm1(np.minimum(to_gain / np.where(rises, slope, 1), 10)))
    reached = (rises | (to_gain == 0)) & (needed <= LONGEST_PRACTICE)
    figures = {
        "start": expit(start / flattening),
        "slope": slope,
        "slope_low": slope - Z * error,
        "slope_high": slope + Z * error,
        "practice_needed": np.where(reached, needed, np.nan),
    }
    skills = pl.DataFrame({key: np.where(measured, each, np.nan) for key, each in figures.items()})

    number = np.rint(np.exp(rows.practice))
    points = (
        pl.DataFrame({"code": skill, "student": rows.student, "number": number, "score": rows.score})
        .filter(measured[skill])
        .group_by("code", span=pl.lit(pl.Series(_POINTS_FROM * 1.0)).search_sorted(pl.col("number"), "right"))
        .agg(
            answer=pl.col("number").mean(),
            students=pl.col("student").n_unique(),
            answers=pl.len(),
            observed=pl.col("score").mean(),
        )
        .filter(pl.col("students") >= FEWEST_STUDENTS)
        .sort("code", "span")
        .drop("span")
    )
    code = points["code"].to_numpy()
    fitted = expit((start[code] + slope[code] * np.log(points["answer"].to_numpy())) / flattening[code])
    return skills.fill_nan(None).cast({"practice_needed": pl.Int64}), points.with_columns(fitted=fitted)
