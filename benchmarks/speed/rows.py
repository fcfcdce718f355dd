"""Each row of the benchmark: who runs, on what, and the target."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import polars as pl

from deploy.local import Kafka

from . import latency, library
from .backlog import Job, fitted, race
from .contestants import Contestant, broker, started
from .timing import Rate, compare, verdict
from .workload import Course, Files

ANSWERS_A_STUDENT = 40
STREAM_PEERS = {
    "quix": Contestant("Quix Streams, exactly once", "quix", [10]),
    "bytewax": Contestant("Bytewax, recovery on", "bytewax"),
    "pathway": Contestant("Pathway, state in memory", "pathway"),
    "faust": Contestant("Faust with a Table", "faust"),
}
# Seconds between commits; the best at each rate counts. The least promising meets the coldest broker.
QUIX_INTERVALS = (0.03, 0.01, 0.002)
RATES = [100, 2000]


class Bench:
    """What the rows share. Each part is made when a row first needs it."""

    def __init__(self, options: Namespace, folder: Path, stack: ExitStack) -> None:
        self.options, self.repeats, self.folder = options, options.repeats, folder
        self._stack = stack
        self._peer_rates: dict[str, Rate] = {}

    def scaled(self, count: float, least: int = 2000) -> int:
        return max(round(count * self.options.scale), least)

    def answers(self, count: float) -> pl.DataFrame:
        count = self.scaled(count)
        return self.files.course.answers(count, count // ANSWERS_A_STUDENT)

    def files_of(self, course: Course) -> Files:
        return Files(self.folder / f"{course.items}-{course.skills}", course, self.scaled(100_000, 20_000))

    @cached_property
    def files(self) -> Files:
        return self.files_of(Course())

    @cached_property
    def kafka(self) -> Kafka:
        return self._stack.enter_context(broker())

    @cached_property
    def backlog(self) -> pl.DataFrame:
        return self.answers(2_000_000)

    @cached_property
    def worker(self) -> Contestant:
        return Contestant("masterystream, all outputs", None, fitted(self.files))

    def peer_rate(self, peer: str) -> Rate:
        if peer not in self._peer_rates:
            job = Job.beta(self.files, self.backlog).first(self.options.share[peer])
            self._peer_rates[peer] = race(STREAM_PEERS[peer], job, self.kafka, self.repeats)
        return self._peer_rates[peer]

    def beside(self, ours: Rate, peer: str, target: float | None) -> None:
        if self.options.share[peer]:
            compare(ours, self.peer_rate(peer), target)


def beta(bench: Bench) -> None:
    """2 million answers, 50,000 students, 12 partitions: a Beta update and one output an answer."""
    worker = Contestant("masterystream, beta", None, ["--model", "beta"], {"OUTPUTS": "beliefs"})
    ours = race(worker, Job.beta(bench.files, bench.backlog), bench.kafka, bench.repeats)
    for peer, target in {"quix": 6, "bytewax": 2, "pathway": 1, "faust": None}.items():
        bench.beside(ours, peer, target)


def full(bench: Bench) -> None:
    """The same backlog with the fitted default model, a catalog and all outputs; Quix on the Beta job."""
    ours = race(bench.worker, Job.full(bench.files, bench.backlog), bench.kafka, bench.repeats)
    bench.beside(ours, "quix", 3)


def million(bench: Bench) -> None:
    """A million answers from 50,000 students, with the fitted default model and all outputs."""
    answers = bench.files.course.answers(bench.scaled(1_000_000), bench.scaled(50_000, 100))
    ours = race(bench.worker, Job.full(bench.files, answers), bench.kafka, bench.repeats)
    print(f"  target 50,000 a CPU-second {verdict(ours.per_cpu_second >= 50_000)}")


def delay(bench: Bench) -> None:
    """From an answer produced to its recommendation committed; Quix on the Beta job."""

    def p99s(contestant: Contestant) -> list[float]:
        with started(contestant, bench.kafka) as running:
            found = latency.measure(running, bench.files, RATES, bench.options.seconds, bench.repeats)
        return [each.p99 for each in found]

    intervals = QUIX_INTERVALS if bench.options.share["quix"] else ()
    quix = [p99s(Contestant(f"Quix, a commit each {i * 1000:g} ms", "quix", [i])) for i in intervals]
    for rate, ours, *theirs in zip(RATES, p99s(bench.worker), *quix, strict=True):
        print(f"  p99 at {rate:,} a second: target under 100 ms {verdict(ours < 100)}")
        if theirs:
            ratio = ours / min(theirs)
            print(
                f"  p99 at {rate:,} a second: {ratio:.2f} of Quix's best; target half {verdict(ratio <= 0.5)}"
            )


def replay(bench: Bench) -> None:
    """2 million answers to predictions, from file to file; pyBKT's C++ on a frame in memory."""
    files, answers = bench.files, bench.backlog
    rates = [library.replay(files, answers, model, bench.repeats) for model in ("adaptive", "bkt")]
    if share := bench.options.share["pybkt"]:
        # Whole students, since its cost goes by the student and skill more than by the answer.
        answers = bench.answers(2_000_000 * share)
        runs, _ = library.pybkt("predict", files, files.train, answers, bench.repeats)
        peer = Rate.of("pyBKT predict", len(answers), runs)
        for ours, target in zip(rates, (2, 4), strict=True):
            compare(ours, peer, target)


def observe(bench: Bench) -> None:
    """One answer a call, with every event built; pyBKT's Roster."""
    files, answers = bench.files, bench.answers(40_000)
    ours = library.observe(files, answers, bench.repeats)
    if bench.options.share["pybkt"]:
        runs, _ = library.pybkt("observe", files, files.train, answers, bench.repeats)
        compare(ours, Rate.of("pyBKT Roster", len(answers), runs), 2)


def task(bench: Bench) -> None:
    """The next task from 1,000 items of one skill; catsim's maximum-information selector."""
    files = bench.files_of(Course(items=1000, skills=1))
    ours = library.next_task(files, bench.scaled(50_000), bench.repeats)
    if share := bench.options.share["catsim"]:
        compare(ours, library.catsim(files, bench.scaled(50_000 * share, 200), bench.repeats), 50)


def fit(bench: Bench) -> None:
    """Fitting bkt on the log in --log, or else on a simulated one; pyBKT's C++ fit from a single start."""
    if log := bench.options.log:
        train, test = (
            pl.read_csv(log / f"{part}.csv.gz", infer_schema=False)
            .rename({"correct": "score"})
            .cast({"score": pl.Int8})
            for part in ("train", "test")
        )
    else:
        train, test = pl.read_csv(bench.files.train), bench.answers(50_000)
    ours, our_auc = library.fit_bkt(train, test, bench.repeats)
    if bench.options.share["pybkt"]:
        runs, auc = library.pybkt("fit", bench.files, bench.files.save("fit", train), test, bench.repeats)
        compare(ours, Rate.of("pyBKT fit", len(train), runs), 2)
        print(f"  AUC on other students {our_auc:.4f}, pyBKT {auc:.4f}; no worse {verdict(our_auc >= auc)}")


Row = Callable[[Bench], None]
ROWS: list[Row] = [beta, full, million, delay, replay, observe, task, fit]
