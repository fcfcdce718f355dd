"""Each row of the benchmark: who runs, on what, and the target."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import polars as pl

from deploy.local import Kafka

from . import latency, library, posting, topics
from .backlog import Job, fitted, race
from .contestants import Contestant, broker, started
from .timing import Rate, compare, verdict
from .workload import Course, Files, as_sent, disordered

ANSWERS_PER_STUDENT = 40
STREAM_PEERS = {
    "quix": Contestant("Quix Streams, exactly once", "quix", [10]),
    "bytewax": Contestant("Bytewax, recovery on", "bytewax"),
    "pathway": Contestant("Pathway, state in memory", "pathway"),
    "faust": Contestant("Faust with a Table", "faust"),
}
# Seconds between commits; the best at each rate counts. The least promising meets the coldest broker.
QUIX_INTERVALS = (0.03, 0.01, 0.002)
RATES = [100, 2000]
CONNECTIONS = 64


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
        return self.files.course.answers(count, count // ANSWERS_PER_STUDENT)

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
        return self.answers(1_000_000)

    @cached_property
    def sent(self) -> pl.DataFrame:
        return as_sent(self.backlog)

    @cached_property
    def worker(self) -> Contestant:
        return Contestant("masterystream, all outputs", None, fitted(self.files))

    def peer_rate(self, peer: str) -> Rate:
        if peer not in self._peer_rates:
            job = Job.beta(self.files, self.sent).first(self.options.share[peer])
            self._peer_rates[peer] = race(STREAM_PEERS[peer], job, self.kafka, self.repeats)
        return self._peer_rates[peer]

    def beside(self, ours: Rate, peer: str, target: float | None) -> None:
        if self.options.share[peer]:
            compare(ours, self.peer_rate(peer), target)


BETA_WORKER = Contestant(
    "masterystream, beta", None, ["--model", "beta", "--no-learn"], {"OUTPUTS": "beliefs"}
)


def beta(bench: Bench) -> None:
    """A million answers as platforms send them, 12 partitions: a Beta update and one output an answer."""
    ours = race(BETA_WORKER, Job.beta(bench.files, bench.sent), bench.kafka, bench.repeats)
    for peer, target in {"bytewax": 2, "quix": None, "pathway": 1, "faust": None}.items():
        bench.beside(ours, peer, target)
    bare = replace(BETA_WORKER, name="the same on bare events")
    compare(ours, race(bare, Job.beta(bench.files, bench.backlog), bench.kafka, bench.repeats), 0.85)


def full(bench: Bench) -> None:
    """The same backlog with the fitted default model, a catalog and all outputs; Bytewax on the Beta job."""
    ours = race(bench.worker, Job.full(bench.files, bench.sent), bench.kafka, bench.repeats)
    bench.beside(ours, "bytewax", 1)


def histories(bench: Bench) -> None:
    """Everything on, with 1,000 answers a student, of which 2% come twice and 2% come late."""
    count = bench.scaled(500_000)
    answers = disordered(as_sent(bench.files.course.answers(count, max(count // 1000, 12))))
    race(bench.worker, Job.full(bench.files, answers), bench.kafka, bench.repeats)


def post(bench: Bench) -> None:
    """POST an answer and wait for its result, on 64 connections; a bare aiohttp and Redis Beta endpoint."""
    each = bench.scaled(5_000, 500)
    answers = as_sent(bench.files.course.answers(each * (bench.repeats + 1), each // 5), bad_share=0)
    spells = [
        [("POST", "/v1/answers?wait=true", body) for _, body in topics.records(part)]
        for part in answers.iter_slices(each)
    ]
    with started(bench.worker, bench.kafka) as running:
        ours, p99 = posting.measure(
            "masterystream", posting.Server(running.http_ports[0], running.cpu), spells, CONNECTIONS
        )
    with posting.bare_endpoint() as server:
        compare(ours, posting.measure("the bare endpoint", server, spells, CONNECTIONS)[0], 0.5)
    print(f"  p99: target under 100 ms {verdict(p99 < 100)}")


def delay(bench: Bench) -> None:
    """From an answer produced to its recommendation committed; Quix on the Beta job."""

    def measured(contestant: Contestant) -> list[latency.Latency]:
        with started(contestant, bench.kafka) as running:
            return latency.measure(running, bench.files, RATES, bench.options.seconds, bench.repeats)

    intervals = QUIX_INTERVALS if bench.options.share["quix"] else ()
    quix = [measured(Contestant(f"Quix, a commit each {i * 1000:g} ms", "quix", [i])) for i in intervals]
    for rate, ours, *theirs in zip(RATES, measured(bench.worker), *quix, strict=True):
        print(f"  p99 at {rate:,} a second: target under 100 ms {verdict(ours.p99 < 100)}")
        if theirs:
            best = min(theirs, key=attrgetter("p99"))
            p99, cpu = ours.p99 / best.p99, ours.cores / best.cores
            met = verdict(max(p99, cpu) <= 1)
            print(f"  beside Quix's best: {p99:.2f} of its p99, {cpu:.2f} of its CPU; target 1 {met}")


def replay(bench: Bench) -> None:
    """2 million answers to predictions, from file to file; pyBKT's C++ on a frame in memory."""
    files, answers = bench.files, bench.answers(2_000_000)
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
ROWS: list[Row] = [beta, full, histories, delay, post, replay, observe, task, fit]
