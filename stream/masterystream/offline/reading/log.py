"""One reader for every kind of log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeAlias

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME
from masterystream.events.inputs.dumps import CONFIGURATION, REVISION
from masterystream.offline.reading import warnings
from masterystream.offline.reading.containers.files import JsonText, opened
from masterystream.offline.reading.containers.tables import Table, frame_table, pandas_table
from masterystream.offline.reading.entries import DEFAULTS, FURTHER, KEPT, PUBLISHED, SCHEMA, SOURCE_SCHEMA
from masterystream.offline.reading.fields.columns import known_names, listing
from masterystream.offline.reading.fields.layouts import (
    DUMP,
    Layout,
    find_layout,
    header_names,
    missing_fields,
)
from masterystream.offline.reading.logs.amendments import with_voids_assigned
from masterystream.offline.reading.logs.counting import count
from masterystream.offline.reading.logs.identity import conflicts, is_duplicate, with_derived_ids
from masterystream.offline.reading.logs.json_logs import read_json
from masterystream.offline.reading.logs.ordering import student_order, with_dated_erasures
from masterystream.offline.reading.logs.table_logs import read_table
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import Report
from masterystream.offline.reading.shapes import lists, wide
from masterystream.offline.reading.shapes.long_form import Reading
from masterystream.offline.reading.shapes.unreadable import unreadable_error

Source: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | Sequence[Any] | Any
"""A path, a polars or pandas frame, or a list of these."""


@dataclass(frozen=True)
class Log:
    frame: pl.DataFrame
    """An entry a row, in the order to apply. Retries are kept; duplicates are kept in a dump only.

    A row that repeats an id with other content comes last, for the step to reject as a conflict.
    """

    report: Report
    kept: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For each row of `frame`, the columns named in `ReadOptions.keep`: text, or null for none."""

    sources: pl.DataFrame = field(default_factory=pl.DataFrame)
    """With `ReadOptions.source_rows`, each row's `source` file and its `source_row` there, counted from 0."""

    revisions: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For a dump that has them, each row's `revision` and `configuration`."""


def read_log(source: Source, options: ReadOptions | None = None) -> Log:
    """Read one log or several as one. Raises MasteryError with the file, line, column and value at fault."""
    options = options or ReadOptions()
    report = Report(skip_bad_rows=options.skip_bad_rows)
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise MasteryError("No log was given.")
    reading = Reading(options, report)
    frame = pl.concat(
        [with_derived_ids(part) for one in sources for part in _read_source(one, reading)], how="diagonal"
    )
    is_dump = _is_dump(report, options)
    frame = with_dated_erasures(frame if is_dump else with_voids_assigned(frame))
    is_new = ~is_duplicate(frame)
    count(frame, is_new, report)
    if not is_dump:
        frame = _in_order(frame, is_new)
    if options.source_rows and frame.is_empty():
        frame = pl.concat([frame, pl.DataFrame(schema=SOURCE_SCHEMA)], how="diagonal")
    rows = frame.select(SOURCE_SCHEMA.names() if options.source_rows else [])
    return Log(
        _entries(frame, is_dump),
        report,
        _kept(frame, options, report),
        rows,
        _revisions(frame) if is_dump else pl.DataFrame(),
    )


def _in_order(frame: pl.DataFrame, is_new: pl.Series) -> pl.DataFrame:
    conflicting = conflicts(frame, is_new)
    if not is_new.all():
        frame = _changed(frame, lambda column: column.filter(is_new))
    if (order := student_order(frame)) is not None:
        frame = _changed(frame, lambda column: column.gather(order))
    return frame if conflicting.is_empty() else pl.concat([frame, conflicting])


def _entries(frame: pl.DataFrame, is_dump: bool) -> pl.DataFrame:
    """Less the columns that served only the reading."""
    further = [frame[name].fill_null(DEFAULTS[name]) for name in FURTHER if name in frame.columns]
    used = [column for column in further if (column != DEFAULTS[column.name]).any()]
    if is_dump:  # older dumps do not say
        published = frame.get_column(
            PUBLISHED, default=pl.repeat(None, frame.height, dtype=pl.Int64, eager=True)
        )
        used.append(published.fill_null(NO_TIME).alias(PUBLISHED))
    return frame.select(SCHEMA.names()).with_columns(used)


