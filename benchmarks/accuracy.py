"""How well models fitted on some students predict the answers of others.

    python -m benchmarks.accuracy DATA_FOLDER [--log assist09] [--model bkt] [--growth]

Each log is a folder that holds train.csv.gz and test.csv.gz. Every test answer is predicted before it is
seen, by the step that the worker runs. The calibration error is over ten bins of equal count.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

from masterystream import fit
from masterystream.core.engine import Engine
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Want
from masterystream.offline.batching import batch_of
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.fitting import fit_frame
from masterystream.offline.reading import read_log


def show(label, answers, p, note=""):
    student = answers["student_id"].cast(pl.String).rank("dense").to_numpy().astype(np.int64) - 1
    figures = Accuracy(student, answers["score"].to_numpy(), p).figures()
    auc = f"{figures['auc']:.4f} ({figures['auc_low']:.3f} to {figures['auc_high']:.3f})"
    print(
        f"{label:52}{auc:26}{figures['log_loss']:<10.4f}{figures['calibration_error']:<13.4f}{note}",
        flush=True,
    )


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def predictions(engine, answers):
    return engine.step(engine.new_students(), batch_of(answers), Want.PREDICTIONS).answers["p_correct"]


def score(label, model, test, seconds):
    p = predictions(Engine(model), test)
    show(label, test, p, f"{seconds:.1f}")
    item = pl.col("item_id")
    repeats = test.select(item.eq_missing(item.shift().over("student_id"))).to_series()
    if repeats.any() and len(model.item_skills) > len(model.skill_names):
        show(f"  without repeats of the last item ({repeats.mean():.0%})", test.filter(~repeats), p[~repeats])


def growth(name, train):
    """The same log several times over, each time as other students."""
    for times in (1, 3, 10):
        copies = [train.with_columns(pl.col("student_id").cast(pl.String) + f"/{n}") for n in range(times)]
        _, seconds = timed(fit_frame, pl.concat(copies), name)
        print(f"  fit on {times * len(train):,} answers: {seconds:.1f} CPU-seconds", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--log", action="append", help="unset: every log in the folder")
    parser.add_argument("--model", action="append", choices=MODEL_NAMES, help="unset: adaptive")
    parser.add_argument("--growth", action="store_true", help="also time fits on up to ten times the log")
    options = parser.parse_args()

    print(f"{'':52}{'AUC (95% interval)':26}{'log loss':10}{'calibration':13}CPU-seconds to read and fit")
    for log in options.log or sorted(path.parent.name for path in options.folder.glob("*/train.csv.gz")):
        path = options.folder / log / "train.csv.gz"
        train, test = (read_log(each).frame for each in (path, path.with_name("test.csv.gz")))
        for name in options.model or ["adaptive"]:
            fit_frame(train[:10_000], name)  # compiles
            model, seconds = timed(fit, path, name)
            score(f"{log}, {name}", model, test, seconds)
            if options.growth:
                growth(name, train)


if __name__ == "__main__":
    main()
