"""How long a table with a column a question takes to read, against the same answers with a row each.

python benchmarks/wide_tables.py [STUDENTS [QUESTIONS]]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl

from masterystream.offline.reading import read_log

RUNS = 5


def tables(students: int, questions: int, maximum: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """With a maximum above 1, the wide table has marks and the long one has their scores."""
    marks = np.random.default_rng(0).integers(0, maximum + 1, (students, questions))
    ids = pl.Series("student_id", [f"s{number}" for number in range(students)])
    names = [f"q{number}" for number in range(questions)]
    headings = [f"{name} /{maximum}" if maximum > 1 else name for name in names]
    long = {
        "student_id": ids.gather(np.repeat(np.arange(students), questions)),
        "item_id": pl.Series(names).gather(np.tile(np.arange(questions), students)),
        "score": marks.ravel() / maximum if maximum > 1 else marks.ravel(),
    }
    return pl.DataFrame(marks, headings, orient="row").insert_column(0, ids), pl.DataFrame(long)


def seconds(path: Path) -> float:
    started = perf_counter()
    read_log(path)
    return perf_counter() - started


def main(students: int = 10_000, questions: int = 200) -> None:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("wide.csv", "long.csv")]
        for kind, maximum in (("right and wrong", 1), ("marks out of 4", 4)):
            for table, path in zip(tables(students, questions, maximum), paths, strict=True):
                table.write_csv(path)
            assert read_log(paths[0]).frame.equals(read_log(paths[1]).frame)
            wide, long = np.median([[seconds(path) for path in paths] for _ in range(RUNS)], axis=0)
            print(f"{kind}: wide {wide:.2f} s, long {long:.2f} s, {wide / long:.2f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
