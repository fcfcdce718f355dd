"""CSV and its relatives. Polars splits the regular stretches; the csv module splits the others."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from io import StringIO

import polars as pl

from masterystream.offline.reading.containers.tables import HEADER_SEARCH_ROWS, Chunk, Table, header_strength
from masterystream.offline.reading.containers.text import Text
from masterystream.offline.reading.report import BadRow

_SEPARATORS = ",\t;|"
_LONGEST_COMPARED = 100_000  # characters of a line, in the search for the header
_WIDEST_FOR_POLARS = 1_000  # columns; the pattern of a wider row is too large to compile
_LINES_A_ROW = 1_000  # or each of many unclosed quotes would be followed to the end of the file
_BARE_SCORES = re.compile(r"(?:(?:[01](?:\.\d+)?|NA|)[,\t;]){2,}+(?:[01](?:\.\d+)?|NA|)")


def delimited_table(start: str, text: Text, known: Collection[str]) -> Table:
    """The table in `start`, which is whole lines, and the rest of `text`."""
    lines = start.split("\n", HEADER_SEARCH_ROWS + _LINES_A_ROW)
    candidates = (
        (above, separator, _header_at(lines, above, separator, _LONGEST_COMPARED)[0])
        for above in range(min(len(lines), HEADER_SEARCH_ROWS))
        for separator in _SEPARATORS
    )
    above, separator, _ = max(candidates, key=lambda found: header_strength(found[2], known))
    header, end = _header_at(lines, above, separator, len(start))
    if all(_BARE_SCORES.fullmatch(line) for line in lines[:HEADER_SEARCH_ROWS] if line):
        header, above, end = [str(number) for number in range(1, len(header) + 1)], 0, 0
    first = "\n".join(lines[end:])

    def peek(wanted: list[int], rows: int) -> dict[int, pl.Series]:
        some = "".join(line + "\n" for line in first.split("\n", rows)[:-1]) or "\n"
        return next(_Body(Text(StringIO(), text.name), separator, len(header), some, 1).chunks(wanted)).cells

    body = _Body(text, separator, len(header), first, end + 1)
    return Table(text.name, header, body.chunks, peek, "line", above, is_text=True, is_lossy=text.is_lossy)


def _header_at(lines: list[str], start: int, separator: str, longest: int) -> tuple[list[str], int]:
    """The cells of a header that begins at this line, and the line after it. A question may span lines."""
    line = lines[start][:longest]
    with suppress(csv.Error):
        if line.count('"') % 2:
            following = (line[:longest] + "\n" for line in lines[start : start + _LINES_A_ROW])
            reader = csv.reader(following, delimiter=separator, strict=True)
            return next(reader), start + reader.line_num
    with suppress(csv.Error):
        return next(_reader([line], separator, strict=False)), start + 1
    return [line[:_LONGEST_COMPARED]], start + 1


def _reader(
    lines: Iterator[str] | list[str], separator: str, strict: bool, padded: bool = True
) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


class _Body:
    def __init__(self, text: Text, separator: str, width: int, start: str, line: int) -> None:
        self._name = text.name
        self._text = text
        self._separator = separator
        self._width = width
        self._start = start
        self._line = line

    def chunks(self, wanted: list[int]) -> Iterator[Chunk]:
        text = self._start or self._text.stretch()
        while text:
            yield self._split_regular(text, wanted) or self._split_any(text, wanted)
            text = self._text.stretch()

    def _split_regular(self, text: str, wanted: list[int]) -> Chunk | None:
        """None unless each line is one row of the right width. Polars would pad, cut or join other rows."""
        if self._width > _WIDEST_FOR_POLARS:
            return None
        data = text.encode()
        separator = self._separator.encode()
        if b'"' in data:
            gap = re.escape(self._separator)
            cell = f'(?:"(?:[^"]|"")*"|[^"{gap}]*)'
            lines = pl.Series(text[:-1].split("\n"))
            count = len(lines)
            is_regular = lines.str.contains(f"^{cell}(?:{gap}{cell}){{{self._width - 1}}}$").all()
        else:
            skeleton = data.translate(None, bytes(set(range(256)) - set(separator + b"\n")))
            count = len(skeleton) // self._width
            is_regular = skeleton == (separator * (self._width - 1) + b"\n") * count
        if not is_regular:
            return None
        # The added header keeps polars from taking the first cell's bytes for a compressed file's mark.
        header = separator.join(b"c%d" % position for position in range(self._width)) + b"\n"
        cells = pl.read_csv(header + data, separator=self._separator, infer_schema=False, columns=wanted)
        numbers = range(self._line, self._line + count)
        self._line += count
        split = cache(partial(text.split, "\n"))
        return Chunk(
            {position: cells[f"c{position}"] for position in wanted}, numbers, lambda row: split()[row]
        )

    def _split_any(self, text: str, wanted: list[int]) -> Chunk:
        lines = [line + "\n" for line in text[:-1].split("\n")]
        rows, numbers, originals, broken = [], [], [], []
        at = 0
        while at < len(lines):
            cells, end = self._row_at(lines, at)
            original, number = "".join(lines[at:end]).removesuffix("\n"), self._line + at
            at = end
            if len(cells) != self._width and not "".join(cells).strip():
                cells = [""] * self._width
            if len(cells) == self._width:
                rows.append([cells[position] for position in wanted])
                numbers.append(number)
                originals.append(original)
            else:
                problem = (
                    f"the header has {self._width} fields and this line has {len(cells)}: {original[:80]!r} "
                    f"(a value that holds {self._separator!r} needs quotes around it)"
                )
                broken.append((number, BadRow(self._name, f"line {number}", None, problem, original)))
        self._line += len(lines)
        columns = {
            position: pl.Series([row[index] for row in rows], dtype=pl.String)
            for index, position in enumerate(wanted)
        }
        return Chunk(columns, numbers, originals.__getitem__, broken)

    def _row_at(self, lines: list[str], start: int) -> tuple[list[str], int]:
        """One row's cells and the line after it. A quoted value may go on past `lines`, which then grows."""
        line = lines[start][:-1]
        if '"' not in line:
            return line.split(self._separator), start + 1
        end = start

        def onwards() -> Iterator[str]:
            nonlocal end
            while end - start < _LINES_A_ROW and (end < len(lines) or self._extend(lines)):
                end += 1
                yield lines[end - 1]

        try:
            cells = next(
                _reader(onwards(), self._separator, strict=True, padded=f'{self._separator} "' in line)
            )
            # Lines that are each a whole row were not meant as one value, whatever quotes they hold.
            are_rows = all(line.count(self._separator) == self._width - 1 for line in lines[start:end])
            if end == start + 1 or (len(cells) == self._width and not are_rows):
                return cells, end
        except csv.Error:
            pass
        # Tab-separated exports do not quote, so a value there may simply begin with a quotation mark.
        return (line.split("\t") if self._separator == "\t" else self._loosely(line)), start + 1

    def _loosely(self, line: str) -> list[str]:
        """A line with text after a closing quote, such as a space. One left open is a single field."""
        is_closed = line.count('"') % 2 == 0 and len(line) < csv.field_size_limit()
        return next(_reader([line], self._separator, strict=False)) if is_closed else [line]

    def _extend(self, lines: list[str]) -> bool:
        if line := self._text.line():
            lines.append(line.removesuffix("\n") + "\n")
        return bool(line)
