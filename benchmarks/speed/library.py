"""The rows that need no servers: replay, one answer a call, the next task, and fitting."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

import masterystream as product
from benchmarks.environments import PROGRAMS, run_in

from .timing import Rate, require, timed
from .workload import Files, masterystream

BETTER_THAN_CHANCE = 0.55  # AUC


def pybkt(job: str, files: Files, train: Path, test: pl.DataFrame, repeats: int) -> tuple[list, float]:
    """Its runs, and the AUC of its predictions for `test`."""
    output = files.folder / "pybkt.csv"
    printed = run_in(
        "pybkt", PROGRAMS / "pybkt_jobs.py", job, train, files.save("test", test), repeats, output
    )
    return json.loads(printed), _checked_auc("pyBKT", test, pl.read_csv(output)["p_correct"])


def _checked_auc(name: str, answers: pl.DataFrame, predictions: pl.Series) -> float:
    require(predictions.is_between(0, 1).sum() == len(answers), f"{name}: not one prediction an answer")
    right, wrong = (predictions.filter(answers["score"] == score) for score in (1, 0))
    area = mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    require(area > BETTER_THAN_CHANCE, f"{name}: an AUC of {area:.3f}")
    return area


def replay(files: Files, answers: pl.DataFrame, model: str, repeats: int) -> Rate:
    """The whole command, start-up included, from a CSV file to a CSV file."""
    output = files.folder / "predictions.csv"
    options = ["--predictions", output, "--model-file", files.model(model)]
    masterystream("replay", files.train, *options)  # compiles
    log = files.save("log", answers)
    runs = [timed(lambda: masterystream("replay", log, *options)) for _ in range(repeats)]
    found = answers.join(pl.read_csv(output, columns=["event_id", "p_correct"]), "event_id")
    require(len(found) == len(answers), "replay: not one prediction an answer")
    _checked_auc("replay", found, found["p_correct"])
    return Rate.of(f"replay, {model}", len(answers), runs)


def observe(files: Files, answers: pl.DataFrame, repeats: int) -> Rate:
    calls = answers.with_columns(pl.concat_list("skills")).to_dicts()
    product.Tracer(files.model(), files.catalog).observe(**calls[0])  # compiles

    def observe_all() -> None:
        for call in calls:
            events = tracer.observe(**call)
            predictions.append(events[0]["p_correct"])
            tasks.append(events[-1]["type"])

    runs = []
    for _ in range(repeats):
        tracer, predictions, tasks = product.Tracer(files.model(), files.catalog), [], []
        runs.append(timed(observe_all))
    replayed = product.replay(answers, files.model(), files.catalog, events=False).predictions
    expected = answers.join(replayed, "event_id", maintain_order="left")["p_correct"]
    require(np.allclose(predictions, expected, atol=1e-4), "Tracer: predictions differ from replay's")
    require(set(tasks) == {"task.recommended"}, "Tracer: not one task an answer")
    return Rate.of("Tracer.observe", len(calls), runs)


def next_task(files: Files, calls: int, repeats: int) -> Rate:
    """The most informative item, for students with ten answers each."""
    tracer = product.Tracer(files.model(), files.catalog, policy="assess", criterion=0.999)
    answers = files.course.answers(2000, 200)
    for call in answers.with_columns(pl.concat_list("skills")).iter_rows(named=True):
        tracer.observe(**call)
    students = answers["student_id"].sample(calls, with_replacement=True, seed=0).to_list()

    def ask() -> list[float]:
        return [tracer.next_tasks(student)[0]["p_correct"] for student in students]

    require(np.abs(np.array(ask()) - 0.5).mean() < 0.15, "next_tasks: the items are not informative")
    return Rate.of("Tracer.next_tasks", calls, [timed(ask) for _ in range(repeats)])


def catsim(files: Files, calls: int, repeats: int) -> Rate:
    result = json.loads(run_in("catsim", PROGRAMS / "catsim_select.py", files.catalog, calls, repeats))
    require(result["distance"] < 0.1, "catsim: the items are not informative")
    return Rate.of("catsim", calls, result["runs"])


def fit_bkt(train: pl.DataFrame, test: pl.DataFrame, repeats: int) -> tuple[Rate, float]:
    """From a frame in memory, as pyBKT's is."""
    model = product.fit(train, "bkt")  # compiles
    runs = [timed(lambda: product.fit(train, "bkt")) for _ in range(repeats)]
    predicted = product.replay(test, model, events=False).predictions
    require(len(predicted) == len(test), "fit: not one prediction an answer")
    return Rate.of("fit, bkt", len(train), runs), _checked_auc("fit", predicted, predicted["p_correct"])
