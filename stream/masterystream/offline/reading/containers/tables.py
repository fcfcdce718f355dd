"""A table from any container, as a header and chunks of cells."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from masterystream.offline.reading.report import BadRow

HEADER_SEARCH_ROWS = 50
SAMPLE_ROWS = 300
CHUNK_ROWS = 250_000
BLANKS = ("", ".", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "NaT", "None", "\\N")
"""What tools write for no value. In a student's, item's, course's or skill's name they are text."""

NO_VALUE = (*BLANKS, "-")
_LONGEST_NAME = 1_000


@dataclass
class Chunk:
    cells: dict[int, pl.Series]
    """The wanted columns, by their position in the header."""

    numbers: Sequence[int]
    """Each row's line or row number, as its user sees it."""

    original: Callable[[int], str]
    """The whole of the chunk's nth row, for saving a bad one."""

    broken: list[tuple[int, BadRow]] = field(default_factory=list)
    """The bad rows, with their numbers: at first, lines that could not be split into the header's columns."""

    indices: NDArray[np.int64] | None = None
    """Each row's place among the source's rows, from 0. `Table.read` fills it in."""

    left_out: Counter[str] = field(default_factory=Counter)
    """What reshaping found to be no answer, by reason."""

    score_heading: Callable[[int], str] | None = None
    """The column that the nth row's score is from, where rows were made from a column a question."""


@dataclass
class Table:
    name: str
    header: list[str]
    chunks: Callable[[list[int]], Iterator[Chunk]]
    """The wanted columns of all rows. It may be called once."""

    peek: Callable[[list[int], int], dict[int, pl.Series]]
    """The wanted columns of up to so many first rows. It may be called before `chunks`."""

    unit: str = "row"
    rows_above_header: int = 0
    is_text: bool = False
    """People edit text and spreadsheets, so their cells are tidied; other tables are taken exactly."""

    is_lossy: bool = False
    """Whether bytes that could not be decoded were replaced."""

    def read(self, wanted: Iterable[int]) -> Iterator[Chunk]:
        start = 0
        for chunk in self.chunks(sorted(set(wanted))):
            if chunk.indices is None:
                chunk.indices = np.arange(start, start + len(chunk.numbers))
                if chunk.broken:
                    chunk.indices += np.searchsorted([number for number, _ in chunk.broken], chunk.numbers)
                start += len(chunk.numbers) + len(chunk.broken)
            yield chunk

    def place(self, chunk: Chunk, row: int) -> str:
        return f"{self.unit} {chunk.numbers[row]}"

    def bad_row(self, chunk: Chunk, row: int, column: str | None, problem: str) -> tuple[int, BadRow]:
        """With its number, as `Chunk.broken` holds one."""
        return chunk.numbers[row], BadRow(
            self.name, self.place(chunk, row), column, problem, chunk.original(row)
        )

    def reshaped(self, added: list[str], chunks: Callable[[list[int]], Iterator[Chunk]]) -> "Table":
        """With other rows, and further columns. Its samples stay those of this table."""

        def peek(wanted: list[int], rows: int) -> dict[int, pl.Series]:
            return self.peek([position for position in wanted if position < len(self.header)], rows)

        return replace(self, header=[*self.header, *added], chunks=chunks, peek=peek)

    def sample(self, position: int) -> list[str]:
        """A column's first cells, by which its content is judged."""
        if position not in self._samples:
            self._samples[position] = [cell.strip() for cell in as_text(self._first_rows[position])]
        return self._samples[position]

    def filled(self, position: int) -> list[str]:
        return [cell for cell in self.sample(position) if cell not in NO_VALUE]

    def is_empty(self, position: int) -> bool:
        """Whether a column has nothing in its first chunk, which is the whole of most files."""
        if self.filled(position):
            return False
        return bool(
            as_text(self.peek([position], CHUNK_ROWS)[position]).str.strip_chars().is_in(NO_VALUE).all()
        )

    @cached_property
    def _first_rows(self) -> dict[int, pl.Series]:
        return self.peek(list(range(len(self.header))), SAMPLE_ROWS)

    @cached_property
    def _samples(self) -> dict[int, list[str]]:
        return {}


@lru_cache(maxsize=100_000)
def plain_name(name: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def header_strength(row: Sequence[str], known: Collection[str]) -> tuple[int, int, int]:
    """How much a row looks like the header: by several known names, else by having many different cells.

    One known name says little, as a title may be `Date` and a score `Correct`.
    """
    cells = {cell for cell in row if cell.strip()}
    usual = len({plain_name(cell) for cell in cells if len(cell) < _LONGEST_NAME}.intersection(known))
    whole = sum(";" not in cell and "\t" not in cell for cell in cells)  # not split at a decimal comma
    has_row_names = len(row) > 2 and not row[0].strip() and whole == len(row) - 1
    return usual * (usual > 1), whole + has_row_names, usual


def frame_table(frame: pl.LazyFrame, name: str, first_number: int = 1) -> Table:
    def peek(wanted: list[int], rows: int) -> dict[int, pl.Series]:
        return dict(zip(wanted, frame.head(rows).select(pl.nth(wanted)).collect(), strict=True))

    return Table(name, frame.collect_schema().names(), partial(_frame_chunks, frame, first_number), peek)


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

    def peek(wanted: list[int], rows: int) -> dict[int, pl.Series]:
        return {position: _from_pandas(frame.iloc[:rows, position]) for position in wanted}

    return Table("the frame", [str(name) for name in frame.columns], chunks, peek)


def _pandas_row(rows: Any, index: int) -> str:
    return "\t".join(map(str, rows.iloc[index]))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy(dtype="datetime64[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return text_column(column.astype(object).where(column.notna(), None).tolist())


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text without nulls. A frame's 7.0 is the integer that a missing value made a float."""
    if column.dtype.is_float():
        value = pl.first().fill_nan(None)
        is_whole = (value == value.floor()) & (value.abs() < 2**53)
        whole = value.cast(pl.Int64, strict=False).cast(pl.String)
        text = pl.when(is_whole).then(whole).otherwise(value.cast(pl.String))
        column = column.to_frame().select(text).to_series()
    elif column.dtype.is_nested():
        encoded = column.to_frame("x").to_struct().struct.json_encode().str.slice(len('{"x":')).str.head(-1)
        column = encoded.replace("null", "")
    elif column.dtype in (pl.Object, pl.Duration, pl.Binary):
        column = text_column(column.to_list())
    return column.cast(pl.String).fill_null("")


def text_column(values: list[Any]) -> pl.Series:
    """Python values of any types, spelled as cells."""
    return pl.Series(
        [value if value is None or type(value) is str else cell_text(value) for value in values],
        dtype=pl.String,
    )


def cell_text(value: Any) -> str:
    if isinstance(value, bytes):  # as old Parquet writers keep text
        return value.decode(errors="backslashreplace")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, list | tuple | set | np.ndarray):
        return repr(
            [cell_text(member) for member in (sorted(value, key=str) if isinstance(value, set) else value)]
        )
    is_whole = isinstance(value, float | np.floating) and abs(float(value)) < 2**53 and value == int(value)
    return str(int(value) if is_whole else value)
