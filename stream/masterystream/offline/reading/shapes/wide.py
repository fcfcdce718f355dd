"""A table with a column a question, as quiz tools export and as psychometrics keeps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np
import polars as pl

from masterystream.events.inputs.rejections import UNGRADED, shown
from masterystream.offline.reading.containers.tables import NO_VALUE, Chunk, Table, as_text
from masterystream.offline.reading.fields import cells, scores, times
from masterystream.offline.reading.fields.columns import Names, Positions, listing, named
from masterystream.offline.reading.fields.layouts import (
    USUAL_NAMES,
    WIDE,
    Layout,
    check_chosen,
    describe,
    join_date_and_time,
)
from masterystream.offline.reading.report import EMPTY_ROW, REPEATED_HEADER, FileReport
from masterystream.offline.reading.shapes.long_form import Reading, expanded
from masterystream.offline.reading.shapes.questions import Questions, find_questions, holds_marks, overlooked

# An attempt's start is the same in every export, whether or not it had been finished.
NAMES: Names = {
    "student_id": [
        *USUAL_NAMES["student_id"],
        "id_number",
        "sis_user_id",
        "id",
        "sis_id",
        "name",
        "full_name",
    ],
    "timestamp": [*USUAL_NAMES["timestamp"], "started_on", "started", "completed", "completion_time"],
    "attempt": USUAL_NAMES["attempt"],
    "course_id": USUAL_NAMES["course_id"],
    "skills": [],
    "order": [],
}
_NAME_PARTS = (("first_name", "given_name", "forename"), ("last_name", "surname", "family_name"))
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_ANONYMOUS = r"(?i)^an[oó]n[iy]m\w{0,3}$"
_SUMMARY = (
    r"(?i)^\W*((overall|group|class|grand|column|item|question) )?"
    r"(averages?|avg|means?|median|totals?|sum|std\.? ?dev|standard deviation|(percent )?correct|facility)"
    r"( (score|marks?|points|correct))?\W*$"
)
_LABEL_COLUMNS = 6
_ROUNDING = 0.051


def wide_layout(table: Table, reading: Reading) -> Layout | None:
    """None if the table has no columns of questions."""
    chosen = dict(reading.options.columns)
    pattern = chosen.pop("score") if "*" in chosen.get("score", "") else None
    if any(column and name not in NAMES for name, column in chosen.items()):
        return None
    questions = find_questions(table, pattern)
    if questions is None:
        return None
    taken = {at for column in chosen.values() if column for at in named(table.header, column)}
    questions = questions._replace(found=[it for it in questions.found if it.position not in taken])
    if not questions.found:
        return None
    used = {at for it in questions.found for at in (it.position, it.answer_position) if at is not None}
    columns = _other_columns(table, chosen, used, questions)
    check_chosen(table, chosen, columns)
    report = FileReport(table.name, WIDE.name)
    describe(report, table.header, columns, used)
    report.columns["score"] = [table.header[it.position] for it in questions.found]
    if pattern is None and (others := overlooked(table, used.union(*columns.values()))):
        reading.report.warn([_overlooked(table, others)])
    if "student_id" not in columns:
        report.notes.append("No column names the students, so they are numbered by row.")
        if "student_id" not in chosen:
            reading.report.warn(_possible_names(table, used.union(*columns.values())))
    unpivot = _Unpivot(table, questions, columns, reading)
    student, item, score, maximum = range(len(table.header), len(table.header) + 4)
    made = {"student_id": [student], "item_id": [item], "score": [score]}
    if questions.lack_maxima or not all(math.isnan(it.maximum) for it in questions.found):
        made["max_score"] = [maximum]
    long = table.reshaped([" ".join(report.columns.get("student_id", ())), "", "", ""], unpivot.chunks)
    return Layout(long, WIDE, columns | made, report)


def _overlooked(table: Table, headings: list[str]) -> str:
    return (
        f"{table.name}: columns that hold scores but are not headed as the questions are were not read: "
        f"{listing(headings)}. If they are questions, head them alike."
    )


def _possible_names(table: Table, used: set[int]) -> Iterator[str]:
    for at, heading in enumerate(table.header):
        names = [] if at in used else table.filled(at)
        if len(set(names)) == len(names) > 1 and not holds_marks(table, at) and not times.may_be_times(names):
            advice = f"If {shown(heading)} names them, pass {cells.column_option('student_id', heading)}."
            yield f"{table.name}: students are numbered by row. {advice}"
            return


def _other_columns(table: Table, chosen: dict[str, str], used: set[int], questions: Questions) -> Positions:
    def first(names: Iterable[str]) -> Iterator[int]:
        free = (at for name in names for at in named(table.header, name) if at not in used)
        return (at for at in free if not table.is_empty(at))

    # In Microsoft Forms, ID numbers the responses to one form.
    is_form = questions.lack_maxima and not named(table.header, "attempt")
    found = {name: first(choices) for name, choices in NAMES.items()}
    people = first(name for name in NAMES["student_id"] if not (is_form and name == "id"))
    found["student_id"] = (
        at for at in people if not all(map(re.compile(_ANONYMOUS).match, table.filled(at)))
    )
    found["timestamp"] = (at for at in first(NAMES["timestamp"]) if times.may_be_times(table.filled(at)))
    columns = {name: [at] for name, positions in found.items() if (at := next(positions, None)) is not None}
    if "student_id" not in columns:
        parts = [at for names in _NAME_PARTS for at in [*first(names)][:1]]
        taken = used.union(*columns.values())
        if students := _emails(table, taken) or parts or ([] if is_form else _row_names(table, taken)):
            columns["student_id"] = students
    join_date_and_time(table.header, columns)
    columns |= {name: named(table.header, column)[:1] if column else [] for name, column in chosen.items()}
    return {name: columns[name] for name in NAMES if columns.get(name)}


def _emails(table: Table, taken: set[int]) -> list[int]:
    """In any language."""
    for at in range(len(table.header)):
        if at not in taken and (filled := table.filled(at)) and all(map(_EMAIL.fullmatch, filled)):
            return [at]
    return []


def _row_names(table: Table, taken: set[int]) -> list[int]:
    """The first column, if it tells the rows apart."""
    names = table.filled(0)
    is_usable = 0 not in taken and names and len(set(names)) == len(names) and not times.are_dates(names, "")
    return [0] if is_usable else []


class _Unpivot:
    """Gives the table's columns, then the student, the item, the mark and the maximum."""

    def __init__(self, table: Table, questions: Questions, columns: Positions, reading: Reading) -> None:
        self._table = table
        self._questions = questions
        self._positions = [question.position for question in questions.found]
        self._students = columns.get("student_id", [])
        self._times = columns.get("timestamp", [])
        self._labels = [at for at in range(len(table.header))[:_LABEL_COLUMNS] if at not in self._positions]
        self._reading = reading

    def chunks(self, wanted: list[int]) -> Iterator[Chunk]:
        copied = [at for at in wanted if at < len(self._table.header)]
        source = self._table.read([*copied, *self._positions, *self._students, *self._times, *self._labels])
        parts: Iterable[tuple[Chunk, pl.Series, Counter[str]]] = map(self._with_students, source)
        maxima = [question.maximum for question in self._questions.found]
        if self._questions.lack_maxima and self._reading.options.max_score is None:
            parts = list(parts)
            maxima = self._highest_marks(parts)
        items = pl.Series(self._item_ids())
        for chunk, students, left_out in parts:
            yield from self._rows(
                chunk, students, left_out, copied, items, pl.Series(maxima, dtype=pl.Float64)
            )

    def _rows(
        self,
        chunk: Chunk,
        students: pl.Series,
        left_out: Counter[str],
        copied: list[int],
        items: pl.Series,
        maxima: pl.Series,
    ) -> Iterator[Chunk]:
        height, count, width = len(students), len(self._positions), len(self._table.header)
        marks = pl.concat([chunk.cells[at] for at in self._positions], rechunk=True)
        is_student = students.is_not_null().to_numpy()
        is_filled = (marks != "").to_numpy().reshape(count, height).T & is_student[:, None]
        rows, questions = np.nonzero(is_filled)
        left_out[UNGRADED] = int(is_student.sum()) * count - len(rows)

        def columns(some: slice) -> dict[int, pl.Series]:
            row, question = (
                pl.Series(rows[some], dtype=pl.UInt32),
                pl.Series(questions[some], dtype=pl.UInt32),
            )
            made = students[row], items[question], marks[question * height + row], maxima[question]
            return {at: chunk.cells[at][row] for at in copied} | dict(enumerate(made, width))

        return expanded(
            chunk, rows, columns, left_out, lambda row: self._table.header[self._positions[questions[row]]]
        )

    def _with_students(self, chunk: Chunk) -> tuple[Chunk, pl.Series, Counter[str]]:
        """Each row's student, or null for a row that is none, and how many of those there are by reason."""
        for at in self._positions:
            chunk.cells[at] = as_text(chunk.cells[at])
        names = [as_text(chunk.cells[at]) for at in self._students]
        nobody = pl.repeat("", len(chunk.numbers), eager=True)
        students = pl.select(pl.concat_str(names, separator=" ")).to_series() if names else nobody
        is_student, left_out = nobody == "", Counter[str]()
        for reason, is_other in self._other_rows(chunk, students.str.strip_chars()).items():
            left_out[reason] = int((is_other & is_student).sum())
            is_student &= ~is_other
        if not names:
            students = self._reading.number_students(is_student)
        elif (is_anonymous := students.str.contains(_ANONYMOUS) & is_student).any():
            numbered = students + " " + self._reading.number_students(is_anonymous)
            students = numbered.zip_with(is_anonymous, students)
        return chunk, students.set(~is_student, None), left_out

    def _other_rows(self, chunk: Chunk, students: pl.Series) -> dict[str, pl.Series]:
        def text(at: int) -> pl.Series:
            return as_text(chunk.cells[at]).str.strip_chars(cells.SPACES)

        def every(conditions: Iterable[pl.Series]) -> pl.Series:
            found = pl.repeat(True, len(students), eager=True)
            for condition in conditions:
                if not (found := found & condition).any():
                    break
            return found

        is_nameless = students == ""
        is_summary = students.str.contains(_SUMMARY)
        for at in self._labels:
            is_summary |= is_nameless & text(at).str.contains(_SUMMARY)
        # Moodle's averages, in any language, have a label and nothing else that a student's row has.
        if self._students and len(self._labels) == _LABEL_COLUMNS:
            is_summary |= is_nameless & (
                pl.select(pl.sum_horizontal(text(at) != "" for at in self._labels)).to_series() <= 1
            )
        if self._students and self._times:
            is_summary |= is_nameless & text(self._times[0]).is_in(NO_VALUE)
        if self._questions.maxima_row is not None:
            is_summary |= pl.Series(chunk.indices) == self._questions.maxima_row
        if len(students) > 2 and is_nameless[-1] and self._ends_with_means(chunk):
            is_summary[-1] = True
        return {
            EMPTY_ROW: every(text(at) == "" for at in chunk.cells),
            REPEATED_HEADER: every(text(at) == self._table.header[at].strip() for at in chunk.cells),
            "summary row": is_summary,
        }

    def _ends_with_means(self, chunk: Chunk) -> bool:
        """Whether the last row has the means of whole marks above it, and no label to say so."""
        last = [scores.mark_or_none(chunk.cells[at][-1]) for at in self._positions]
        if not any(mark and mark % 1 > 0 for mark in last):
            return False
        for at, mean in zip(self._positions, last, strict=True):
            above = _marks(chunk.cells[at].head(-1))
            if len(above) and ((above % 1).any() or not abs(above.mean() - (mean or 0)) < _ROUNDING):
                return False
        return True

    def _highest_marks(self, parts: list[tuple[Chunk, pl.Series, Counter[str]]]) -> list[float]:
        """Right for a question that is marked all or nothing, and for any that someone got wholly right."""
        highest, partly_marked = [], []
        for question in self._questions.found:
            columns = [chunk.cells[question.position].filter(who.is_not_null()) for chunk, who, _ in parts]
            marks = {mark for column in columns for mark in _marks(column.unique()).tolist() if mark > 0}
            highest.append(max(marks, default=1.0))
            if len(marks) > 1:
                partly_marked.append(f"{shown(question.item_id)} /{highest[-1]:g}")
        if partly_marked:
            message = (
                f"{self._table.name}: gives no maxima, so each question is out of its highest mark: "
                f"{', '.join(partly_marked[:5])}. If all are out of another number, pass --max-score."
            )
            self._reading.report.warn([message])
        return highest

    def _item_ids(self) -> list[str]:
        name, reading = self._table.name, self._reading
        ids = [question.item_id for question in self._questions.found]
        if reading.options.separate_quizzes:
            file, _, sheet = name.partition(", sheet ")
            quiz = PurePath(file.removesuffix(".gz")).stem + (f" {sheet[1:-1]}" if sheet else "")
            ids = [f"{quiz} / {item_id}" for item_id in ids]
        shared = [item_id for item_id in ids if reading.tables_by_question.setdefault(item_id, name) != name]
        if shared:
            remedy = (
                "give the files different names"
                if reading.options.separate_quizzes
                else "pass --separate-quizzes"
            )
            message = (
                f"{name}: {shown(shared[0])} counts as the same item as in "
                f"{reading.tables_by_question[shared[0]]}. If they are different quizzes, {remedy}."
            )
            reading.report.warn([message])
        return ids


def _marks(text: pl.Series) -> np.ndarray:
    return cells.by_distinct(text, scores.mark, pl.Float64).drop_nulls().drop_nans().to_numpy()
