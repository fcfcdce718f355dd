"""A table from any container, as a header and chunks of cells."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.report import BadRow

HEADER_SEARCH_ROWS = 50
CHUNK_ROWS = 250_000

# By fastexcel's names for them.
_FORMULA_ERRORS = {
    "NA": "#N/A",
    "Name": "#NAME?",
    "Ref": "#REF!",
    "Div0": "#DIV/0!",
    "Num": "#NUM!",
    "Null": "#NULL!",
}


@dataclass
class Chunk:
    cells: dict[int, pl.Series]
    """The wanted columns, by their position in the header."""

    numbers: Sequence[int]
    """Each row's line or row number, as its user sees it."""

    original: Callable[[int], str]
    """The whole of the chunk's nth row, for saving a bad one."""

    broken: list[tuple[int, BadRow]] = field(default_factory=list)
    """Lines that could not be split into the header's columns, with their numbers."""


@dataclass
class Table:
    name: str
    header: list[str]
    chunks: Callable[[list[int]], Iterator[Chunk]]
    unit: str = "row"
    rows_above_header: int = 0
    is_text: bool = False
    """People edit text and spreadsheets, so their cells are tidied; other tables are taken exactly."""

    is_lossy: bool = False
    """Whether bytes that could not be decoded were replaced."""


def plain_name(name: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def header_strength(row: Sequence[str | None], known: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: by the known names in it, else by having several cells."""
    names = {plain_name(cell) for cell in row if cell and cell.strip()}
    return len(names.intersection(known)), min(len(names), 2)


def frame_table(frame: pl.LazyFrame, name: str) -> Table:
    header = frame.collect_schema().names()
    return Table(name, header, partial(_frame_chunks, frame, 1))


def _frame_chunks(frame: pl.LazyFrame, first_number: int, wanted: list[int]) -> Iterator[Chunk]:
    start = 0
    for cells in frame.select(pl.nth(wanted)).collect_batches(chunk_size=CHUNK_ROWS):
        yield Chunk(
            dict(zip(wanted, cells.get_columns(), strict=True)),
            range(first_number + start, first_number + start + cells.height),
            _Originals(frame.slice(start, cells.height)),
        )
        start += cells.height


class _Originals:
    """A chunk's rows with all of their columns, which are fetched only if a row is bad."""

    def __init__(self, rows: pl.LazyFrame) -> None:
        self._rows: pl.LazyFrame | pl.DataFrame = rows

    def __call__(self, index: int) -> str:
        if isinstance(self._rows, pl.LazyFrame):
            self._rows = self._rows.collect()
        return "\t".join("" if cell is None else str(cell) for cell in self._rows.row(index))


def pandas_table(frame: Any) -> Table:
    """Column by column, since polars' own conversion needs pyarrow. A named index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)

    def chunks(wanted: list[int]) -> Iterator[Chunk]:
        for start in range(0, len(frame), CHUNK_ROWS):
            rows = frame.iloc[start : start + CHUNK_ROWS]
            yield Chunk(
                {position: _from_pandas(rows.iloc[:, position]) for position in wanted},
                range(start + 1, start + 1 + len(rows)),
                partial(_pandas_row, rows),
            )

    return Table("the frame", [str(name) for name in frame.columns], chunks)


def _pandas_row(rows: Any, index: int) -> str:
    return "\t".join(map(str, rows.iloc[index]))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy(dtype="datetime64[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return text_column(column.astype(object).where(column.notna(), None).tolist())


def text_column(values: list[Any]) -> pl.Series:
    """Python values of any types, spelled as cells."""
    return pl.Series(
        [value if value is None or type(value) is str else _text(value) for value in values], dtype=pl.String
    )


def _text(value: Any) -> str:
    if isinstance(value, bytes):  # as old Parquet writers keep text
        return value.decode(errors="backslashreplace")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | tuple | set | np.ndarray):
        return repr(
            [_text(member) for member in (sorted(value, key=str) if isinstance(value, set) else value)]
        )
    is_whole = isinstance(value, float | np.floating) and abs(float(value)) < 2**53 and value == int(value)
    return str(int(value) if is_whole else value)


def workbook_tables(content: bytes, name: str, known: Collection[str]) -> list[Table]:
    """Each visible sheet that has anything in it."""
    import fastexcel

    try:
        workbook = fastexcel.read_excel(content)
        sheets = [
            workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
            for sheet in workbook.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise MasteryError(
            f"{name}: cannot be read as a workbook ({reason}). Unpack it if it is a zip."
        ) from None
    tables = []
    for sheet in sheets:
        if sheet.height and sheet.visible == "visible":
            cells = _cells(sheet)
            top = cells.head(HEADER_SEARCH_ROWS).rows()
            above = max(range(len(top)), key=lambda row: header_strength(top[row], known))
            chunks = partial(_frame_chunks, cells.slice(above + 1).lazy(), above + 2)
            header = [cell or "" for cell in top[above]]
            tables.append(Table(f"{name}, sheet {sheet.name!r}", header, chunks, "row", above, is_text=True))
    return tables


def _cells(sheet: Any) -> pl.DataFrame:
    """With each formula's error spelled as the spreadsheet shows it, and as its CSV would hold it."""
    values, unread = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(values).get_columns()
    errors = [
        (*error.offset_position, _FORMULA_ERRORS.get(found[1], "#VALUE!"))
        for error in (unread.errors if unread else ())
        if (found := re.search(r"Error\((\w+)\)", error.detail))
    ]
    for (column,), some in pl.DataFrame(errors, ["row", "column", "text"], orient="row").group_by("column"):
        columns[column].scatter(some["row"], some["text"])
    return pl.DataFrame(columns)
