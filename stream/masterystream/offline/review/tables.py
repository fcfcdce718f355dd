"""A review in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping

import polars as pl

from masterystream.offline.pages.tables import Column, Table, table
from masterystream.offline.pages.wording import counted, left_out
from masterystream.offline.review.findings import Findings
from masterystream.offline.review.flags import FEWEST_STUDENTS, ITEM_FLAGS, SKILL_FLAGS, Flag

FLAGGED = pl.col("flags").list.len() > 0
SLOPE = Column("slope", "slope", "+z.2f")


def labels(flags: Mapping[str, Flag]) -> pl.Expr:
    known = {name: flag.label for name, flag in flags.items()}
    return pl.col("flags").list.eval(pl.element().replace(known)).list.join(", ")


def _flags(rows: pl.DataFrame) -> list[Column]:
    return [Column("flags", "labels")] if rows.filter(FLAGGED).height else []


def items(rows: pl.DataFrame) -> Table:
    name = pl.coalesce(pl.format("{} ({})", "title", "item_id"), "item_id")
    return table(
        rows.with_columns(name=name, labels=labels(ITEM_FLAGS), skills=pl.col("skills").list.join(", ")),
        Column("item", "name"),
        Column("students", "students", ","),
        Column("mean score", "mean_score", ".0%"),
        Column("difficulty", "difficulty", "+z.1f"),
        Column("discrimination", "discrimination", "+z.1f"),
        *_flags(rows),
        Column("skills", "skills"),
    )


def skills(rows: pl.DataFrame) -> Table:
    return table(
        rows.with_columns(labels=labels(SKILL_FLAGS)),
        Column("skill", "skill"),
        Column("students", "students", ","),
        Column("items", "items", ","),
        Column("first score", "start", ".0%"),
        SLOPE,
        Column("practice needed", "practice_needed", ","),
        Column("share mastered", "share_mastered", ".0%"),
        Column("share stuck", "share_stuck", ".0%"),
        *_flags(rows),
    )


def by_flag(rows: pl.DataFrame, flags: Mapping[str, Flag]) -> Iterator[tuple[Flag, int, pl.DataFrame]]:
    """Each flag that is raised, how often, and the rows that have no graver one."""
    for name, flag in flags.items():
        if count := rows.filter(pl.col("flags").list.contains(name)).height:
            yield flag, count, rows.filter(pl.col("flags").list.first() == name)


def scope(found: Findings) -> str:
    read = f"Reviewed {counted(found.answers, 'answer')} of {counted(found.students, 'student')}."
    return " ".join([read, *left_out(found.skipped)])


def tally(rows: pl.DataFrame, flags: Mapping[str, Flag], thing: str) -> str:
    counts = ", ".join(f"{count:,} {flag.label}" for flag, count, _ in by_flag(rows, flags))
    flagged = f"{rows.filter(FLAGGED).height:,} of {counted(rows.height, thing)} flagged"
    return f"{flagged}: {counts}." if counts else f"{flagged}."


def warnings(found: Findings) -> Iterator[str]:
    yield from found.warnings
    thin = found.items.filter(pl.col("students") < FEWEST_STUDENTS).height
    if thin:
        yield (
            f"{thin:,} of {counted(found.items.height, 'item')} had fewer than {FEWEST_STUDENTS} students, "
            "which is too few for any flag."
        )
    if thin < found.items.height and not found.items["discrimination"].count():
        yield (
            "The log does not show which students are the stronger, so no item can be found miskeyed or "
            "uninformative. That takes several items from each student."
        )
    if found.skills.is_empty():
        yield "No answer names a skill, so there are no learning curves. A catalog can give the skills."
