"""Opening a file, whose kind is told by its content and not by its name."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, TextIO

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.containers.delimited import delimited_table
from masterystream.offline.reading.containers.sequences import sequence_table
from masterystream.offline.reading.containers.tables import Table, frame_table
from masterystream.offline.reading.containers.text import Text
from masterystream.offline.reading.containers.workbooks import workbook_tables
from masterystream.offline.reading.options import ENCODING_REMEDY

_GZIP, _PARQUET, _XLSX, _XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r"\{|\[\s*([\[\]{]|$)")  # not a title such as "[Export] Year 5"
_JSON_LINE = re.compile(r'^\{"[\w@]', re.MULTILINE)


@dataclass
class JsonText:
    name: str
    start: str
    """The first whole lines; `rest` has the others."""

    rest: Text


@contextmanager
def opened(
    path: str | PathLike[str], encoding: str | None, known: Collection[str]
) -> Iterator[list[Table] | JsonText]:
    """A file's tables, whose headers are found by the `known` names, or else its JSON text."""
    name = fspath(path)
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(open(name, "rb"))
            is_packed = stream.peek(2).startswith(_GZIP)
            if is_packed:
                stream = stack.enter_context(gzip.open(stream))
            mark = stream.peek(4)[:4]
            if mark == _PARQUET:
                yield [frame_table(pl.scan_parquet(stream.read() if is_packed else stream), name)]
            elif mark in (_XLSX, _XLS):
                yield workbook_tables(stream.read(), name, known)
            else:
                yield _text(stack.enter_context(_decoded(stream, encoding)), name, known)
    except (OSError, EOFError, zlib.error, pl.exceptions.ComputeError) as error:
        raise MasteryError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except UnicodeError as error:
        raise MasteryError(f"{name}: is not {encoding} text ({error}). {ENCODING_REMEDY}.") from None


def _decoded(stream: Any, encoding: str | None) -> TextIO:
    """Bytes that are not UTF-8 become U+FFFD, which stops the reading only in a column that is used."""
    try:
        return io.TextIOWrapper(stream, encoding or "utf-8-sig", "strict" if encoding else "replace")
    except LookupError:
        raise MasteryError(
            f"--encoding: {encoding!r} is not a known encoding. Try cp1252 or utf-16."
        ) from None


def _text(stream: TextIO, name: str, known: Collection[str]) -> list[Table] | JsonText:
    text = Text(stream, name)
    start = text.stretch().removeprefix("\ufeff")
    opening = start[:10_000].lstrip()
    if not opening and not start.strip():
        raise MasteryError(f"{name}: the file is empty.")
    if "\x00" in opening[:8]:
        raise MasteryError(f"{name}: is not UTF-8 text, Parquet, a workbook or gzip. {ENCODING_REMEDY}.")
    if _JSON_START.match(opening) or _JSON_LINE.search(opening):
        return JsonText(name, start, text)
    return [sequence_table(start, text) or delimited_table(start, text, known)]
