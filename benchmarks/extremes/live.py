"""Rows on real Kafka and Redis, with the fitted default model and all outputs."""

import time
from dataclasses import replace
from functools import partial

import polars as pl

from benchmarks.speed import latency, posting, topics
from benchmarks.speed.backlog import Job, fitted, race, warm_up_answers
from benchmarks.speed.contestants import started
from benchmarks.speed.rows import Bench
from benchmarks.speed.timing import Rate, compare, require, timed, verdict
from benchmarks.speed.workload import masterystream

from . import logs

CONNECTIONS = 16


def loads(bench: Bench) -> None:
    """A worker's backlog: one very busy student, a million who answer once, students with 500 skills."""
    for name, files, answers in logs.shapes(bench):
        worker = replace(bench.worker, name=name, arguments=fitted(files))
        race(worker, Job.full(files, answers), bench.kafka, bench.repeats)


def workers(bench: Bench) -> None:
    """One backlog for one worker, for one without a cache, and for two."""
    job = Job.full(bench.files, bench.answers(1_000_000))
    one = race(replace(bench.worker, name="one worker"), job, bench.kafka, bench.repeats)
    cold = replace(bench.worker, name="no cache", settings={"CACHE_MB": "0"})
    for other in (cold, replace(bench.worker, name="two workers", copies=2)):
        compare(race(other, job, bench.kafka, bench.repeats), one)


def trickle(bench: Bench) -> None:
    """48 partitions with 2 and 20 answers a second on each; then idle, as also with 12 partitions."""
    for partitions, rates in [(48, [96, 960]), (12, [])]:
        worker = replace(bench.worker, name=f"{partitions} partitions")
        with started(worker, bench.kafka, partitions) as running:
            latency.measure(running, bench.files, rates, bench.options.seconds, bench.repeats)
            time.sleep(1)
            before = running.cpu()
            wall = timed(partial(time.sleep, 2 * bench.options.seconds)).wall
            share = (running.cpu() - before) / wall
            print(
                f"  {worker.name}, idle: {share:.1%} of a core, with Redis; target 2% {verdict(share < 0.02)}"
            )


def commands(bench: Bench) -> None:
    """`publish`, beside a worker that takes the answers as they come, and `dump`."""
    answers, dumped = bench.answers(500_000), bench.folder / "dumped.jsonl"
    log, count = bench.files.save("log", answers), len(answers)
    with started(bench.worker, bench.kafka) as running, topics.reader(running, "beliefs") as consumer:
        command = partial(masterystream, env=running.environment())
        Rate.of("publish", count, [timed(partial(command, "publish", log))])
        topics.read(running, consumer, count, {"answer_id": pl.String})
        for topic in ("answers", "beliefs"):
            runs = [timed(partial(command, "dump", topic, "-o", dumped)) for _ in range(bench.repeats)]
            require(dumped.read_bytes().count(b"\n") == count, f"dump {topic}: not one line an answer")
            Rate.of(f"dump {topic}", count, runs)


def http(bench: Bench) -> None:
    """Requests over 16 connections. The CPU is the worker's and Redis's."""
    answers = bench.answers(10_000).with_columns(pl.lit("c").alias("course_id"))
    bodies = [value for _, value in topics.records(answers)]
    waited, students = len(bodies) // 4, answers["student_id"]
    kinds = {
        "POST an answer, and wait": [("POST", "/v1/answers?wait=true", body) for body in bodies[:waited]],
        "POST an answer": [("POST", "/v1/answers", body) for body in bodies[waited:]],
        "GET a student": [("GET", f"/v1/students/{student}", None) for student in students],
        "GET the next task": [("GET", f"/v1/students/{student}/next", None) for student in students],
        "GET a page of a course": [("GET", "/v1/courses/c/students", None)] * (len(bodies) // 50),
    }
    with started(bench.worker, bench.kafka) as running:
        with topics.reader(running, "beliefs") as consumer:
            topics.warm_up(running, consumer, warm_up_answers(bench.files))
        server = posting.Server(running.http_ports[0], running.cpu)
        for name, requests in kinds.items():
            posting.measure(name, server, [requests[:1], requests[1:]], CONNECTIONS)


ROWS = [loads, workers, trickle, commands, http]