def _revisions(frame: pl.DataFrame) -> pl.DataFrame:
    if not {KEPT + REVISION, KEPT + CONFIGURATION} <= {*frame.columns}:
        return pl.DataFrame()
    numbers = frame[KEPT + REVISION].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    return pl.DataFrame({REVISION: numbers, CONFIGURATION: frame[KEPT + CONFIGURATION]})


def _is_dump(report: Report, options: ReadOptions) -> bool:
    dumps = [file.file for file in report.files if file.format == DUMP.name]
    if 0 < len(dumps) < len(report.files) and not options.merge_dumps:
        raise MasteryError(
            f"{dumps[0]} is a dump of the answers topic, which keeps its recorded order and so cannot "
            "be merged with other logs. Read it alone, or replay them in turn with --state."
        )
    return len(dumps) == len(report.files)


def _kept(frame: pl.DataFrame, options: ReadOptions, report: Report) -> pl.DataFrame:
    for name in options.keep:
        if KEPT + name not in frame.columns:
            columns = [column for file in report.files for names in file.columns.values() for column in names]
            columns = [*(column for file in report.files for column in file.unused_columns), *columns]
            others = f" The columns are {listing(list(dict.fromkeys(columns)))}." if columns else ""
            raise MasteryError(f"No log has a column or field named {name!r}.{others}")
    return pl.DataFrame({name: frame[KEPT + name] for name in options.keep})


def _changed(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """The frame is emptied a column at a time, so that memory never holds the log twice."""
    return pl.DataFrame([change(frame.drop_in_place(name)) for name in frame.columns])


def _read_source(source: Any, reading: Reading) -> Iterator[pl.DataFrame]:
    options = reading.options
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield from _read_tables([frame_table(source.lazy(), "the frame")], reading)
    elif isinstance(source, str | PathLike):
        known = header_names(options.columns) | known_names(wide.NAMES, lists.NAMES)
        with opened(source, options.encoding, known) as content:
            if isinstance(content, JsonText):
                read = read_json(content, options, reading.report)
                yield from _read_tables([read], reading) if isinstance(read, Table) else [read]
            elif content:
                yield from _read_tables(content, reading)
            else:
                raise MasteryError(f"{source}: the workbook is empty.")
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield from _read_tables([pandas_table(source)], reading)
    else:
        raise MasteryError(f"A log is a path or a pandas or polars frame, not {type(source).__name__}.")


def _read_tables(tables: list[Table], reading: Reading) -> Iterator[pl.DataFrame]:
    """Every table that is a log. A workbook's other sheets are passed over, with a note."""
    options, report = reading.options, reading.report
    missing = {table.name: missing_fields(table, options.columns) for table in tables}
    layouts = _layouts(tables, missing, reading)
    if not layouts:
        nearest = min(tables, key=lambda table: len(missing[table.name]))
        find_layout(nearest, options.columns)  # a misspelt --column is named first
        raise unreadable_error(nearest, missing[nearest.name])
    for layout in layouts:
        del missing[layout.table.name]
    layouts[0].report.notes += [f"Not read, as it lacks a log's columns: {name}." for name in missing]
    report.warn(warnings.sheets_lacking_a_field(missing))
    for layout in layouts:
        report.files.append(layout.report)
        yield read_table(layout, options, report)


def _layouts(tables: list[Table], missing: dict[str, list[str]], reading: Reading) -> list[Layout]:
    """Beside a sheet with a row an answer, one with a column a question is only a summary of it."""
    chosen = reading.options.columns
    long = (
        lists.list_layout(table, reading) or (None if missing[table.name] else find_layout(table, chosen))
        for table in tables
    )
    return [*filter(None, long)] or [*filter(None, (wide.wide_layout(table, reading) for table in tables))]
