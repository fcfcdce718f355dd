"""Rows without servers. A command's time is that of the whole process, start-up included."""

import os
import resource
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.batching import batches
from benchmarks.speed import library
from benchmarks.speed.backlog import fitted
from benchmarks.speed.rows import Bench
from benchmarks.speed.timing import Rate, require, timed, verdict
from benchmarks.speed.workload import MASTERYSTREAM, Course, Files, masterystream
from masterystream import Catalog, Model, fit
from masterystream.core.engine import Engine
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Want
from masterystream.offline.reading import ReadOptions, read_log

from . import logs


def rate(bench: Bench, name: str, count: int, work: Callable[[], object]) -> Rate:
    return Rate.of(name, count, [timed(work) for _ in range(bench.repeats)])


def replaying(
    bench: Bench, name: str, files: Files, log: Path, count: int, to: str = "-o events.parquet"
) -> None:
    """Time `replay` with the fitted model and the catalog, and check that it counted every answer."""
    flag, output = to.split()
    output = bench.folder / output
    command = partial(masterystream, "replay", flag, output, *fitted(files))
    command(files.save("few", files.course.answers(10, 2)))  # compiles
    rate(bench, name, count, partial(command, log))
    rows = {".csv": pl.scan_csv, ".jsonl": pl.scan_ndjson, ".parquet": pl.scan_parquet}[output.suffix](output)
    rows = rows.filter(type="belief.updated") if flag == "-o" else rows
    found = rows.select(pl.len()).collect().item()
    require(found == count, f"{name}: {found} results for {count} answers")
    output.unlink()


def start(bench: Bench) -> None:
    """--help, a replay of 10 answers, and the same with nothing compiled yet."""
    log = bench.files.save("ten", bench.files.course.answers(10, 2))
    replay = ["replay", log, "-o", bench.folder / "ten.jsonl"]
    masterystream(*replay)
    for name, arguments, target in [("--help", ["--help"], 0.3), ("replay of 10 answers", replay, 2)]:
        wall = median(timed(partial(masterystream, *arguments)).wall for _ in range(5))
        print(f"  {name}: {wall:.2f} s; target {target} s {verdict(wall < target)}")

    def first_run() -> None:
        cold = os.environ | {"NUMBA_CACHE_DIR": str(bench.folder / "compiled")}
        done = subprocess.run([MASTERYSTREAM, *replay], env=cold, capture_output=True, check=True)
        require(b"Compiling" in done.stderr, "the first run does not say that it is compiling")

    cpu, wall = timed(first_run)
    print(f"  the first run: {wall:.1f} s ({cpu:.1f} of CPU); target 20 s {verdict(wall < 20)}")


def models(bench: Bench) -> None:
    """Each model: its fit, and the step with everything on, both in this process."""
    files, answers = bench.files, bench.answers(500_000)
    train, catalog = pl.read_csv(files.train), Catalog.load(files.catalog)
    for name in MODEL_NAMES:
        model = Model.load(files.model(name))
        rate(bench, f"fit, {name}", len(train), partial(fit, train, name))
        _stepping(bench, f"step, {name}", Engine(model, catalog), answers, Want.ALL)


def _stepping(bench: Bench, name: str, engine: Engine, answers: pl.DataFrame, want: Want) -> Rate:
    prepared = list(batches(read_log(answers, ReadOptions()).frame))
    engine.step(engine.new_students(), prepared[-1], want)  # compiles

    def step() -> None:
        students = engine.new_students()
        for batch in prepared:
            require(not engine.step(students, batch, want).refused, f"{name}: answers were refused")

    return rate(bench, name, len(answers), step)


def catalogs(bench: Bench) -> None:
    """What the recommendation adds to an answer's cost, by the size of the catalog. Built-in priors."""
    count = bench.scaled(400_000)
    for items, skills in [(1000, 10), (100_000, 10), (4000, 2000), (100_000, 2000)]:
        course, path = Course(items, skills), bench.folder / "sized.csv"
        course.catalog().write_csv(path)
        engine, answers = Engine(Model.prior(), Catalog.load(path)), course.answers(count, count // 200)
        name = f"{items:,} items, {skills:,} skills"
        whole = _stepping(bench, name, engine, answers, Want.ALL)
        rest = _stepping(bench, "the same without a task", engine, answers, Want.ALL & ~Want.TASKS)
        print(f"  {name}: {1e6 / whole.per_cpu_second - 1e6 / rest.per_cpu_second:.2f} microseconds a task")
    for items in (1000, 100_000):
        print(f"  {items:,} items of one skill, fitted model:")
        library.next_task(bench.files_of(Course(items, 1)), bench.scaled(20_000), bench.repeats)


def inputs(bench: Bench) -> None:
    """`replay` to predictions, from each format."""
    answers = bench.answers(300_000)
    for name, log in logs.formats(answers, bench.folder):
        replaying(bench, f"from {name}", bench.files, log, len(answers), "--predictions p.parquet")


def outputs(bench: Bench) -> None:
    """`replay` from CSV, to each format."""
    answers = bench.answers(500_000)
    log = bench.files.save("log", answers)
    for flag, name in [("--predictions", "predictions"), ("-o", "events")]:
        for output in (f"{name}.csv", f"{name}.jsonl", f"{name}.parquet"):
            replaying(bench, f"to {output}", bench.files, log, len(answers), f"{flag} {output}")


def evaluate(bench: Bench) -> None:
    """`evaluate`, with its HTML report."""
    answers, report = bench.answers(200_000), bench.folder / "report.html"
    arguments = ["evaluate", bench.files.save("log", answers), "--html", report]
    masterystream("evaluate", bench.files.save("few", bench.files.course.answers(4000, 100)))  # compiles
    rate(bench, "evaluate", len(answers), partial(masterystream, *arguments))
    require(report.stat().st_size > 0, "evaluate: no report")


def huge(bench: Bench) -> None:
    """`replay` of 20 million answers to predictions."""
    log, count = bench.folder / "huge.csv", bench.scaled(2_000_000)
    with log.open("wb") as file:
        for part in range(10):
            answers = bench.files.course.answers(count, count // 40, seed=10 + part)
            answers.write_csv(file, include_header=part == 0)
    replaying(bench, "replay", bench.files, log, 10 * count, "--predictions p.csv")
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9  # Linux counts in KB
    print(f"  the largest process so far: {gigabytes:.2f} GB; target 3 GB {verdict(gigabytes < 3)}")
    log.unlink()


def shapes(bench: Bench) -> None:
    """`replay` to events: one very busy student, a million who answer once, students with 500 skills."""
    for name, files, answers in logs.shapes(bench):
        replaying(bench, name, files, files.save("log", answers), len(answers))


ROWS = [start, models, catalogs, inputs, outputs, evaluate, huge, shapes]
