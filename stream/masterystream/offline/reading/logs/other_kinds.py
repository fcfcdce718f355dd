"""A table's rows whose `type` is not an answer. The contract's parser reads them, one by one."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Entry
from masterystream.events.inputs.parser import entry_of
from masterystream.events.inputs.rejections import Rejected
from masterystream.offline.reading.containers.tables import Chunk, as_text
from masterystream.offline.reading.entries import FURTHER, frame_of
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.layouts import Layout

_TO_BE_DERIVED = "-"


def with_records(
    entries: pl.DataFrame,
    is_valid: pl.Series,
    is_record: pl.Series,
    layout: Layout,
    text: Mapping[str, pl.Series],
    chunk: Chunk,
    tidy: Callable[[str], str],
) -> tuple[pl.DataFrame, pl.Series]:
    """The entries with the parser's in these rows, and which are still valid. Others join `chunk.broken`."""
    candidates, keep = (is_record & is_valid).arg_true(), is_valid.to_numpy(writable=True)
    own = _own_cells(layout, text, chunk, entries["score"])[candidates]
    rows, records = [], []
    for row, fields in zip(candidates, own.iter_rows(named=True), strict=True):
        try:
            records.append(_entry(fields, tidy))
            rows.append(row)
        except Rejected as error:
            keep[row] = False
            chunk.broken.append(layout.table.bad_row(chunk, row, None, error.message))
    places = np.array(rows, np.uint32)
    # The times stay, as only a whole column tells how to read its dates.
    parsed = (
        frame_of(records).drop("time").with_columns(pl.col("flags") | (entries["flags"][places] & BACKFILL))
    )
    further = [name for name in FURTHER if name in parsed.columns or name in entries.columns]
    entries, parsed = (
        frame.with_columns(pl.lit(None, FURTHER[name]).alias(name) for name in further if name not in frame)
        for frame in (entries, parsed)
    )
    replaced = (entries[column.name].clone().scatter(places, column) for column in parsed)
    return entries.with_columns(replaced), pl.Series(keep)


def _own_cells(layout: Layout, text: Mapping[str, pl.Series], chunk: Chunk, score: pl.Series) -> pl.DataFrame:
    """The columns named as a record's fields, and those that were found for an answer's."""
    own = {
        name: as_text(chunk.cells[at]) for name, at in layout.record_columns.items() if name != "timestamp"
    }
    own |= {name: text[name] for name in ("type", "student_id", "event_id") if name in text}
    if "skills" in text:
        own = {"skill": text["skills"], "skills": text["skills"]} | own
    if layout.columns.keys() & {"score", "correct"}:  # a regrade may be in marks, too
        own["score"] = as_text(score).zip_with(score.is_not_null(), text["score"])
    return pl.DataFrame(own)


def _entry(row: Mapping[str, str], tidy: Callable[[str], str]) -> Entry:
    fields = {name: _value(name, cell, tidy) for name, cell in row.items() if cell.strip()}
    entry = entry_of({"event_id": _TO_BE_DERIVED, **fields}, NO_TIME)
    if "event_id" not in fields:
        entry.event_id = ""
    return entry


def _value(name: str, cell: str, tidy: Callable[[str], str]) -> Any:
    """A cell that cannot be tidied is passed on in a list, which the contract rejects by its field's name."""
    try:
        if name == "context":
            return json.loads(cell)
        if name == "skills":
            return cells.names(cell, tidy)
        return scores.mark(cell) if name == "score" else tidy(cell.strip() if name == "type" else cell)
    except (ValueError, RecursionError):
        return [[cell]]
