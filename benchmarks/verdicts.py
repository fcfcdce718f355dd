"""How true `p_skill` is on real logs, and how students do after each rule calls a skill mastered.

    python -m benchmarks.verdicts DATA_FOLDER [--log assist09] [--priors] [--cases]

Each log is a folder that holds train.csv.gz and test.csv.gz. Models are fitted on the first, and follow the
students of the second. `--cases` also puts made-up students through every skill of the fitted model.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from masterystream import Model
from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.models.record import RIGHT_ABOVE
from masterystream.core.results import Want
from masterystream.core.state.layout import MASTERED, PLATEAUED, STUCK
from masterystream.offline.batching import batch_of
from masterystream.offline.evaluation import yardstick
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.fitting import fit_frame
from masterystream.offline.reading import read_log

NEXT_ANSWERS = 5
PAIR = ("student", "skill")
IS_MASTERED = pl.col("status") & MASTERED > 0
THREE_IN_A_ROW = (pl.col("score") > RIGHT_ABOVE).cast(int).rolling_sum(3).over(PAIR) == 3


def beliefs(model, answers):
    """A row for each skill of each answer, after that answer."""
    engine = Engine(model)
    results = engine.step(engine.new_students(), batch_of(answers), Want.BELIEFS)
    skills, student = results.skills, pl.col("student_id").cast(pl.String).rank("dense").cast(int) - 1
    return answers.select("item_id", "score", student=student)[skills["answer"].copy()].with_columns(
        skill=pl.Series(results.names).gather(skills["name"].copy()),
        **{name: skills[name].copy() for name in ("p_skill", "status", "fresh")},
    )


def show_yardstick(label, paired):
    figures = Accuracy(*(paired[name].to_numpy() for name in ("student", "next_score", "p_skill"))).figures()
    skills = yardstick.by_skill(paired).drop_nulls("off")
    print(
        f"{label}: p_skill has AUC {figures['auc']:.4f}"
        f" and calibration error {figures['calibration_error']:.4f};"
        f" {skills['off'].sum()} of {skills.height} skills are off"
        f" (the worst gap is {skills['gap'].abs().max() or 0:.2f})"
    )


def show_rule(label, rows, rule):
    """On fresh answers. The score afterwards is a mean over the pairs that have any such answer."""
    ahead = pl.mean_horizontal(pl.col("score").shift(-n).over(PAIR) for n in range(1, NEXT_ANSWERS + 1))
    fresh = rows.filter("fresh").with_columns(
        met=rule, ahead=ahead, needed=pl.int_range(pl.len()).over(PAIR) + 1
    )
    met = fresh.filter("met").unique(PAIR, keep="first")
    print(
        f"  {label:16}masters {met.height / rows.n_unique(PAIR):6.1%} of pairs, after"
        f" {met['needed'].mean() or 0:4.1f} answers; the next five score {met['ahead'].mean() or 0:.3f}",
        flush=True,
    )


def statuses(model, skills, scores):
    """Each row of `scores` is a student on each skill's distinct items. Gives (skill, student, answer)."""
    skill, student, turn = (each.ravel() for each in np.indices((len(skills), *scores.shape)))
    numbers = {"student_id": skill * len(scores) + student, "event_id": turn, "item_id": -1 - turn}
    answers = pl.DataFrame(numbers).cast(pl.String)
    answers = answers.with_columns(
        course_id=pl.lit(""),
        skills=pl.Series(skills).gather(skill),
        score=scores[student, turn],
        time=NO_TIME,
    )
    engine = Engine(model, Catalog())
    results = engine.step(engine.new_students(), batch_of(answers), Want.BELIEFS)
    return results.skills["status"].reshape(len(skills), *scores.shape)


def show_cases(model, students=400):
    """The share of students who get a verdict at some point, on the mean skill and at the extremes."""
    luck, skills = np.random.default_rng(0).random((students, 30)), list(model.skill_names) or ["any"]
    cases = {
        "always right: mastered within 8": ([[1] * 8], MASTERED),
        "wrong, wrong, right, right: mastered": ([[0, 0, 1, 1]], MASTERED),
        "20 right, 3 wrong: stuck": ([[1] * 20 + [0] * 3], STUCK),
        "always 0.8: plateaued by 30": ([[0.8] * 30], PLATEAUED),
        "two in three: plateaued by 30": ([[1, 1, 0] * 10], PLATEAUED),
        "80% for 25: stuck": (luck[:, :25] < 0.8, STUCK),
        "25% for 15: stuck": (luck[:, :15] < 0.25, STUCK),
        "50% for 25: mastered": (luck[:, :25] < 0.5, MASTERED),
    }
    for label, (scores, verdict) in cases.items():
        shares = (statuses(model, skills, np.array(scores, float)) & verdict).any(axis=2).mean(axis=1)
        print(f"  {label:40}{shares.mean():7.1%} ({shares.min():.1%} to {shares.max():.1%})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--log", action="append", help="unset: every log in the folder")
    parser.add_argument("--priors", action="store_true", help="also score the built-in priors")
    parser.add_argument("--cases", action="store_true", help="also follow made-up students")
    options = parser.parse_args()

    unfitted = []
    for log in options.log or sorted(path.parent.name for path in options.folder.glob("*/train.csv.gz")):
        train, test = (read_log(options.folder / log / f"{part}.csv.gz").frame for part in ("train", "test"))
        model = fit_frame(train)
        rows = beliefs(model, test)
        show_yardstick(log, yardstick.pairs(rows))
        show_rule("adaptive", rows, IS_MASTERED)
        show_rule("three in a row", rows, THREE_IN_A_ROW)
        show_rule("bkt", beliefs(fit_frame(train, "bkt"), test), IS_MASTERED)
        if options.cases:
            show_cases(model)
        if options.priors:
            paired = yardstick.pairs(beliefs(Model(), test))
            show_yardstick("  built-in priors", paired)
            unfitted.append(paired.with_columns(skill=log + "/" + pl.col("skill")))
    if options.priors:
        show_yardstick("all logs, built-in priors", pl.concat(unfitted))
        show_cases(Model(), 4_000)


if __name__ == "__main__":
    main()
