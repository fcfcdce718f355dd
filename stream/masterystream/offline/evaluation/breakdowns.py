"""An evaluation's figures for each skill, and for each group of a column."""

from typing import Any

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.offline.evaluation import verdicts, yardstick
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.pages.tables import frame_of
from masterystream.offline.reading import Log

MOST_GROUPS = 200


def with_groups(log: Log, column: str | None) -> pl.DataFrame:
    """The log's frame, with the kept column as `group`."""
    if not column:
        return log.frame
    groups = log.kept[column]
    if groups.n_unique() > MOST_GROUPS:
        raise MasteryError(
            f"The column {column!r} has {groups.n_unique():,} different values, and at most {MOST_GROUPS} "
            "groups can be compared. Name a coarser column."
        )
    return log.frame.with_columns(group=groups.cast(pl.String))


def with_items(
    beliefs: pl.DataFrame, answers: pl.DataFrame, catalog: Catalog | None, scored: Array
) -> pl.DataFrame:
    """Beliefs as the yardstick takes them. It drops a null `p_skill`, so only scored answers are judged."""
    answer = beliefs["answer"].to_numpy()
    generated = [item.item_id for item in (catalog or Catalog()).items if item.generated]
    return beliefs.with_columns(item_id=answers["item_id"].gather(answer)).with_columns(
        generated=pl.col("item_id").is_in(generated),
        p_skill=pl.when(pl.Series(scored[answer])).then("p_skill"),
    )


def p_skill_summary(paired: pl.DataFrame) -> pl.DataFrame:
    """One row: how well `p_skill` foretells the student's next first answer on the skill."""
    accuracy = Accuracy(*(paired[name].to_numpy() for name in ("student", "next_score", "p_skill")))
    off = yardstick.by_skill(paired)["off"]
    return frame_of(
        [
            {
                "pairs": paired.height,
                **accuracy.figures(),
                "skills_judged": off.count(),
                "skills_off": off.sum(),
            }
        ]
    )


def by_skill(
    beliefs: pl.DataFrame, pairs: pl.DataFrame, compared: pl.DataFrame, paired: pl.DataFrame
) -> pl.DataFrame:
    """The most practised first, under the criteria in use."""
    parts = [
        beliefs.group_by("skill").agg(
            students=pl.col("student").n_unique(),
            answers=pl.len(),
            observed=pl.col("score").mean(),
            predicted=pl.col("p_correct").mean(),
        ),
        pairs.group_by("skill").agg(
            share_reached=pl.col("reached_at").is_not_null().mean(),
            accuracy_afterwards=pl.col("next_score").mean(),
        ),
        verdicts.answers_needed(pairs, compared)
        .group_by("skill")
        .agg(answers_needed=pl.col("needed").mean()),
        yardstick.by_skill(paired).select("skill", "p_skill", "next_score", "gap", "off"),
    ]
    named = (part.cast({"skill": pl.String}) for part in parts)
    return (
        pl.concat(named, how="align_left")
        .with_columns(answers_needed=pl.when(pl.col("share_reached") > 0).then("answers_needed"))
        .with_columns(pl.col(pl.Float64).round(6))  # threads add up a group in no fixed order
        .sort("answers", "skill", descending=[True, False])
    )


def by_group(answers: pl.DataFrame, scored: Array, p_correct: Array, pairs: pl.DataFrame) -> pl.DataFrame:
    """The largest first. A student's skill belongs to the group of their first answer on it."""
    pairs = pairs.with_columns(group=answers["group"].gather(pairs["first_answer"]))
    rows: list[dict[str, Any]] = []
    for (group,), own in answers.with_columns(p_correct=p_correct).filter(scored).group_by("group"):
        student = np.unique(own["student"], return_inverse=True)[1]
        accuracy = Accuracy(student, own["score"].to_numpy(), own["p_correct"].to_numpy())
        theirs = pairs.filter(pl.col("group").eq_missing(group))
        rows.append(
            {
                "group": group,
                "students": int(student.max()) + 1,
                "answers": own.height,
                **accuracy.gap(),
                **accuracy.figures(),
                **verdicts.share("share_reached", theirs, pl.col("reached_at").is_not_null()),
                **verdicts.share("accuracy_afterwards", theirs, pl.col("next_score")),
                **verdicts.share("share_stuck", theirs, pl.col("stuck")),
            }
        )
    return frame_of(rows).sort("answers", "group", descending=[True, False])
