"""A table's rows as entries."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from masterystream.core.inputs.entry import BACKFILL, RETRY, SKILL_SEPARATOR
from masterystream.events.inputs.contract import HINTED_SCORE
from masterystream.events.inputs.dumps import CONFIGURATION, REVISION
from masterystream.events.inputs.rejections import shown
from masterystream.offline.reading.containers.tables import BLANKS, Chunk, as_text
from masterystream.offline.reading.entries import (
    DEFAULTS,
    FURTHER,
    KEPT,
    ORDER,
    PUBLISHED,
    SCHEMA,
    SOURCE_SCHEMA,
)
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.columns import named
from masterystream.offline.reading.fields.layouts import (
    ASSISTMENTS,
    DUMP,
    SEQUENCES,
    TABLE,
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
from masterystream.offline.reading.logs.bad_rows import RowChecker
from masterystream.offline.reading.logs.other_kinds import with_records
from masterystream.offline.reading.logs.samples import SAMPLE, without_other_samples
from masterystream.offline.reading.logs.skill_rows import (
    SKILL_NUMBER,
    with_collapsed_skills_split,
    with_skill_rows_merged,
)
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import Report

_STEP_SEPARATOR = " / "
_SWITCHES = {"attempt": cells.is_retry, "hint_used": cells.is_true, "backfill": cells.is_true}
_IDS = ("student_id", "event_id", "item_id", "course_id", "goal_id")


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
        with_skill_rows_merged(frame, table.name, report)
        if layout.format in (TABLE, ASSISTMENTS, SEQUENCES)
        else frame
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
        self._times = TimeColumn(table.name, self._layout.heading("timestamp"), options)
        marks = self._layout.heading("score") or self._layout.heading("correct")
        where = f"{table.name}, column {marks!r}" if marks else table.name
        self._scores = scores.ScoreColumn(where, layout.format.ungraded, options)
        self._checker = RowChecker(layout, options, report)
        self._kept = {
            name: at
            for name in (*options.keep, *((REVISION, CONFIGURATION) if layout.format is DUMP else ()))
            for at in (named(table.header, name) or self._columns.get(name, []))[:1]
        }
        self._skill_headings = self._indicated_skills()
        self.wanted = {*layout.record_columns.values(), *self._kept.values()}.union(*self._columns.values())

    def read(self, chunk: Chunk) -> pl.DataFrame:
        self._report.rows += len(chunk.numbers) + len(chunk.broken) + chunk.left_out.total()
        self._report.skipped += chunk.left_out
        text = self._text(chunk)
        is_record = pl.repeat(False, len(chunk.numbers), eager=True)
        if "type" in text:
            is_record = cells.by_distinct(text["type"].str.strip_chars(), names_another_kind, pl.Boolean)
        values = pl.DataFrame(self._values(text))
        marks = self._marks(text, chunk)
        values = values.with_columns(score=marks.score)
        if marks.maximum is not None:
            values = values.with_columns(max_score=marks.maximum)
        if "skills" in self._columns:
            values = values.with_columns(skills=self._skills(text, chunk))
        if "timestamp" in self._columns:
            values = values.hstack(self._read_times(text, chunk))
        is_valid = self._checker.valid_rows(values, text, chunk, is_record, marks.lacks_maximum)
        entries = self._entries(values).with_columns(**self._carried(text, chunk))
        if is_record.any():
            entries, is_valid = with_records(
                entries, is_valid, is_record, self._layout, text, chunk, self._tidy_id
            )
        self._checker.reject(chunk)
        return entries if is_valid.all() else entries.filter(is_valid)

    def settle(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Decide what only the whole of a column can tell."""
        frame = self._times.settle(frame)
        if self._times.are_elapsed:
            self._layout.report.has_elapsed_times = True
            unit = self._options.time_unit or "seconds (--time-unit says otherwise)"
            self._layout.report.notes.append(f"Times are no dates, but count from a start, in {unit}.")
        is_guess = self._format is TABLE and "max_score" not in self._options.columns
        warnings = self._scores.settle(self._layout.heading("max_score") if is_guess else None)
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

    def _marks(self, text: dict[str, pl.Series], chunk: Chunk) -> scores.Scores:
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
        times = self._times.read(text["timestamp"], partial(self._table.place, chunk))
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
        values = values.rename({"goal_id": "note"}, strict=False)  # as an entry holds it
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


def _indicated(skill: str, cell: str) -> str:
    return skill if cells.indicator(cell) else ""


def _side_by_side(columns: list[pl.Series], separator: str) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator=separator)).to_series()
