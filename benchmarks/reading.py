"""The CPU time and peak memory of reading a log: `python -m benchmarks.reading ROWS [csv|parquet|jsonl]`.

The log is the hard case: its rows have no ids and are in no order. It is read in a fresh process.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from masterystream.offline.reading import read_log

ANSWERS_A_STUDENT = 40


def write(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    numbers = pl.LazyFrame(
        {
            "student": random.integers(0, max(rows // ANSWERS_A_STUDENT, 1), rows, np.int32),
            "item": random.integers(0, 2_000, rows, np.int16),
            "correct": random.integers(0, 2, rows, np.int8),
            "timestamp": random.integers(1_700_000_000, 1_710_000_000, rows, np.int32),
        }
    )
    log = numbers.select(
        student_id=pl.format("s{}", "student"),
        item_id=pl.format("q{}", "item"),
        skills=pl.format("skill {}", pl.col("item") % 100),
        correct="correct",
        timestamp="timestamp",
    )
    {".csv": log.sink_csv, ".parquet": log.sink_parquet, ".jsonl": log.sink_ndjson}[path.suffix](path)


def measure(path: Path) -> str:
    start = time.process_time()
    answers = read_log(path).report.answers
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return f"{answers:,} answers from {path.suffix[1:]}: {seconds:.2f} s of CPU, a peak of {gigabytes:.2f} GB"


def main(rows: str, extension: str = "csv") -> None:
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = Path(folder, f"log.{extension}")
        fresh.submit(write, path, int(rows)).result()
        print(fresh.submit(measure, path).result())


if __name__ == "__main__":
    main(*sys.argv[1:] or ["2000000"])
