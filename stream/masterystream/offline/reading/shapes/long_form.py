"""What the reshapings share: students' numbers, and making many rows of one."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from masterystream.offline.reading.containers import tables
from masterystream.offline.reading.containers.tables import Chunk
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import Report


@dataclass
class Reading:
    """What lasts from one file to the next, when several are read as one log."""

    options: ReadOptions
    report: Report
    students_numbered: int = 0
    tables_by_question: dict[str, str] = field(default_factory=dict)

    def number_students(self, is_student: pl.Series) -> pl.Series:
        """Numbers run on from the file before, as its first row is another student than this one's."""
        numbers = is_student.cum_sum().cast(pl.Int64) + self.students_numbered
        self.students_numbered += int(is_student.sum())
        return numbers.cast(pl.String)


def expanded(
    chunk: Chunk,
    rows: NDArray[np.intp],
    cells: Callable[[slice], Mapping[int, pl.Series]],
    left_out: Counter[str],
    score_heading: Callable[[int], str] | None = None,
) -> Iterator[Chunk]:
    """Chunks of the usual size with a row for each of `rows`, which index the rows of `chunk`."""
    assert chunk.indices is not None
    numbers, indices = np.asarray(chunk.numbers), chunk.indices

    def part(start: int) -> Chunk:
        some = slice(start, start + tables.CHUNK_ROWS)
        return Chunk(
            dict(cells(some)),
            numbers[rows[some]],  # type: ignore[arg-type]
            lambda row: chunk.original(int(rows[start + row])),
            [] if start else list(chunk.broken),
            indices[rows[some]],
            Counter() if start else left_out,
            score_heading and (lambda row: score_heading(start + row)),
        )

    return map(part, range(0, len(rows) or 1, tables.CHUNK_ROWS))
