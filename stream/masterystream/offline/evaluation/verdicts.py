"""What the engine decided about each pair of a student and a skill, and how the student did next."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.policy.mastery import RIGHT_ABOVE
from masterystream.offline.evaluation.following import VERDICTS
from masterystream.offline.evaluation.intervals import Jackknife

CRITERIA = (0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
PAIR = ["student", "skill"]

_RIGHT = pl.col("score") > RIGHT_ABOVE
THREE_IN_A_ROW = _RIGHT & _RIGHT.shift(1) & _RIGHT.shift(2) & (pl.col("number") >= 3)


def usual_criterion(engine: Engine) -> float:
    return engine.rules.criterion or engine.model.default_criterion


def own_criteria(engine: Engine) -> dict[str, float]:
    """The skills that have a criterion of their own."""
    return {**(engine.catalog.criteria if engine.catalog else {}), **engine.rules.criteria}


def at_criterion(engine: Engine, criterion: float) -> Engine:
    """The same engine with this criterion for every skill."""
    rules = replace(
        engine.rules, criterion=criterion, criteria=dict.fromkeys(own_criteria(engine), criterion)
    )
    return Engine(engine.model, engine.catalog, rules)


def pairs_of(beliefs: pl.DataFrame, mastered: pl.Expr | None = None) -> pl.DataFrame:
    """A row for each pair: its `first_answer`, its count of `answers`, and each verdict after the last.

    `reached_at` counts its answers up to its first mastery, and `next_score` is of the answer after that.
    Mastery is the engine's own verdict, unless another rule is given.
    """
    if beliefs.is_empty():
        begins = np.zeros(0, bool)
    else:
        changes = [pl.col(name).ne_missing(pl.col(name).shift(1)) for name in PAIR]
        begins = beliefs.select(pl.any_horizontal(changes)).to_series().to_numpy()
    first, pair = np.flatnonzero(begins), np.cumsum(begins) - 1
    count = np.diff(first, append=len(pair))
    rows = beliefs.with_columns(number=np.arange(len(pair)) - first[pair] + 1)

    met = np.flatnonzero(
        rows.select("mastered" if mastered is None else mastered).to_series().fill_null(False)
    )
    met = met[np.diff(pair[met], prepend=-1) > 0]
    reached_at, next_score = np.full((2, len(first)), np.nan)
    reached_at[pair[met]] = met - first[pair[met]] + 1
    went_on = met[reached_at[pair[met]] < count[pair[met]]]
    next_score[pair[went_on]] = rows["score"].to_numpy()[went_on + 1]
    return rows.select(*PAIR, *VERDICTS)[first + count - 1].with_columns(
        first_answer=rows["answer"].gather(first),
        answers=count,
        reached_at=pl.Series(reached_at, nan_to_null=True),
        next_score=pl.Series(next_score, nan_to_null=True),
    )


def reached_by_any(rules: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(pairs.drop_nulls("reached_at").select(PAIR) for pairs in rules).unique()


def answers_needed(pairs: pl.DataFrame, compared: pl.DataFrame) -> pl.DataFrame:
    """The `compared` pairs, each with the fewest answers that it can have `needed`.

    One that had not reached mastery when the log ended needs at least one more. Left out, such pairs
    would make a stricter rule seem quicker, since only the quick would be counted.
    """
    needed = pl.col("reached_at").fill_null(pl.col("answers") + 1)
    return pairs.join(compared, PAIR, how="semi", maintain_order="left").with_columns(needed=needed)


def share(name: str, pairs: pl.DataFrame, value: pl.Expr) -> dict[str, float]:
    """The mean of a value between 0 and 1 over the pairs that have one, with its interval."""
    known = pairs.select("student", value.cast(pl.Float64).alias("value")).drop_nulls()
    return Jackknife(known["student"].to_numpy()).share(name, known["value"].to_numpy())


def quality(pairs: pl.DataFrame, compared: pl.DataFrame) -> dict[str, Any]:
    timed = answers_needed(pairs, compared)
    return {
        "pairs": pairs.height,
        **share("share_reached", pairs, pl.col("reached_at").is_not_null()),
        **Jackknife(timed["student"].to_numpy()).mean("answers_needed", timed["needed"].to_numpy(), least=1),
        "next_answers": pairs["next_score"].count(),
        **share("accuracy_afterwards", pairs, pl.col("next_score")),
    }
