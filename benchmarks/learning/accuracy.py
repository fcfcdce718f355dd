"""Accuracy over all of a log's answers, learning from nothing: python -m benchmarks.learning.accuracy LOG...

A research log lists one student after another. Here they are put side by side, as a platform meets them:
each starts at a random moment and answers evenly over three tenths of the span. The first 220,000 answers are
kept, without times.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from masterystream import replay
from masterystream.offline.evaluation.accuracy import Accuracy

ANSWERS = 220_000


def side_by_side(log):
    students = log["student_id"].unique(maintain_order=True)
    start = pl.col("student_id").replace_strict(students, np.random.default_rng(0).random(len(students)))
    progress = (pl.int_range(pl.len()) / pl.len()).over("student_id")
    return log.drop("timestamp", strict=False).sort(start + 0.3 * progress, maintain_order=True).head(ANSWERS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, help="CSV files with a student_id column")
    for path in parser.parse_args().logs:
        log = side_by_side(pl.read_csv(path, infer_schema=False))
        for learn in (False, True):
            found = replay(log, learn=learn, events=False).predictions
            student = found["student_id"].rank("dense").to_numpy().astype(int) - 1
            figures = Accuracy(student, found["score"].to_numpy(), found["p_correct"].to_numpy()).figures()
            shown = "  ".join(f"{name} {figures[name]:.4f}" for name in ("auc", "calibration_error"))
            print(f"{path}  {'learning' if learn else 'priors':8}  {shown}", flush=True)


if __name__ == "__main__":
    main()
