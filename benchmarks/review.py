"""Whether `review` finds reversed answer keys in real logs, and how often it flags sound simulated content.

    python -m benchmarks.review DATA_FOLDER [--log statics] [--draws 20]

DATA_FOLDER holds a folder for each log, with `train.csv.gz` and `test.csv.gz`.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from masterystream import review
from masterystream.offline.reading import read_log
from masterystream.offline.review import review_frame
from masterystream.offline.review.flags import ITEM_FLAGS
from masterystream.offline.simulation import Simulation

REVERSED, FEWEST_ANSWERS = 20, 100
COHORTS, SIZES = ("classroom", "jumps", "forgetting", "pooled"), (40, 150, 600)


def reversed_keys(folder: Path, draws: int) -> str:
    frame = read_log([folder / "train.csv.gz", folder / "test.csv.gz"]).frame
    items = review_frame(frame).items.sort("item_id")
    busy = items.filter(pl.col("students") >= FEWEST_ANSWERS)["item_id"].to_list()
    found, others = [], []
    for seed in range(draws):
        chosen = pl.col("item_id").is_in(
            np.random.default_rng(1_000 + seed).choice(busy, REVERSED, False).tolist()
        )
        spoiled = frame.with_columns(score=pl.when(chosen).then(1 - pl.col("score")).otherwise("score"))
        flagged = review_frame(spoiled).items.filter(pl.col("flags").list.contains("miskeyed"))
        found.append(flagged.filter(chosen).height)
        others.append(flagged.height - found[-1])
    return (
        f"| {folder.name} | {np.mean(found):.1f} ({min(found)} to {max(found)}) "
        f"| {np.mean(others):.1f} (at most {max(others)}) of {items.height - REVERSED:,} "
        f"| {sum(count >= 17 for count in found)} of {draws} |"
    )


def false_alarms() -> str:
    """Every skill here is learned, and an item is sound unless it truly is too easy or too hard."""
    flags, sizes = Counter(), Counter()
    for seed, (cohort, students) in enumerate((cohort, size) for cohort in COHORTS for size in SIZES):
        log = Simulation(cohort, students, skills=10, answers=200, items=20, seed=seed).frame()
        truth = log.unique(["student_id", "item_id"], keep="first").group_by("item_id").agg(pl.mean("p_true"))
        found = review(log)
        sound = found.items.join(truth.filter(pl.col("p_true").is_between(0.2, 0.95)), "item_id")
        for kind, table in (("items", sound), ("skills", found.skills)):
            sizes[kind] += table.height
            flags.update(flag for listed in table["flags"].to_list() for flag in listed)
    counts = ", ".join(f"{flag} {flags[flag]}" for flag in (*ITEM_FLAGS, "no_learning"))
    return f"Of {sizes['items']:,} sound items and {sizes['skills']} skills: {counts}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--log", action="append")
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    print(false_alarms())
    print(f"| log | found, of {REVERSED} | other items flagged | draws with 17 found |")
    for name in options.log or ["statics"]:
        print(reversed_keys(options.data / name, options.draws), flush=True)


if __name__ == "__main__":
    main()
