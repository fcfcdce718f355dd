"""`p_skill` against what it claims: the student's next first answer on the same skill."""

import polars as pl

OFF_BY = 0.10
FEWEST_PAIRS, FEWEST_STUDENTS = 200, 20  # with fewer, luck alone could put a skill that far off


def pairs(beliefs: pl.DataFrame) -> pl.DataFrame:
    """Each first answer's `p_skill`, beside the `next_score` of the next first answer on that skill.

    `beliefs` has a row for each skill of each answer, with a student's rows in order: `student`, `item_id`,
    `skill`, `score` and `p_skill`. Every answer is a first one if its item is named as its skill, or is true
    in the optional column `generated`.
    """
    first = pl.struct("student", "skill", "item_id").is_first_distinct()
    first |= pl.col("item_id").cast(pl.String) == pl.col("skill").cast(pl.String)
    if "generated" in beliefs.columns:
        first |= pl.col("generated")
    next_score = pl.col("score").shift(-1).over("student", "skill")
    return beliefs.filter(first).select("student", "skill", "p_skill", next_score=next_score).drop_nulls()


def by_skill(paired: pl.DataFrame) -> pl.DataFrame:
    """Each skill's mean `p_skill` and `next_score`. `off` is null where the pairs are too few to tell."""
    enough = (pl.col("pairs") >= FEWEST_PAIRS) & (pl.col("students") >= FEWEST_STUDENTS)
    return (
        paired.group_by(pl.col("skill").cast(pl.String))
        .agg(
            pl.len().alias("pairs"),
            pl.col("student").n_unique().alias("students"),
            pl.col("p_skill", "next_score").mean().round(6),  # threads add up a group in no fixed order
        )
        .with_columns(gap=(pl.col("p_skill") - pl.col("next_score")).round(6))
        .with_columns(off=pl.when(enough).then(pl.col("gap").abs() > OFF_BY))
        .sort("pairs", "skill", descending=[True, False])
    )
