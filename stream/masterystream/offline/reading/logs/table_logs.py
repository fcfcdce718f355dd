"""A table's rows as entries."""

import math
from functools import partial
from operator import itemgetter

import polars as pl

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, SKILL_SEPARATOR, Kind
from masterystream.events.inputs.contract import ERASURE_TYPE, expected
from masterystream.events.inputs.rejections import UNGRADED
from masterystream.offline.reading.containers.tables import Chunk, Table
from masterystream.offline.reading.entries import ORDER, SCHEMA
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.fields.layouts import ASSISTMENTS, DUMP, TABLE, Layout
from masterystream.offline.reading.fields.times import DAY_FIRST_TIME, TimeColumn, date_and_clock, from_local
from masterystream.offline.reading.logs.skill_rows import with_skill_rows_merged
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import EMPTY_ROW, BadRow, Report

_STEP_SEPARATOR = " / "
_SWITCHES = {"attempt": cells.is_retry, "hint_used": cells.is_true, "backfill": cells.is_true}
_ERASURE = {
    "event_id": "",
    "item_id": "",
    "course_id": "",
    "skills": "",
    "score": 0.0,
    "flags": 0,
    "kind": Kind.ERASURE.value,
}
_EXPECTED = {
    "order": "a number",
    "backfill": "true or false",
    "timestamp": "a date and time such as 2027-01-31 09:00:00, or epoch seconds or milliseconds",
}


def read_table(table: Table, layout: Layout, options: ReadOptions, report: Report) -> pl.DataFrame:
    """The sound rows in file order, with an empty `event_id` where a row has none."""
    reader = _TableReader(table, layout, options, report)
    wanted = sorted({position for positions in layout.columns.values() for position in positions})
    parts = [reader.read(chunk) for chunk in table.chunks(wanted)]
    frame = pl.concat(parts, how="diagonal") if parts else pl.DataFrame(schema=SCHEMA)
    if reader.times.settle():
        frame = frame.with_columns(time=pl.coalesce(DAY_FIRST_TIME, "time"))
    frame = frame.drop(DAY_FIRST_TIME, strict=False)
    if table.rows_above_header:
        layout.report.notes.append(f"The header is {table.unit} {table.rows_above_header + 1}.")
    return (
        with_skill_rows_merged(frame, table.name, report) if layout.format in (TABLE, ASSISTMENTS) else frame
    )


