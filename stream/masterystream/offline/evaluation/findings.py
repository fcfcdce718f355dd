"""What an evaluation finds."""

from dataclasses import dataclass
from typing import Any

import polars as pl


def table_of(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows).fill_nan(None)


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A figure that cannot be known is None. Columns that end in `_low` and `_high` bound a 95% interval."""

    model: str
    digest: str
    population_model: str  # what "uncorrected" means in the signed errors
    method: str
    criterion: float
    answers: int  # these two count what was scored
    students: int
    models: pl.DataFrame
    calibration: pl.DataFrame
    signed_error: pl.DataFrame
    mastery: pl.DataFrame
    by_skill: pl.DataFrame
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
        return self.figures | {
            name: part.to_dicts() if isinstance(part, pl.DataFrame) else part
            for name, part in vars(self).items()
        }
