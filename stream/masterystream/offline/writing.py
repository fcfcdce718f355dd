"""Rows out, as JSON Lines, CSV or Parquet by the file's extension."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, BinaryIO, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

import msgspec
import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.offline.files import STANDARD_OUTPUT, whole_file

Columns: TypeAlias = Mapping[str, Any]

_EXTENSIONS = (".jsonl", ".ndjson", ".csv", ".parquet")
_SCALARS = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
# A spreadsheet runs a cell that starts so. Quotes before it match too, so that the guard can be undone.
FORMULA = r"^'*\s*[=+\-@\t\r]"
_PLAIN_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"
_json_lines = msgspec.json.Encoder().encode_lines


def columns_of(*shapes: type) -> dict[str, Any]:
    """The columns of a table that holds rows of any of these TypedDicts."""
    hints = {name: hint for shape in shapes for name, hint in get_type_hints(shape).items()}
    return {name: _column_type(hints[name]) for name in sorted(hints, key=lambda name: name != "type")}


def _column_type(hint: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _column_type(next(part for part in parts if part is not NoneType))
    if origin is Literal:
        return _column_type(type(parts[0]))
    if origin is dict:  # of any shape, so it is held as JSON text
        return pl.String
    if origin is list:
        return pl.List(_column_type(parts[0]))
    return _SCALARS.get(hint) or pl.Struct(columns_of(hint))


def frame_of(rows: Iterable[Any], columns: Columns) -> pl.DataFrame:
    lines = _json_lines(rows)
    return pl.read_ndjson(lines, schema=columns) if lines else pl.DataFrame(schema=columns)


class Writer:
    """Takes rows a chunk at a time. This one keeps them in memory."""

    is_tabular = True  # whether a frame is the cheaper form to give it

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._chunks = [pl.DataFrame(schema=columns)]

    def write_frame(self, frame: pl.DataFrame) -> None:
        self._chunks.append(frame)

    def write_rows(self, rows: Iterable[Any]) -> None:
        self.write_frame(frame_of(rows, self.columns))

    def frame(self) -> pl.DataFrame:
        return pl.concat(self._chunks)


class _JsonLines(Writer):
    is_tabular = False

    def __init__(self, columns: Columns, file: BinaryIO) -> None:
        super().__init__(columns)
        self._file = file

    def write_frame(self, frame: pl.DataFrame) -> None:
        frame.write_ndjson(self._file)

    def write_rows(self, rows: Iterable[Any]) -> None:
        self._file.write(_json_lines(rows))


class _Csv(Writer):
    def __init__(self, columns: Columns, file: BinaryIO) -> None:
        super().__init__(columns)
        self._file = file
        pl.DataFrame(schema=dict.fromkeys(columns, pl.String)).write_csv(file)

    def write_frame(self, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(_as_json(name) for name, kind in frame.schema.items() if kind.is_nested())
        text = pl.col(pl.String)
        risky = text.str.contains(FORMULA)
        if any(frame.select(risky.any()).row(0)):
            guarded = pl.when(risky & ~text.str.contains(_PLAIN_NUMBER)).then("'" + text).otherwise(text)
            frame = frame.with_columns(guarded.name.keep())
        frame.write_csv(self._file, include_header=False)


def _as_json(name: str) -> pl.Expr:
    """polars encodes only structs, so the value goes in one and is cut out again."""
    encoded = pl.struct(_=name).struct.json_encode().str.strip_prefix('{"_":').str.head(-1)
    return pl.when(pl.col(name).is_not_null()).then(encoded).alias(name)


class _Parquet(Writer):
    """Parquet cannot be appended to, so chunks wait on disk and are streamed into one file."""

    def __init__(self, columns: Columns, draft: Path) -> None:
        super().__init__(columns)
        self._draft = draft
        self._parts: list[Path] = []
        self.write_frame(self.frame())

    def write_frame(self, frame: pl.DataFrame) -> None:
        self._parts.append(self._draft.with_name(f"{len(self._parts)}.arrow"))
        frame.write_ipc(self._parts[-1], compression="lz4")

    def finish(self) -> None:
        pl.scan_ipc(self._parts, glob=False).sink_parquet(self._draft)


def check_format(path: Path | None) -> None:
    if path not in (None, STANDARD_OUTPUT) and path.suffix.lower() not in _EXTENSIONS:
        raise MasteryError(f"{path}: end the name with .jsonl, .csv or .parquet, to choose its format.")


@contextmanager
def writing(path: Path, columns: Columns) -> Iterator[Writer]:
    """A writer whose file appears only if no error ends the block. `-` is JSON Lines on standard output."""
    check_format(path)
    if path == STANDARD_OUTPUT:
        yield _JsonLines(columns, sys.stdout.buffer)
        return
    extension = path.suffix.lower()
    with whole_file(path) as draft:
        if extension == ".parquet":
            parquet = _Parquet(columns, draft)
            yield parquet
            parquet.finish()
        else:
            with draft.open("wb") as file:
                yield (_Csv if extension == ".csv" else _JsonLines)(columns, file)
