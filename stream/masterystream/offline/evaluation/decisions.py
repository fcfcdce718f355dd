"""How often a rule declares mastery, how soon, and how the student does next."""

from typing import Any

import numpy as np
import polars as pl

from masterystream.core.policy.mastery import RIGHT_ABOVE
from masterystream.offline.evaluation.intervals import Jackknife

CRITERIA = (0.7, 0.75, 0.8, 0.85, 0.9, 0.95)

_RIGHT = pl.col("score") > RIGHT_ABOVE
THREE_IN_A_ROW = _RIGHT & _RIGHT.shift(1) & _RIGHT.shift(2) & (pl.col("attempts") >= 3)


def meets(criterion: float | pl.Expr) -> pl.Expr:
    """The engine's own rule, had this been its criterion."""
    return pl.col("steady") & (pl.col("mastery") >= criterion)


IN_USE = meets(pl.col("criterion"))


class Decisions:
    """A pair is one student and one skill. `beliefs` holds each pair's answers together, in order."""

    def __init__(self, beliefs: pl.DataFrame) -> None:
        begins = pl.col("attempts") == 1
        self._beliefs = beliefs.with_columns(
            pair=begins.cum_sum(), next_score=pl.when(~begins).then("score").shift(-1)
        )
        self._pairs = self._beliefs.filter(begins).select("student", "skill")

    def _first(self, rule: pl.Expr) -> pl.DataFrame:
        met = self._beliefs.lazy().filter(rule).select("pair", "student", "skill", "attempts", "next_score")
        return met.filter(pl.col("pair").ne_missing(pl.col("pair").shift(1))).collect()

    def quality(self, rule: pl.Expr) -> dict[str, Any]:
        reached = self._first(rule)
        tested = reached.drop_nulls("next_score")
        of_pairs, of_reached, of_tested = (
            Jackknife(rows["student"].to_numpy()) for rows in (self._pairs, reached, tested)
        )
        return {
            "pairs": self._pairs.height,
            **Jackknife.estimate("share_reached", np.divide, of_reached.sums(), of_pairs.sums()),
            **of_reached.mean("answers_needed", reached["attempts"].to_numpy(), most=np.inf),
            "next_answers": tested.height,
            **of_tested.mean("accuracy_afterwards", tested["next_score"].to_numpy()),
        }

    def by_skill(self) -> pl.DataFrame:
        """The most practised first, under the criteria in use."""
        practice = self._beliefs.group_by("skill").agg(
            students=(pl.col("attempts") == 1).sum(),
            answers=pl.len(),
            observed=pl.col("score").mean(),
            predicted=pl.col("p_correct").mean(),
        )
        mastery = (
            self._first(IN_USE)
            .group_by("skill")
            .agg(
                share_reached=pl.len(),
                answers_needed=pl.col("attempts").mean(),
                accuracy_afterwards=pl.col("next_score").mean(),
            )
        )
        return (
            practice.join(mastery, "skill", how="left")
            .with_columns(
                pl.col("skill").cast(pl.String), pl.col("share_reached").fill_null(0) / pl.col("students")
            )
            .with_columns(pl.col(pl.Float64).round(6))  # threads add up a group in no fixed order
            .sort("answers", "skill", descending=[True, False])
        )
