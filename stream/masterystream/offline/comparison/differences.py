"""What two engines did differently with the same answers."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.results import Want
from masterystream.offline.comparison.results import Comparison
from masterystream.offline.evaluation import verdicts
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.evaluation.following import VERDICTS, Followed, follow, numbered
from masterystream.offline.fitting.training import counted_answers
from masterystream.offline.pages.tables import frame_of
from masterystream.offline.pages.wording import counted


class Run(NamedTuple):
    label: str
    followed: Followed


def compare_engines(a: Engine, b: Engine, frame: pl.DataFrame) -> Comparison:
    """Run both, as they are, over a frame as `read_log` gives it. Each applies its own catalog and rules."""
    answers = numbered(counted_answers(frame, None))
    runs = [
        Run(
            f"{engine.model.name} ({engine.model.digest}), criterion {verdicts.usual_criterion(engine):g}",
            follow(engine, answers, Want.BELIEFS),
        )
        for engine in (a, b)
    ]
    return differences(answers, runs[0], runs[1], "Both were scored as they are.")


def differences(answers: pl.DataFrame, a: Run, b: Run, method: str) -> Comparison:
    both = ~np.isnan(a.followed.p_correct + b.followed.p_correct)
    if not both.any():
        raise MasteryError("No answer counts on both sides, so there is nothing to compare.")
    student, score = answers["student"].to_numpy()[both], answers["score"].to_numpy()[both]
    accuracies = [Accuracy(student, score, run.followed.p_correct[both]) for run in (a, b)]
    difference = frame_of([accuracies[1].minus(accuracies[0])]).row(0, named=True)

    pairs = [verdicts.pairs_of(run.followed.beliefs) for run in (a, b)]
    # Answers needed are compared only where both sides have the pair, which another tagging may not.
    compared = verdicts.reached_by_any(pairs)
    for side in pairs:
        compared = compared.join(side, verdicts.PAIR, how="semi")
    sides = [
        {"side": side, **accuracy.figures(), **verdicts.quality(own, compared)}
        for side, accuracy, own in zip("ab", accuracies, pairs, strict=True)
    ]
    joined = _side_by_side(*pairs)
    return Comparison(
        a=a.label,
        b=b.label,
        method=method,
        answers=len(score),
        students=len(np.unique(student)),
        better=_better(difference),
        difference=difference,
        skipped={},
        warnings=_unshared_skills(*pairs),
        sides=frame_of(sides),
        verdicts=pl.concat(
            joined.select(
                verdict=pl.lit(verdict), a=pl.sum(verdict), b=pl.sum(f"{verdict}_b"), **_counts(verdict)
            )
            for verdict in VERDICTS
        ),
        by_skill=_by_skill(joined),
        changes=_changes(joined, answers),
    )


def _better(difference: dict[str, Any]) -> str | None:
    low, high = difference["log_loss_difference_low"], difference["log_loss_difference_high"]
    return None if low is None or low <= 0 <= high else "a" if low > 0 else "b"


def _side_by_side(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """A pair that only one side has, has no verdict on the other."""
    columns = [*verdicts.PAIR, *VERDICTS]
    joined = a.select(columns).join(b.select(columns), verdicts.PAIR, how="full", suffix="_b", coalesce=True)
    return joined.with_columns(pl.col(pl.Boolean).fill_null(False), pl.col("skill").cast(pl.String))


def _changed(verdict: str) -> dict[str, pl.Expr]:
    a, b = pl.col(verdict), pl.col(f"{verdict}_b")
    return {"gained": b & ~a, "lost": a & ~b}


def _counts(verdict: str, prefix: str = "") -> dict[str, pl.Expr]:
    return {prefix + change: happened.sum() for change, happened in _changed(verdict).items()}


def _by_skill(joined: pl.DataFrame) -> pl.DataFrame:
    counts = {name: count for each in VERDICTS for name, count in _counts(each, f"{each}_").items()}
    return (
        joined.group_by("skill")
        .agg(students=pl.len(), **counts)
        .with_columns(changed=pl.sum_horizontal(list(counts)))
        .sort("changed", "skill", descending=[True, False])
    )


def _changes(joined: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    changes = pl.concat(
        joined.filter(happened).select("student", "skill", verdict=pl.lit(verdict), change=pl.lit(change))
        for verdict in VERDICTS
        for change, happened in _changed(verdict).items()
    )
    ids = answers.select("student", "student_id").unique()
    return ids.join(changes, "student").drop("student").sort("student_id", "skill", "verdict")


def _unshared_skills(a: pl.DataFrame, b: pl.DataFrame) -> list[str]:
    only = len(set(a["skill"].unique()) ^ set(b["skill"].unique()))
    warning = f"Only one side has {counted(only, 'skill')}, whose verdicts all count as gained or lost."
    return [warning] if only else []
