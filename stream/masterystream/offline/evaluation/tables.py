"""An evaluation in words and tables, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from masterystream.offline.evaluation.accuracy import FEWEST_ANSWERS
from masterystream.offline.evaluation.findings import Findings

FEW_STUDENTS = 30
MOST_SKILLS, MOST_STUDENTS = 100, 10
UNKNOWN = "-"


class Column(NamedTuple):
    heading: str
    key: str
    style: str = ""


class Cell(NamedTuple):
    value: str
    interval: str


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[Cell]]
    marked: list[bool]  # the rows of the model and the criterion evaluated


ACCURACY_COLUMNS = [
    Column("AUC", "auc", ".3f"),
    Column("RMSE", "rmse", ".3f"),
    Column("log loss", "log_loss", ".3f"),
    Column("calibration error", "calibration_error", ".3f"),
]
_MASTERY_COLUMNS = [
    Column("share reached", "share_reached", ".0%"),
    Column("answers needed", "answers_needed", ".1f"),
    Column("next answer right", "accuracy_afterwards", ".0%"),
]


def cell(row: Mapping[str, Any], column: Column) -> Cell:
    value, low, high = (row.get(column.key + ending) for ending in ("", "_low", "_high"))
    interval = "" if low is None else f"{low:{column.style}} to {high:{column.style}}"
    return Cell(UNKNOWN if value is None else format(value, column.style), interval)


def _table(frame: pl.DataFrame, *columns: Column, marked: pl.Expr | bool = False) -> Table:
    rows = frame.with_columns(marked=marked).to_dicts()
    cells = [[cell(row, column) for column in columns] for row in rows]
    return Table([column.heading for column in columns], cells, [row["marked"] for row in rows])


def models(found: Findings) -> Table:
    return _table(
        found.models, Column("model", "model"), *ACCURACY_COLUMNS, marked=pl.col("model") == found.model
    )


def signed_error(found: Findings) -> Table:
    labels = [f"uncorrected ({found.population_model})", found.model]
    return _table(
        found.signed_error.with_columns(label=pl.Series(labels)),
        Column("predictions", "label"),
        Column("mean size of error", "mean_absolute", ".3f"),
        Column("students underrated", "underrated", ".1%"),
        Column("students overrated", "overrated", ".1%"),
        marked=pl.col("predictions") == "corrected",
    )


def mastery(found: Findings) -> Table:
    rule = [Column("rule", "rule"), Column("criterion", "criterion", "g")]
    tested = Column("next answers", "next_answers", ",")
    return _table(found.mastery, *rule, *_MASTERY_COLUMNS, tested, marked=pl.col("in_use"))


def skills(found: Findings) -> Table:
    return _table(
        found.by_skill.head(MOST_SKILLS),
        Column("skill", "skill"),
        Column("students", "students", ","),
        Column("answers", "answers", ","),
        Column("mean score", "observed", ".2f"),
        Column("predicted", "predicted", ".2f"),
        *_MASTERY_COLUMNS,
    )


def students(found: Findings) -> Table:
    """Those whom the population model misjudges by the most standard errors."""
    misjudged = (pl.col("uncorrected") / pl.col("uncorrected_by_luck")).abs()
    return _table(
        found.by_student.sort(misjudged, descending=True, maintain_order=True).head(MOST_STUDENTS),
        Column("student", "student_id"),
        Column("answers", "answers", ","),
        Column(f"uncorrected ({found.population_model})", "uncorrected", "+.3f"),
        Column(found.model, "corrected", "+.3f"),
    )


def scope(found: Findings) -> str:
    return f"Answers scored: {found.answers:,}. Students scored: {found.students:,}."


def cautions(found: Findings) -> Iterator[str]:
    if found.students < FEW_STUDENTS:
        yield f"Fewer than {FEW_STUDENTS} students were scored, so take these figures as rough."
    if found.auc is None:
        yield "The scored answers are all right or all wrong, so there is no AUC."
    if not found.signed_error["students"][0]:
        yield f"No scored student has {FEWEST_ANSWERS} answers, so signed errors are not summed up."
    if found.by_skill.is_empty():
        yield "No scored answer names a skill, so mastery is not judged. A catalog can give the skills."


def as_text(found: Findings) -> str:
    lines = [scope(found), found.method, *cautions(found)]
    for title, table in {
        "Predictions, with 95% intervals by student": models(found),
        "Signed error by student (luck alone gives about 2.5% each way)": signed_error(found),
        "Mastery decisions": mastery(found),
    }.items():
        lines += ["", title, *_aligned(table)]
    return "\n".join(lines)


def _aligned(table: Table) -> Iterator[str]:
    rows = [[f"{value} ({interval})" if interval else value for value, interval in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.headings, *rows, strict=True)]
    for row, marked in zip([table.headings, *rows], [False, *table.marked], strict=True):
        yield ("* " if marked else "  ") + "  ".join(map(str.ljust, row, widths)).rstrip()