class _TableReader:
    def __init__(self, table: Table, layout: Layout, options: ReadOptions, report: Report) -> None:
        self._table = table
        self._format = layout.format
        self._columns = layout.columns
        self._report = report
        self._tidy = self._tidy_id = cells.spelling(table)
        if layout.format is DUMP:  # which holds exactly what the topic did
            self._tidy, self._tidy_id = str, cells.unguarded if table.is_text else str
        self.times = TimeColumn(table.name, self._column_name("timestamp"), options)

    def read(self, chunk: Chunk) -> pl.DataFrame:
        self._report.rows += len(chunk.numbers) + len(chunk.broken)
        text = self._text(chunk)
        values = pl.DataFrame(self._values(text))
        if "skills" in self._columns:
            values = values.with_columns(skills=self._skills(text, chunk))
        if "timestamp" in self._columns:
            values = values.hstack(self._times(text, chunk))
        is_valid = self._valid_rows(values, text, chunk)
        return self._entries(values if is_valid.all() else values.filter(is_valid))

    def _text(self, chunk: Chunk) -> dict[str, pl.Series]:
        """The cells of each field that has one column, or two of which the second stands in or adds."""
        text = {
            name: cells.as_text(chunk.cells[positions[0]])
            for name, positions in self._columns.items()
            if name not in ("skills", "timestamp")
        }
        if "correct" in text and "score" in text:
            text["score"] = text["score"].zip_with(~_blank(text["score"]), text["correct"])
        elif "correct" in text:
            text["score"] = text["correct"]
        if "step" in text:
            problem, step = (text[name].str.strip_chars() for name in ("item_id", "step"))
            text["item_id"] = problem.zip_with(step == "", problem + _STEP_SEPARATOR + step)
        if "event_id" in text and self._format is not DUMP:
            text["event_id"] = text["event_id"].set(text["event_id"].is_in(cells.BLANKS), "")
        return text

    def _values(self, text: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Each field's values, which are null where a cell breaks its rule."""
        values = {name: cells.ids(text[name], self._tidy_id) for name in text if name.endswith("_id")}
        values["score"] = cells.by_distinct(text["score"], self._score, pl.Float64)
        for name, rule in _SWITCHES.items():
            if name in text:
                values[name] = cells.by_distinct(text[name], rule, pl.Boolean)
        if ORDER in text:
            values[ORDER] = text[ORDER].str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
        if "type" in text:
            values["type"] = text["type"].str.strip_chars() == ERASURE_TYPE
        return values

    def _skills(self, text: dict[str, pl.Series], chunk: Chunk) -> pl.Series:
        columns = [cells.as_text(chunk.cells[position]) for position in self._columns["skills"]]
        if "skill_number" in text:
            number = text["skill_number"].str.strip_suffix(".0")
            columns[0] = number.zip_with(columns[0].is_in(["", self._format.no_skill]), columns[0])
        rule = partial(cells.skills, tidy=self._tidy, no_skill=self._format.no_skill)
        if len(columns) == 1:
            text["skills"] = columns[0]
            return cells.by_distinct(columns[0], rule, pl.Categorical)
        text["skills"] = _side_by_side(columns, cells.LIST_SEPARATOR)
        each = _side_by_side(
            [cells.by_distinct(column, rule, pl.String) for column in columns], SKILL_SEPARATOR
        )
        skills = cells.by_distinct(each.fill_null(""), cells.all_skills, pl.Categorical)
        return pl.select(pl.when(each.is_not_null()).then(skills)).to_series()

    def _score(self, cell: str) -> float:
        return math.nan if cell.strip().casefold() in self._format.ungraded else cells.score(cell)

    def _times(self, text: dict[str, pl.Series], chunk: Chunk) -> pl.DataFrame:
        date, *clock = (chunk.cells[position] for position in self._columns["timestamp"])
        text["timestamp"] = date_and_clock(date, clock[0]) if clock else date
        times = self.times.read(text["timestamp"], lambda row: f"{self._table.unit} {chunk.numbers[row]}")
        if "time_zone" in text:
            zones = text["time_zone"].str.strip_chars()
            times = times.select(from_local(pl.col(name), zones).alias(name) for name in times.columns)
        return times.rename({"time": "timestamp"})

    @staticmethod
    def _entries(values: pl.DataFrame) -> pl.DataFrame:
        def given(name: str, default: object) -> pl.Expr:
            return pl.col(name) if name in values.columns else pl.lit(default, SCHEMA.get(name))

        flags = (
            given("attempt", False).cast(pl.UInt8) * RETRY
            + given("backfill", False).cast(pl.UInt8) * BACKFILL
        )
        fields = {
            **{
                name: given(name, "") for name in ("student_id", "event_id", "item_id", "course_id", "skills")
            },
            "score": pl.when(given("hint_used", False)).then(0.0).otherwise("score"),
            "time": given("timestamp", NO_TIME),
            "flags": flags,
            "kind": pl.lit(Kind.ANSWER.value),
        }
        if "type" in values.columns and values["type"].any():
            for name, value in _ERASURE.items():
                fields[name] = pl.when("type").then(pl.lit(value)).otherwise(fields[name])
        others = [name for name in (ORDER, DAY_FIRST_TIME) if name in values.columns]
        return values.select(
            *(field.cast(SCHEMA[name]).alias(name) for name, field in fields.items()), *others
        )

    def _valid_rows(self, values: pl.DataFrame, text: dict[str, pl.Series], chunk: Chunk) -> pl.Series:
        """Which rows to keep. The others are counted, or rejected with the first field at fault."""
        is_erasure = values.get_column("type", default=pl.repeat(False, values.height, eager=True))
        faults = {}
        for name in values.drop(DAY_FIRST_TIME, strict=False).columns:
            fault = values[name].is_null()
            if name in ("student_id", "item_id"):
                fault |= values[name] == ""
            faults[name] = fault if name in ("student_id", "timestamp") else fault & ~is_erasure
        is_faulty = pl.DataFrame(faults).select(pl.any_horizontal(pl.all())).to_series()
        is_ungraded = values["score"].is_nan().fill_null(False) & ~is_erasure
        is_empty = is_faulty & False
        if is_faulty.any():
            blanks = (cells.as_text(column).str.strip_chars() == "" for column in chunk.cells.values())
            is_empty = pl.select(pl.all_horizontal(blanks)).to_series()
        is_header = self._repeats_header(chunk)
        self._report.skip(EMPTY_ROW, int(is_empty.sum()))
        self._report.skip("repeated header", int(is_header.sum()))
        self._report.skip(UNGRADED, int((is_ungraded & ~is_empty).sum()))
        bad_rows = (is_faulty & ~(is_empty | is_ungraded | is_header)).arg_true()
        rejected = list(chunk.broken)
        for row in bad_rows if self._report.skip_bad_rows else bad_rows.head(1):
            name = next(name for name, fault in faults.items() if fault[row])
            rejected.append((chunk.numbers[row], self._bad_row(name, text[name][row], chunk, row)))
        for _, bad_row in sorted(rejected, key=itemgetter(0)):
            self._report.reject(bad_row)
        return ~(is_faulty | is_ungraded | is_header)

    def _repeats_header(self, chunk: Chunk) -> pl.Series:
        """Files joined end to end keep their headers, in which `correct` would pass for a right answer."""
        found = pl.repeat(True, len(chunk.numbers), eager=True)
        for position, column in reversed(chunk.cells.items()):
            if column.dtype != pl.String or not found.any():
                return found & False
            name = self._table.header[position].strip(cells.SPACES)
            found &= column.str.strip_chars(cells.SPACES + '"').eq_missing(name)
        return found

    def _bad_row(self, name: str, cell: object, chunk: Chunk, row: int) -> BadRow:
        problem = cells.fault(str(cell), _EXPECTED.get(name) or expected(name))
        place = f"{self._table.unit} {chunk.numbers[row]}"
        column = self._column_name(name) or self._column_name("correct")
        return BadRow(self._table.name, place, column, problem, chunk.original(row))

    def _column_name(self, name: str) -> str:
        return " ".join(
            dict.fromkeys(self._table.header[position] for position in self._columns.get(name, ()))
        )


def _side_by_side(columns: list[pl.Series], separator: str) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator=separator)).to_series()


def _blank(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().is_in(cells.BLANKS)
