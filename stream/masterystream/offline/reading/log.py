"""One reader for every kind of log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import Any, TypeAlias

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR
from masterystream.events.inputs.values import iso_time
from masterystream.offline.reading import warnings
from masterystream.offline.reading.containers.files import JsonText, opened
from masterystream.offline.reading.containers.tables import Table, frame_table, pandas_table
from masterystream.offline.reading.entries import IS_ERASURE, IS_RETRY, SCHEMA
from masterystream.offline.reading.fields.layouts import (
    DUMP,
    find_layout,
    header_names,
    missing_columns_error,
    missing_fields,
)
from masterystream.offline.reading.logs.identity import is_duplicate, with_derived_ids
from masterystream.offline.reading.logs.json_logs import read_json
from masterystream.offline.reading.logs.ordering import student_order, with_dated_erasures
from masterystream.offline.reading.logs.table_logs import read_table
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import Report

Source: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | Sequence[Any] | Any
"""A path, a polars or pandas frame, or a list of these."""


@dataclass(frozen=True)
class Log:
    frame: pl.DataFrame
    """An entry a row, in the order to apply. Retries are kept; duplicates are kept in a dump only."""

    report: Report


def read_log(source: Source, options: ReadOptions | None = None) -> Log:
    """Read one log or several as one. Raises MasteryError with the file, line, column and value at fault."""
    options = options or ReadOptions()
    report = Report(skip_bad_rows=options.skip_bad_rows)
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise MasteryError("No log was given.")
    frame = pl.concat(
        [with_derived_ids(part) for one in sources for part in _read_source(one, options, report)],
        how="diagonal",
    )
    dumps = [file.file for file in report.files if file.format == DUMP.name]
    if 0 < len(dumps) < len(report.files):
        raise MasteryError(
            f"{dumps[0]} is a dump of the answers topic, which keeps its recorded order and so cannot "
            "be merged with other logs. Read it alone, or replay them in turn with --state."
        )
    if report.voided_ids:
        standing = frame.filter(~pl.col("event_id").is_in(list(report.voided_ids)))
        report.skip("voided", frame.height - standing.height)
        frame = standing
    frame = with_dated_erasures(frame)
    is_new = ~is_duplicate(frame)
    _count(frame, is_new, report)
    if not dumps:
        if report.duplicates:
            frame = _changed(frame, lambda column: column.filter(is_new))
        if (order := student_order(frame)) is not None:
            frame = _changed(frame, lambda column: column.gather(order))
    return Log(frame.select(SCHEMA.names()), report)


def _changed(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """The frame is emptied a column at a time, so that memory never holds the log twice."""
    return pl.DataFrame([change(frame.drop_in_place(name)) for name in frame.columns])


def _read_source(source: Any, options: ReadOptions, report: Report) -> Iterator[pl.DataFrame]:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield from _read_tables([frame_table(source.lazy(), "the frame")], options, report)
    elif isinstance(source, str | PathLike):
        with opened(source, options.encoding, header_names(options.columns)) as content:
            if isinstance(content, JsonText):
                read = read_json(content, options, report)
                yield from _read_tables([read], options, report) if isinstance(read, Table) else [read]
            elif content:
                yield from _read_tables(content, options, report)
            else:
                raise MasteryError(f"{source}: the workbook is empty.")
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield from _read_tables([pandas_table(source)], options, report)
    else:
        raise MasteryError(f"A log is a path or a pandas or polars frame, not {type(source).__name__}.")


def _read_tables(tables: list[Table], options: ReadOptions, report: Report) -> Iterator[pl.DataFrame]:
    """Every table with a log's columns. A workbook's other sheets are passed over, with a note."""
    missing = {table.name: missing_fields(table.header, options.columns) for table in tables}
    logs = [table for table in tables if not missing[table.name]]
    if not logs:
        nearest = min(tables, key=lambda table: len(missing[table.name]))
        find_layout(nearest.header, options.columns, nearest.name)  # a misspelt --column is named first
        raise missing_columns_error(nearest.name, nearest.header, missing[nearest.name])
    layouts = [find_layout(table.header, options.columns, table.name) for table in logs]
    layouts[0].report.notes += [
        f"Not read, as it lacks a log's columns: {name}." for name, fields in missing.items() if fields
    ]
    report.warnings += warnings.logged(warnings.sheets_lacking_a_field(missing))
    for table, layout in zip(logs, layouts, strict=True):
        report.files.append(layout.report)
        yield read_table(table, layout, options, report)


def _count(frame: pl.DataFrame, is_new: pl.Series, report: Report) -> None:
    report.duplicates = frame.height - int(is_new.sum())
    kinds = frame.select(erasure=IS_ERASURE, retry=IS_RETRY & is_new)
    for kind in kinds:
        report.skip(kind.name, int(kind.sum()))
    counts = is_new & ~kinds["erasure"] & ~kinds["retry"]

    def counted(name: str) -> pl.Series:
        return frame[name].filter(counts)

    report.answers = int(counts.sum())
    report.score_sum = float(counted("score").sum())
    students, items, courses, skill_lists = (
        counted(name).unique().cast(pl.String).to_list()
        for name in ("student_id", "item_id", "course_id", "skills")
    )
    skills = {skill for listed in skill_lists for skill in listed.split(SKILL_SEPARATOR) if skill}
    report.students, report.items, report.skills = len(students), len(items), len(skills)
    found = [
        warnings.look_alike_skills(skills),
        warnings.joined_skills(skills),
        warnings.reused_ids(frame, ~is_new),
    ]
    for field, names in (("student_id", students), ("item_id", items), ("skill", skills)):
        found += [warnings.float_ids(field, names), warnings.placeholders(field, names)]
    report.warnings += warnings.logged(chain(*found, warnings.placeholders("course_id", courses)))
    times = frame["time"].filter(counts & (frame["time"] != NO_TIME))
    if len(times):
        report.first_time, report.last_time = (
            iso_time(times[at]) for at in (times.arg_min() or 0, times.arg_max() or 0)
        )
