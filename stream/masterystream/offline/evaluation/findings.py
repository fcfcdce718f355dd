"""What an evaluation finds."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from masterystream.offline.pages.tables import plain


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A figure that cannot be known is None. Columns that end in `_low` and `_high` bound a 95% interval."""

    model: str
    digest: str | None  # None if each fold had a fit of its own
    population_model: str  # what "uncorrected" means in the signed errors
    best_model: str  # by log loss; the differences in `models` are from this one
    method: str
    criterion: float
    answers: int  # these two count what was scored
    students: int
    skipped: dict[str, int]  # rows of the log, by cause
    share_fitted_on: float | None  # of the scored answers, that the model had learned from
    warnings: list[str]
    by: str | None  # the column of `by_group`
    models: pl.DataFrame
    calibration: pl.DataFrame
    p_skill: pl.DataFrame
    signed_error: pl.DataFrame
    mastery: pl.DataFrame
    by_skill: pl.DataFrame
    by_group: pl.DataFrame
    by_student: pl.DataFrame

    @property
    def figures(self) -> dict[str, Any]:
        """The evaluated model's row of `models`."""
        return self.models.row(by_predicate=pl.col("model") == self.model, named=True)

    @property
    def auc(self) -> float | None:
        return self.figures["auc"]

    @property
    def rmse(self) -> float:
        return self.figures["rmse"]

    @property
    def log_loss(self) -> float:
        return self.figures["log_loss"]

    @property
    def calibration_error(self) -> float:
        return self.figures["calibration_error"]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        return self.figures | plain(vars(self))
