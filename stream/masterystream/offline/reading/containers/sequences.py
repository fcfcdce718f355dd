"""The text files of knowledge-tracing research, which give each student a few lines of lists.

They become a table with a row a student, whose cells hold the lists.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from masterystream.offline.reading.containers.tables import Chunk, Table
from masterystream.offline.reading.containers.text import Text
from masterystream.offline.reading.report import BadRow

# What the lines after a student's first hold: in the files of DKT and DKVMN, of AKT, and of pyKT.
_LAYOUTS: tuple[tuple[str, ...], ...] = (
    ("concepts", "responses"),
    ("questions", "concepts", "responses"),
    ("questions", "concepts", "responses", "timestamps", "usetimes"),
)
_FIRST_LINE = re.compile(r"(?:[^,]+,)? *\d+")  # a count or an id, or both
_RESPONSES = re.compile(r"(?:-1|[01])(?:\.0)?(?:, *(?:-1|[01])(?:\.0)?)*")
_ABSENT = "NA"
_LINES_TRIED = 120
_STUDENTS_AT_ONCE = 2_000

Record = list[tuple[int, str]]
"""A student's lines, each with its number."""


def sequence_table(start: str, text: Text) -> Table | None:
    """None unless most of the first lines fit one of the layouts."""
    top = list(_numbered(start.split("\n", _LINES_TRIED)[:_LINES_TRIED]))
    if not top or not _FIRST_LINE.fullmatch(top[0][1]) or len({_length(line) for _, line in top}) == 1:
        return None
    whole = {lists: [it for it in _records(top, lists) if len(it) > len(lists)] for lists in _LAYOUTS}
    valid = {lists: [it for it in records if _fits(it, lists)] for lists, records in whole.items()}
    lists = max(_LAYOUTS, key=lambda lists: len(valid[lists]) * (1 + len(lists)))
    if not valid[lists] or 2 * len(valid[lists]) < len(whole[lists]):
        return None
    lines = _numbered(chain(start[:-1].split("\n"), text.lines()))
    return _table(text, lists, valid[lists], _records(lines, lists))


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Lines that are not empty, less the commas that end or pad them."""
    stripped = (line.replace("\t", ",").replace(";", ",").strip(", \n") for line in lines)
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def _records(lines: Iterable[tuple[int, str]], lists: tuple[str, ...]) -> Iterator[Record]:
    remaining = iter(lines)
    return iter(lambda: list(islice(remaining, 1 + len(lists))), [])


def _length(line: str) -> int:
    return line.count(",") + 1


def _fits(record: Record, lists: tuple[str, ...]) -> bool:
    first, *lines = (line for _, line in record)
    return bool(
        _FIRST_LINE.fullmatch(first)
        and _RESPONSES.fullmatch(lines[lists.index("responses")])
        and len({_length(line) for line in lines if line != _ABSENT}) == 1
    )


def _table(text: Text, lists: tuple[str, ...], sample: list[Record], records: Iterator[Record]) -> Table:
    given = [at for at in range(1, len(lists) + 1) if any(record[at][1] != _ABSENT for record in sample)]
    id_place = _id_place(sample, lists)
    header = [lists[at - 1] for at in given] + ["uid"] * (id_place is not None)

    def row(record: Record) -> list[str]:
        cells = [record[at][1] for at in given]
        return cells if id_place is None else [*cells, record[0][1].split(",")[id_place]]

    def columns(some: list[Record], wanted: list[int]) -> dict[int, pl.Series]:
        rows = [*map(row, some)]
        return {
            position: pl.Series([cells[position] for cells in rows], dtype=pl.String) for position in wanted
        }

    def chunk(some: list[Record], wanted: list[int]) -> Chunk:
        whole, broken = [], []
        for record in some:
            if len(record) > len(lists) and _FIRST_LINE.fullmatch(record[0][1]):
                whole.append(record)
            else:
                problem = (
                    f"expected a student's {len(lists) + 1} lines, of which the first is a count or an id"
                )
                broken.append(
                    (record[0][0], BadRow(text.name, f"line {record[0][0]}", None, problem, _text(record)))
                )
        numbers = [record[0][0] for record in whole]
        return Chunk(columns(whole, wanted), numbers, lambda at: _text(whole[at]), broken)

    def chunks(wanted: list[int]) -> Iterator[Chunk]:
        while some := list(islice(records, _STUDENTS_AT_ONCE)):
            yield chunk(some, wanted)

    def peek(wanted: list[int], _: int) -> dict[int, pl.Series]:
        return columns(sample, wanted)

    return Table(text.name, header, chunks, peek, "line", is_text=True, is_lossy=text.is_lossy)


def _id_place(sample: list[Record], lists: tuple[str, ...]) -> int | None:
    """Where a student's first line has their id: before a count of answers, or after a running number."""
    firsts = [record[0][1].split(",") for record in sample]
    if any(len(first) < 2 for first in firsts):
        return None
    counts = [_length(record[1 + lists.index("responses")][1]) for record in sample]
    return 0 if [int(first[1]) for first in firsts] == counts else -1


def _text(record: Record) -> str:
    return "\n".join(line for _, line in record)
