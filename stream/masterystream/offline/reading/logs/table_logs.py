"""A table's rows as entries."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

import numpy as np
import polars as pl

from masterystream.core.inputs.entry import BACKFILL, RETRY, SKILL_SEPARATOR
from masterystream.events.inputs.contract import HINTED_SCORE, expected
from masterystream.events.inputs.rejections import UNGRADED, Rejected, shown
from masterystream.events.inputs.values import SCORE_RULE
from masterystream.offline.reading.containers.tables import BLANKS, Chunk, as_text
from masterystream.offline.reading.entries import (
    DEFAULTS,
    FURTHER,
    KEPT,
    ORDER,
    PUBLISHED,
    SCHEMA,
    SOURCE_SCHEMA,
    frame_of,
)
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.columns import named
from masterystream.offline.reading.fields.layouts import (
    ASSISTMENTS,
    DUMP,
    TABLE,
    USUAL_NAMES,
    WIDE,
    Layout,
    names_another_kind,
)
from masterystream.offline.reading.fields.times import (
    DAY_FIRST_TIME,
    TimeColumn,
    are_dates,
    date_and_clock,
    from_local,
)
from masterystream.offline.reading.logs.other_kinds import record_entry
from masterystream.offline.reading.logs.samples import SAMPLE, without_other_samples
from masterystream.offline.reading.logs.skill_rows import (
    SKILL_NUMBER,
    with_collapsed_skills_split,
    with_skill_rows_merged,
)
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import EMPTY_ROW, REPEATED_HEADER, BadRow, Report

_STEP_SEPARATOR = " / "
_SWITCHES = {"attempt": cells.is_retry, "hint_used": cells.is_true, "backfill": cells.is_true}
_IDS = ("student_id", "event_id", "item_id", "course_id")
_REQUIRED = ("student_id", "item_id", "score", "correct")
_OF_EVERY_KIND = ("student_id", "timestamp", PUBLISHED)
_EXPECTED = {
    "order": "a number",
    "score": SCORE_RULE,
    "backfill": "true or false",
    PUBLISHED: "a date and time",
    "max_score": "a number of 0 or more",
    "timestamp": "a date and time such as 2027-01-31 09:00:00, or epoch seconds or milliseconds",
}
_ROWS_A_BAD_ROW = 5  # where bad rows are commoner, skipping them is not advised


def read_table(layout: Layout, options: ReadOptions, report: Report) -> pl.DataFrame:
    """The valid rows in file order, with an empty `event_id` where a row has none."""
    table, reader = layout.table, _TableReader(layout, options, report)
    report.warn(_unused_dates(layout, options))
    parts = [reader.read(chunk) for chunk in table.read(reader.wanted)]
    frame = reader.settle(pl.concat(parts, how="diagonal") if parts else pl.DataFrame(schema=SCHEMA))
    if table.rows_above_header:
        layout.report.notes.append(f"The header is {table.unit} {table.rows_above_header + 1}.")
    if SAMPLE in frame.columns:
        frame = without_other_samples(frame, report)
    if SKILL_NUMBER in frame.columns:
        frame = with_collapsed_skills_split(frame, table.name)
    return (
        with_skill_rows_merged(frame, table.name, report) if layout.format in (TABLE, ASSISTMENTS) else frame
    )


def _unused_dates(layout: Layout, options: ReadOptions) -> Iterator[str]:
    table = layout.table
    if not {"timestamp", ORDER} & {*layout.columns, *options.columns}:
        unused = set(layout.report.unused_columns)
        for at, name in enumerate(table.header):
            if name in unused and are_dates(table.filled(at), name):
                yield (
                    f"{table.name}: read as undated, in the order of its rows, though {shown(name)} holds "
                    f"dates. If they say when the answers were given, pass "
                    f"{cells.column_option('timestamp', name)}."
                )
                return


class _TableReader:
    def __init__(self, layout: Layout, options: ReadOptions, report: Report) -> None:
        self._layout = layout
        self._table = table = layout.table
        self._format = layout.format
        self._columns = layout.columns
        self._options = options
        self._report = report
        self._tidy = self._tidy_id = cells.spelling(table)
        if layout.format is DUMP:  # which holds exactly what the topic did
            self._tidy, self._tidy_id = str, cells.unguarded if table.is_text else str
        self._times = TimeColumn(table.name, self._column_name("timestamp"), options)
        marks = self._column_name("score") or self._column_name("correct")
        where = f"{table.name}, column {marks!r}" if marks else table.name
        self._scores = scores.ScoreColumn(where, layout.format.ungraded, options)
        self._rows = self._marks_above_one = self._bad_rows = 0
        self._kept = {
            name: at
            for name in options.keep
            for at in (named(table.header, name) or self._columns.get(name, []))[:1]
        }
        self._skill_headings = self._indicated_skills()
        self.wanted = {*layout.record_columns.values(), *self._kept.values()}.union(*self._columns.values())

    def read(self, chunk: Chunk) -> pl.DataFrame:
        self._report.rows += len(chunk.numbers) + len(chunk.broken) + chunk.left_out.total()
        self._report.skipped += chunk.left_out
        self._rows += len(chunk.numbers)
        text = self._text(chunk)
        is_record = pl.repeat(False, len(chunk.numbers), eager=True)
        if "type" in text:
            is_record = cells.by_distinct(text["type"].str.strip_chars(), names_another_kind, pl.Boolean)
        values = pl.DataFrame(self._values(text))
        marks = self._marks(text, chunk, is_record)
        values = values.with_columns(score=marks.score)
        if marks.maximum is not None:
            values = values.with_columns(max_score=marks.maximum)
        if "skills" in self._columns:
            values = values.with_columns(skills=self._skills(text, chunk))
        if "timestamp" in self._columns:
            values = values.hstack(self._read_times(text, chunk))
        is_valid, rejected = self._valid_rows(values, text, chunk, is_record, marks.lacks_maximum)
        entries = self._entries(values).with_columns(**self._carried(text, chunk))
        if is_record.any():
            entries, is_valid = self._with_records(entries, is_valid, is_record, text, chunk, rejected)
        self._reject(rejected, len(chunk.numbers) + len(chunk.broken))
        return entries if is_valid.all() else entries.filter(is_valid)

    def settle(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Decide what only the whole of a column can tell."""
        frame = self._times.settle(frame)
        if self._times.are_elapsed:
            self._layout.report.has_elapsed_times = True
            unit = self._options.time_unit or "seconds (--time-unit says otherwise)"
            self._layout.report.notes.append(f"Times are no dates, but count from a start, in {unit}.")
        is_guess = self._format is TABLE and "max_score" not in self._options.columns
        warnings = self._scores.settle(self._column_name("max_score") if is_guess else None)
        self._report.warn([*self._times.warnings(), *warnings])
        return frame

    def _text(self, chunk: Chunk) -> dict[str, pl.Series]:
        """The cells of each field that has one column."""
        text = {
            name: as_text(chunk.cells[positions[0]])
            for name, positions in self._columns.items()
            if name not in ("skills", "timestamp", "max_score")
        }
        text.setdefault("item_id", pl.repeat("", len(chunk.numbers), eager=True))
        if "step" in text:
            problem, step = (text[name].str.strip_chars() for name in ("item_id", "step"))
            text["item_id"] = problem.zip_with(step == "", problem + _STEP_SEPARATOR + step)
        if "event_id" in text and self._format is not DUMP:
            text["event_id"] = text["event_id"].set(text["event_id"].is_in(BLANKS), "")
        return text

    def _values(self, text: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Each field's values, which are null where a cell breaks its rule."""
        values = {name: cells.ids(text[name], self._tidy_id) for name in _IDS if name in text}
        for name, rule in _SWITCHES.items():
            if name in text:
                values[name] = cells.by_distinct(text[name], rule, pl.Boolean)
        if "context" in text:
            values["context"] = cells.by_distinct(text["context"], cells.context, pl.String)
        if PUBLISHED in text:
            column = TimeColumn(self._table.name, PUBLISHED, ReadOptions())
            values[PUBLISHED] = column.read(text[PUBLISHED], str)["time"]
        if ORDER in text:
            values[ORDER] = text[ORDER].str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
        return values

    def _marks(self, text: dict[str, pl.Series], chunk: Chunk, is_record: pl.Series) -> scores.Scores:
        """Where `score` is blank, `correct` stands in."""
        stands_in = maxima = None
        if "correct" in text and "score" in text:
            stands_in = cells.by_distinct(text["score"], scores.is_ungraded, pl.Boolean)
            text["score"] = text["correct"].zip_with(stands_in, text["score"])
        elif "score" not in text:
            text["score"] = text.get("correct", pl.repeat("?", len(chunk.numbers), eager=True))
        if "max_score" in self._columns:
            text["max_score"] = maxima = chunk.cells[self._columns["max_score"][0]]
        return self._scores.read(text["score"], maxima, stands_in)

    def _indicated_skills(self) -> list[str]:
        """The skills' names, if their columns hold 0 and 1 as a Q-matrix does."""
        positions = self._columns.get("skills", [])
        if (
            self._format is TABLE
            and len(positions) > 1
            and cells.are_indicators([*map(self._table.sample, positions)])
        ):
            return [self._table.header[at].strip() for at in positions]
        return []

    def _skills(self, text: dict[str, pl.Series], chunk: Chunk) -> pl.Series:
        columns = [as_text(chunk.cells[position]) for position in self._columns["skills"]]
        if SKILL_NUMBER in text:
            number = text[SKILL_NUMBER] = text[SKILL_NUMBER].str.strip_suffix(".0")
            columns[0] = number.zip_with(columns[0].is_in(["", self._format.no_skill]), columns[0])
        rule = partial(cells.skills, tidy=self._tidy, no_skill=self._format.no_skill)
        if len(columns) == 1:
            text["skills"] = columns[0]
            return cells.by_distinct(columns[0], rule, pl.Categorical)
        text["skills"] = _side_by_side(columns, cells.LIST_SEPARATOR)
        rules = [partial(_indicated, name) for name in self._skill_headings] or [rule] * len(columns)
        each = _side_by_side(
            [cells.by_distinct(*pair, pl.String) for pair in zip(columns, rules, strict=True)],
            SKILL_SEPARATOR,
        )
        skills = cells.by_distinct(each.fill_null(""), cells.all_skills, pl.Categorical)
        return pl.select(pl.when(each.is_not_null()).then(skills)).to_series()

    def _read_times(self, text: dict[str, pl.Series], chunk: Chunk) -> pl.DataFrame:
        date, *clock = (chunk.cells[position] for position in self._columns["timestamp"])
        text["timestamp"] = date_and_clock(date, clock[0]) if clock else date
        times = self._times.read(text["timestamp"], partial(self._place, chunk))
        if "time_zone" in text:
            zones = text["time_zone"].str.strip_chars()
            times = times.select(from_local(pl.col(name), zones).alias(name) for name in times.columns)
        return times.rename({"time": "timestamp"})

    @staticmethod
    def _entries(values: pl.DataFrame) -> pl.DataFrame:
        def given(name: str, default: object) -> pl.Expr:
            return pl.col(name) if name in values.columns else pl.lit(default, SCHEMA.get(name))

        fields = {name: given(name, default) for name, default in DEFAULTS.items()} | {
            "score": pl.when(given("hint_used", False)).then(HINTED_SCORE).otherwise("score"),
            "time": given("timestamp", DEFAULTS["time"]),
            "flags": given("attempt", False).cast(pl.UInt8) * RETRY
            + given("backfill", False).cast(pl.UInt8) * BACKFILL,
        }
        others = [name for name in (*FURTHER, PUBLISHED, ORDER, DAY_FIRST_TIME) if name in values.columns]
        return values.select(
            *(fields[name].cast(dtype).alias(name) for name, dtype in SCHEMA.items()), *others
        )

    def _carried(self, text: dict[str, pl.Series], chunk: Chunk) -> dict[str, pl.Series | pl.Expr]:
        """The columns that go along with the entries, for a later step or for the caller."""
        carried: dict[str, pl.Series | pl.Expr] = {
            name: text[name].cast(pl.Categorical) for name in (SAMPLE, SKILL_NUMBER) if name in text
        }
        for name, at in self._kept.items():
            carried[KEPT + name] = as_text(chunk.cells[at]).str.strip_chars().replace("", None)
        if self._options.source_rows:
            carried["source"] = pl.lit(self._table.name, SOURCE_SCHEMA["source"])
            carried["source_row"] = pl.Series(chunk.indices, dtype=SOURCE_SCHEMA["source_row"])
        return carried

    def _with_records(
        self,
        entries: pl.DataFrame,
        is_valid: pl.Series,
        is_record: pl.Series,
        text: dict[str, pl.Series],
        chunk: Chunk,
        rejected: list[tuple[int, BadRow]],
    ) -> tuple[pl.DataFrame, pl.Series]:
        """The entries, with the parser's in place of the rows of other kinds, and which are valid now."""
        own = {name: as_text(chunk.cells[at]) for name, at in self._layout.record_columns.items()}
        own |= {name: text[name] for name in ("type", "student_id", "event_id") if name in text}
        own.pop("timestamp", None)
        if "skills" in text:
            own.setdefault("skill", text["skills"])
        if self._columns.keys() & {"score", "correct"}:  # a regrade may be in marks, too
            own["score"] = as_text(entries["score"]).zip_with(entries["score"].is_not_null(), text["score"])
        candidates, keep = (is_record & is_valid).arg_true(), is_valid.to_numpy(writable=True)
        rows, records = [], []
        for row, fields in zip(candidates, pl.DataFrame(own)[candidates].iter_rows(named=True), strict=True):
            try:
                records.append(record_entry(fields, self._tidy_id))
                rows.append(row)
            except Rejected as error:
                keep[row] = False
                bad_row = BadRow(
                    self._table.name, self._place(chunk, row), None, error.message, chunk.original(row)
                )
                rejected.append((chunk.numbers[row], bad_row))
        parsed = frame_of(records).drop("time")
        parsed = parsed.with_columns(pl.col("flags") | (entries["flags"].gather(rows) & BACKFILL))
        places = np.array(rows, np.uint32)
        further = [name for name in FURTHER if name in parsed.columns or name in entries.columns]
        entries, parsed = (
            frame.with_columns(
                pl.lit(None, FURTHER[name]).alias(name) for name in further if name not in frame.columns
            )
            for frame in (entries, parsed)
        )
        replaced = (entries[column.name].clone().scatter(places, column) for column in parsed)
        return entries.with_columns(replaced), pl.Series(keep)

    def _valid_rows(
        self,
        values: pl.DataFrame,
        text: dict[str, pl.Series],
        chunk: Chunk,
        is_record: pl.Series,
        lacks_maximum: pl.Series,
    ) -> tuple[pl.Series, list[tuple[int, BadRow]]]:
        """Which rows to keep, and the bad rows with their first field at fault. Others are counted."""
        faults = {}
        for name in values.drop(DAY_FIRST_TIME, strict=False).columns:
            fault = values[name].is_null()
            if name in ("student_id", "item_id"):
                fault |= values[name] == ""
            faults[name] = fault if name in _OF_EVERY_KIND else fault & ~is_record
        is_faulty = pl.DataFrame(faults).select(pl.any_horizontal(pl.all())).to_series()
        is_header = self._repeats_header(chunk)
        is_ungraded = values["score"].is_nan().fill_null(False) & ~is_record & ~is_header
        is_empty = is_faulty & False
        if is_faulty.any():
            blanks = (as_text(column).str.strip_chars() == "" for column in chunk.cells.values())
            is_empty = pl.select(pl.all_horizontal(blanks)).to_series()
        self._report.skip(EMPTY_ROW, int(is_empty.sum()))
        self._report.skip(REPEATED_HEADER, int(is_header.sum()))
        self._report.skip(UNGRADED, int((is_ungraded & ~is_empty).sum()))
        is_bad = is_faulty & ~(is_empty | is_ungraded | is_header)
        self._check_marks((lacks_maximum & is_bad & ~is_record).arg_true(), text, chunk)
        bad_rows = is_bad.arg_true()
        self._bad_rows = len(bad_rows)
        rejected = list(chunk.broken)
        for row in bad_rows if self._report.skip_bad_rows else bad_rows.head(1):
            name = next(name for name, fault in faults.items() if fault[row])
            rejected.append((chunk.numbers[row], self._bad_row(name, text, chunk, row)))
        return ~(is_faulty | is_ungraded | is_header), rejected

    def _check_marks(self, above_one: pl.Series, text: dict[str, pl.Series], chunk: Chunk) -> None:
        """To skip the marks above 1 would keep a student's worst answers alone, and call 1 of 4 right."""
        self._marks_above_one += len(above_one)
        is_one_typo = self._marks_above_one == 1 and "score" not in self._columns
        if above_one.is_empty() or is_one_typo or scores.are_typos(self._marks_above_one, self._rows):
            return
        if self._format is WIDE:
            remedy = (
                "Put each question's maximum in its heading, as in 'Q1 /4', or pass --max-score if all have "
                "the same. If only some columns hold marks, give their pattern, as in --column 'score=Q*'."
            )
        elif "max_score" in self._columns:
            remedy = (
                f"Fill in {self._column_name('max_score')!r}, or pass --max-score for the rows without one."
            )
        else:
            remedy = (
                "Name the maximum's column with --column max_score=NAME, "
                "or pass --max-score if all have the same."
            )
            if "score" in self._columns and "correct" in self._columns:
                remedy += f" To go by {self._column_name('correct')!r} alone, pass --column score=."
        row = above_one[0]
        raise scores.no_maximum_error(self._bad_row("score", text, chunk, row), text["score"][row], remedy)

    def _reject(self, rejected: list[tuple[int, BadRow]], rows: int) -> None:
        many = max(len(rejected), self._bad_rows)
        for _, bad_row in sorted(rejected, key=itemgetter(0)):
            is_common = many > 1 and many * _ROWS_A_BAD_ROW > rows
            self._report.reject(bad_row, self._remedy(bad_row, many, rows) if is_common else None)

    def _remedy(self, bad_row: BadRow, many: int, rows: int) -> str:
        remedy = f"Correct it and its like: {many:,} of the first {rows:,} rows are at fault"
        for name in self._columns:
            if bad_row.column == self._column_name(name) and name in USUAL_NAMES:
                other = "" if name in _REQUIRED else f", or --column {name}= to do without"
                return f"{remedy}. If the column holds something else, pass --column {name}=NAME{other}"
        return remedy

    def _repeats_header(self, chunk: Chunk) -> pl.Series:
        """Files joined end to end keep their headers, in which `correct` would pass for a right answer."""
        found = pl.repeat(True, len(chunk.numbers), eager=True)
        for position, column in reversed(chunk.cells.items()):
            if column.dtype != pl.String or not found.any():
                return found & False
            name = self._table.header[position].strip(cells.SPACES)
            found &= column.str.strip_chars(cells.SPACES + '"').eq_missing(name)
        return found

    def _bad_row(self, name: str, text: dict[str, pl.Series], chunk: Chunk, row: int) -> BadRow:
        rule, column = _EXPECTED.get(name) or expected(name), self._column_name(name)
        if name == "score":
            column = (
                chunk.score_heading(row) if chunk.score_heading else column or self._column_name("correct")
            )
            most = str(text["max_score"][row]) if "max_score" in text else ""
            most = str(self._options.max_score or "") if scores.is_ungraded(most) else most
            rule = f"a mark out of {most.removesuffix('.0')}" if most else rule
        problem = cells.fault(str(text[name][row]), rule)
        return BadRow(self._table.name, self._place(chunk, row), column or None, problem, chunk.original(row))

    def _place(self, chunk: Chunk, row: int) -> str:
        return f"{self._table.unit} {chunk.numbers[row]}"

    def _column_name(self, name: str) -> str:
        return " ".join(
            dict.fromkeys(self._table.header[position] for position in self._columns.get(name, ()))
        )


def _indicated(skill: str, cell: str) -> str:
    return skill if cells.indicator(cell) else ""


def _side_by_side(columns: list[pl.Series], separator: str) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator=separator)).to_series()
