"""What a review finds."""

from dataclasses import dataclass

import polars as pl

SKILL_COLUMNS = pl.Schema(
    {
        "skill": pl.String(),
        **dict.fromkeys(["students", "answers", "answers_alone", "items"], pl.Int64()),
        **dict.fromkeys(["start", "slope", "slope_low", "slope_high"], pl.Float64()),
        "practice_needed": pl.Int64(),
        **dict.fromkeys(
            ["share_mastered", "share_stuck", "share_stuck_low", "share_stuck_high"], pl.Float64()
        ),
        "flags": pl.List(pl.String()),
    }
)
CURVE_COLUMNS = pl.Schema(
    {
        "skill": pl.String(),
        "answer": pl.Float64(),  # the student's first on the skill is 1; later ones are pooled
        **dict.fromkeys(["students", "answers"], pl.Int64()),
        **dict.fromkeys(["observed", "fitted"], pl.Float64()),
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A figure that cannot be known is None. Columns that end in `_low` and `_high` bound a 95% interval."""

    answers: int
    students: int
    model: str  # these three say whose verdicts `share_mastered` and `share_stuck` are
    digest: str
    fitted: bool
    criterion: float
    skipped: dict[str, int]  # rows of the log, by cause
    warnings: list[str]
    items: pl.DataFrame  # the worst first, as in `skills`
    skills: pl.DataFrame
    curves: pl.DataFrame
