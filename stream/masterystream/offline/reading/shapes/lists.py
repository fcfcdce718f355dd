"""A table with a row a student, whose cells list the items and the scores, as pyKT's have."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from masterystream.offline.reading.containers.tables import Chunk, Table, as_text, plain_name
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.columns import Names, Positions, find_columns, positions_for
from masterystream.offline.reading.fields.layouts import (
    SEQUENCES,
    USUAL_NAMES,
    Layout,
    check_chosen,
    describe,
)
from masterystream.offline.reading.report import ANOTHER_SKILL, EMPTY_ROW, FileReport
from masterystream.offline.reading.shapes.long_form import Reading, expanded

_ITEMS = ["questions", "question_ids", "question_seq", "items", "item_ids", "problems", "problem_ids"]
_PLURALS = ["responses", "response_seq", "corrects", "correct_seq", "correctness_seq", "scores", "labels"]
NAMES: Names = {
    "student_id": USUAL_NAMES["student_id"],
    "item_id": [*_ITEMS, *USUAL_NAMES["item_id"]],
    "skills": ["concepts", "concept_ids", "concept_seq", *USUAL_NAMES["skills"]],
    "score": [*_PLURALS, *USUAL_NAMES["correct"], "score"],
    "timestamp": ["timestamps", "timestamp"],
    "course_id": USUAL_NAMES["course_id"],
    "is_repeat": ["is_repeat"],
    "selected": ["selectmasks"],
}
_PADDING = "-1"


def list_layout(table: Table, reading: Reading) -> Layout | None:
    """None unless the column of scores holds lists."""
    chosen = {
        "score" if name == "correct" else name: column for name, column in reading.options.columns.items()
    }
    names = {**NAMES, **{name: [column] if column else [] for name, column in chosen.items()}}
    if not _holds_sequences(table, names):
        return None
    columns = {name: at[:1] for name, at in find_columns(table.header, names, table.name).items()}
    check_chosen(table, chosen, columns)
    report = FileReport(table.name, SEQUENCES.name)
    if "item_id" not in columns:
        columns["item_id"] = columns["skills"]
        report.notes.append("No list names the items, so each skill stands for one.")
    if "student_id" not in columns:
        report.notes.append("No column names the students, so they are numbered in order.")
    describe(report, table.header, columns, set())
    long = table.reshaped(["", ""], _Explode(table, columns, reading).chunks)
    fields = {"student_id": [len(table.header)]} | {
        name: at for name, at in columns.items() if name in USUAL_NAMES
    }
    if "skills" in fields:
        fields["skills"] = [len(table.header) + 1]
    return Layout(long, SEQUENCES, fields, report)


def _holds_sequences(table: Table, names: Names) -> bool:
    """`0,5` and `1,0` may be scores with a decimal comma, so the items must be lists as long."""
    found = {
        name: at
        for name in ("score", "item_id", "skills")
        if (at := positions_for(table.header, name, names[name]))
    }
    if "score" not in found or len(found) < 2:
        return False
    text = table.sample(found["score"][0])
    is_plural = plain_name(table.header[found["score"][0]]) in map(plain_name, _PLURALS)
    if not any(cell.startswith("[") or cell.count(",") > (not is_plural) for cell in text):
        return False
    marks = _members(pl.Series(text))
    items = _members(pl.Series(table.sample(found.get("item_id", found.get("skills", []))[0])))
    fitting = sum(
        len(row) == length and all(scores.mark_or_none(mark) is not None for mark in set(row))
        for row, length in zip(marks.to_list(), items.list.len(), strict=True)
    )
    return 2 * fitting >= len(text)


def _members(column: pl.Series) -> pl.Series:
    """Of lists such as `1,2`, `[1, 2]` and `["a", "b"]`."""
    members = as_text(column).str.strip_chars("[] ,").str.split(",")
    return members.list.eval(pl.element().str.strip_chars(" '\""))


class _Explode:
    """Gives the table's columns, then the student's number and the answer's skills."""

    def __init__(self, table: Table, columns: Positions, reading: Reading) -> None:
        self._table = table
        self._at = {name: at for name, (at,) in columns.items()}
        self._reading = reading
        once = ("student_id", "course_id")
        self._listed = {at for name, at in self._at.items() if name not in once and self._is_listed(name, at)}

    def _is_listed(self, name: str, at: int) -> bool:
        """A row may have one time, or one skill, for all its answers."""
        return name in ("item_id", "score") or any(
            "," in cell or "[" in cell for cell in self._table.sample(at)
        )

    def chunks(self, wanted: list[int]) -> Iterator[Chunk]:
        copied = {*self._at.values(), *(at for at in wanted if at < len(self._table.header))}
        source = self._table.read(copied)
        # pyKT cuts a student's answers into rows, even between the skills of one answer.
        for chunk in [_joined(list(source))] if "is_repeat" in self._at else source:
            if chunk is not None:
                yield from self._rows(chunk)

    def _rows(self, chunk: Chunk) -> Iterator[Chunk]:
        is_empty = as_text(chunk.cells[self._at["score"]]).str.strip_chars("[] ,") == ""
        lists = pl.DataFrame({str(at): _members(chunk.cells[at]) for at in self._listed})
        is_whole = self._check_lengths(chunk, lists, is_empty) & ~is_empty
        students = (
            as_text(chunk.cells[self._at["student_id"]])
            if "student_id" in self._at
            else self._reading.number_students(~is_empty)
        )
        members = (
            lists.with_row_index("row").with_columns(student=students).filter(is_whole).explode(lists.columns)
        )
        left_out = Counter({EMPTY_ROW: int(is_empty.sum())})
        members = self._without(members, self._is_padding(), "padding", left_out)
        members = self._with_skills(chunk, members, left_out)
        width = len(self._table.header)

        def columns(some: slice) -> dict[int, pl.Series]:
            part = members[some]
            own = {
                at: part[str(at)] if at in self._listed else column[part["row"]]
                for at, column in chunk.cells.items()
            }
            return own | {width: part["student"], width + 1: part["skills"]}

        return expanded(chunk, members["row"].to_numpy(), columns, left_out)

    def _check_lengths(self, chunk: Chunk, lists: pl.DataFrame, is_empty: pl.Series) -> pl.Series:
        """Which rows have lists of one length. The others join the chunk's broken lines."""
        lengths, table = lists.select(pl.all().list.len()), self._table
        is_whole = lengths.select(pl.min_horizontal(pl.all()) == pl.max_horizontal(pl.all())).to_series()
        for row in (~is_whole & ~is_empty).arg_true():
            counts = ", ".join(f"{lengths[at][row]:,} {table.header[int(at)]}" for at in lengths.columns)
            chunk.broken.append(table.bad_row(chunk, row, None, f"its lists differ in length: {counts}"))
        return is_whole

    def _is_padding(self) -> pl.Expr:
        """What a mask leaves out is padding too, or an answer that an earlier window has given."""
        marked = (
            at for name, at in self._at.items() if name in ("item_id", "selected") and at in self._listed
        )
        return pl.any_horizontal(pl.col(str(at)) == _PADDING for at in marked)

    def _with_skills(self, chunk: Chunk, members: pl.DataFrame, left_out: Counter[str]) -> pl.DataFrame:
        """An answer has several skills as `4_9`, or as further members that are marked `is_repeat`."""
        at = self._at.get("skills")
        if at is None:
            skills = pl.lit("")
        else:
            skills = (
                pl.col(str(at)) if at in self._listed else pl.lit(as_text(chunk.cells[at])[members["row"]])
            )
        split = skills.str.replace_all("_", cells.LIST_SEPARATOR, literal=True)
        members = members.with_columns(
            skills=pl.when(skills.str.contains(cells.NUMBERED_SKILLS)).then(split).otherwise(skills)
        )
        if self._at.get("is_repeat") not in self._listed:
            return members
        follows = pl.col("student").eq_missing(pl.col("student").shift())
        is_repeat = pl.col(str(self._at["is_repeat"])) == "1"
        if members.select(is_repeat.any()).item():
            answer = (~(is_repeat & follows)).cum_sum()
            members = members.with_columns(pl.col("skills").str.join(cells.LIST_SEPARATOR).over(answer))
        return self._without(members, is_repeat, ANOTHER_SKILL, left_out)

    @staticmethod
    def _without(members: pl.DataFrame, which: pl.Expr, reason: str, left_out: Counter[str]) -> pl.DataFrame:
        kept = members.filter(~which)
        left_out[reason] += members.height - kept.height
        return kept


def _joined(chunks: list[Chunk]) -> Chunk | None:
    if not chunks:
        return None
    owners = [(chunk, row) for chunk in chunks for row in range(len(chunk.numbers))]
    return Chunk(
        {at: pl.concat([chunk.cells[at] for chunk in chunks]) for at in chunks[0].cells},
        [number for chunk in chunks for number in chunk.numbers],
        lambda row: owners[row][0].original(owners[row][1]),
        [line for chunk in chunks for line in chunk.broken],
        np.concatenate([chunk.indices for chunk in chunks if chunk.indices is not None]),
    )
