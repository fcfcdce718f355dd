"""Frames as tables of text, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

UNKNOWN = "-"
_MORE_PLACES = 3


class Column(NamedTuple):
    heading: str
    key: str
    style: str = ""  # a format specification. A column without one holds words


class Cell(NamedTuple):
    value: str
    interval: str


class Table(NamedTuple):
    columns: tuple[Column, ...]
    rows: list[list[Cell]]
    marked: list[bool]

    @property
    def has_intervals(self) -> bool:
        return any(cell.interval for row in self.rows for cell in row)


def cell(row: Mapping[str, Any], column: Column) -> Cell:
    value, low, high = (row.get(column.key + ending) for ending in ("", "_low", "_high"))
    return Cell(UNKNOWN if value is None else format(value, column.style), interval(low, high, column.style))


def interval(low: float | None, high: float | None, style: str) -> str:
    """Both ends, with as many more places as it takes to tell them apart."""
    if low is None or high is None:
        return ""
    sign, places, kind = style[:-2], int(style[-2]), style[-1]
    for more in range(_MORE_PLACES + 1):
        ends = [format(end, f"{sign}{places + more}{kind}") for end in (low, high)]
        if ends[0] != ends[1]:
            return " to ".join(ends)
    return ""


def table(frame: pl.DataFrame, *columns: Column, marked: pl.Expr | bool = False) -> Table:
    rows = frame.with_columns(marked=marked).to_dicts() if frame.height else []
    cells = [[cell(row, column) for column in columns] for row in rows]
    return Table(columns, cells, [bool(row["marked"]) for row in rows])


def aligned(title: str, shown: Table) -> Iterator[str]:
    """The table under its title, as lines for a terminal."""
    if not shown.rows:
        return
    yield ""
    yield title + (" (with 95% intervals)" if shown.has_intervals else "")
    rows = [[printable(f"{value} ({ends})" if ends else value) for value, ends in row] for row in shown.rows]
    rows.insert(0, [printable(column.heading) for column in shown.columns])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, marked in zip(rows, [False, *shown.marked], strict=True):
        yield ("* " if marked else "  ") + "  ".join(map(str.ljust, row, widths)).rstrip()


def printable(text: str) -> str:
    """A user's text with its control characters spelt out, so that a terminal does not obey them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def plain(parts: Mapping[str, Any]) -> dict[str, Any]:
    """A report's parts as JSON values: each frame becomes a list of rows."""
    return {name: part.to_dicts() if isinstance(part, pl.DataFrame) else part for name, part in parts.items()}


def frame_of(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A figure that cannot be known becomes null."""
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)
