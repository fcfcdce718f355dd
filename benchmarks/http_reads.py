"""Reads over HTTP, the grid's loading time, and what an open dashboard costs the agents.

    python -m benchmarks.http_reads
    python -m benchmarks.http_reads --grid    # only the grid, with 100 skills

One worker runs on real Kafka and Redis. Its students are in courses of 200. Those of one course, which is
the one watched, have a term's history each.
"""

import argparse
import http.client
import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.speed import topics
from benchmarks.speed.backlog import fitted
from benchmarks.speed.contestants import Contestant, Running, broker, started
from benchmarks.speed.timing import Rate, Run, compare, require, verdict
from benchmarks.speed.workload import Course, Files

CLASS_SIZE = 200
TERM = 500  # answers by each student of the watched course
COURSE = Course(items=1000, skills=20)
WIDE_COURSE = Course(items=1000, skills=100)
WATCHED = "watched"
LESSON_RATE = 10  # answers a second in the watched course: one from each student every 20 seconds
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


class Platform:
    """Answers for the worker. Every call gives new ones, from the same students."""

    def __init__(self, running: Running, students: int, course: Course = COURSE) -> None:
        self.course = course
        self.running, self.students, self._calls = running, students, count(10)
        self._beliefs = topics.partitions_of(running, "beliefs")

    def answers(self, everyone: int, watched: int) -> pl.DataFrame:
        number = pl.col("student_id").str.split("-").list.last()
        others = self.course.answers(everyone, self.students, next(self._calls)).with_columns(
            student_id="s" + number, course_id="c" + (number.cast(int) // CLASS_SIZE).cast(str)
        )
        ours = self.course.answers(watched, CLASS_SIZE, next(self._calls))
        ours = ours.with_columns(student_id="w" + number, course_id=pl.lit(WATCHED))
        return pl.concat([others, ours]).sample(fraction=1, shuffle=True, seed=0).drop("timestamp")

    def drain(self, answers: pl.DataFrame) -> Run:
        running = self.running
        goal = topics.committed_offsets(running, self._beliefs) + len(answers)
        loader = topics.load_unseen(running, answers)
        cpu, wall = running.cpu(), time.perf_counter()
        loader.commit_transaction()
        running.wait_until(lambda: topics.committed_offsets(running, self._beliefs) >= goal, pause=0.1)
        wall = time.perf_counter() - wall
        time.sleep(1)  # for the table's last write
        return Run(running.cpu() - cpu, wall)

    def lesson(self, seconds: int) -> float:
        """The share of a core that worker and Redis use while the watched course is in a lesson."""
        running, sender = self.running, topics.producer(self.running, {})
        answers = self.answers(1, LESSON_RATE * seconds).filter(course_id=WATCHED)
        cpu, wall = running.cpu(), time.perf_counter()
        for key, value in topics.records(answers):
            sender.produce(running.topic("answers"), value, key)
            time.sleep(1 / LESSON_RATE)
        sender.flush()
        return (running.cpu() - cpu) / (time.perf_counter() - wall)


def get(connection: http.client.HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    reply = connection.getresponse()
    body = reply.read()
    require(reply.status == 200, f"{path} gave {reply.status}: {body[:300]!r}")
    return body


def time_reads(running: Running, name: str, paths: Sequence[str]) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", running.http_ports[0])
    seconds, cpu = [], running.cpu()
    for path in paths:
        began = time.perf_counter()
        get(connection, path)
        seconds.append(time.perf_counter() - began)
    p50, p99 = 1000 * np.quantile(seconds, [0.5, 0.99])
    cpu_ms = 1000 * (running.cpu() - cpu) / len(paths)
    print(
        f"  {name:<34}p50{p50:6.2f} ms   p99{p99:6.2f} ms   CPU{cpu_ms:6.2f} ms   10 ms {verdict(p99 < 10)}"
    )


def time_grid(platform: Platform, page: Page, url: str, repeats: int, aim: int = 300) -> None:
    """Every student of the course answers before each load, so nothing read earlier is of use."""
    running, seconds, cpu, drawing = platform.running, [], [], []
    tools = page.context.new_cdp_session(page)
    drawn = """(size) => new Promise((resolve) => {
        const look = () => document.querySelectorAll("#grid tbody tr").length === size
            ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
        requestAnimationFrame(look);
    })"""
    for _ in range(repeats):
        platform.drain(platform.answers(1, CLASS_SIZE))
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        before = running.cpu()
        page.goto(url, wait_until="commit")
        seconds.append(page.evaluate(drawn, CLASS_SIZE))
        cpu.append(1000 * (running.cpu() - before))
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        drawing.append(1000 * metrics["TaskDuration"])
        tools.send("Performance.disable")
        page.goto("about:blank")
    print(
        f"  from navigation to the first paint with all rows: median {median(seconds):.0f} ms, slowest "
        f"{max(seconds):.0f} ms, {aim} ms {verdict(median(seconds) < aim)}\n"
        f"  CPU: {median(cpu):.0f} ms in worker and Redis, {median(drawing):.0f} ms on the page's thread"
    )


def time_agents(platform: Platform, page: Page, url: str, options: argparse.Namespace) -> None:
    runs: dict[str, list[Run]] = {"about:blank": [], url: []}
    for _ in range(options.repeats):
        for address, done in runs.items():
            page.goto(address, wait_until="networkidle")
            done.append(platform.drain(platform.answers(options.backlog - CLASS_SIZE, CLASS_SIZE)))
    names = "a backlog, no dashboard", "a backlog, dashboard open"
    closed, opened = (
        Rate.of(name, options.backlog, done) for name, done in zip(names, runs.values(), strict=True)
    )
    compare(opened, closed)
    shares = []
    for address in runs:
        page.goto(address)
        time.sleep(1)
        shares.append(platform.lesson(options.lesson))
    print(
        f"  in a lesson, worker and Redis use {shares[0]:.1%} of a core, and {shares[1]:.1%} with a dashboard"
    )


def measure(running: Running, options: argparse.Namespace) -> None:
    platform, port = Platform(running, options.students), running.http_ports[0]
    platform.drain(platform.answers(options.students * options.history, CLASS_SIZE * TERM))
    courses = json.loads(get(http.client.HTTPConnection("127.0.0.1", port), "/v1/courses"))["courses"]
    stored = sum(course["students"] for course in courses)
    require(stored == options.students + CLASS_SIZE, f"{stored:,} students are stored.")

    print(f"Reads, one at a time, with {stored:,} students stored")
    draw = np.random.default_rng(0).integers
    for prefix, size, history in ("s", options.students, options.history), ("w", CLASS_SIZE, TERM):
        for name, suffix in ("student", ""), ("next task", "/next"):
            paths = [f"/v1/students/{prefix}{number}{suffix}" for number in draw(size, size=options.reads)]
            time_reads(running, f"{name}, after {history} answers", paths)

    url = f"http://127.0.0.1:{port}/#course={WATCHED}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        page = browser.new_page()
        print(f"The grid of {CLASS_SIZE} students and {COURSE.skills} skills, in headless Chromium")
        time_grid(platform, page, url, 2 * options.repeats + 1)
        print("The agents")
        time_agents(platform, page, url, options)


def measure_wide_grid(running: Running, options: argparse.Namespace) -> None:
    platform = Platform(running, 1, WIDE_COURSE)
    platform.drain(platform.answers(1, CLASS_SIZE * TERM))
    url = f"http://127.0.0.1:{running.http_ports[0]}/#course={WATCHED}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        print(f"The grid of {CLASS_SIZE} students and {WIDE_COURSE.skills} skills, in headless Chromium")
        time_grid(platform, browser.new_page(), url, 2 * options.repeats + 1, aim=500)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=100_000)
    parser.add_argument("--history", type=int, default=10, help="answers by each student not watched")
    parser.add_argument("--reads", type=int, default=2_000, help="requests of each kind")
    parser.add_argument("--backlog", type=int, default=200_000, help="answers in each timed backlog")
    parser.add_argument("--lesson", type=int, default=20, help="seconds of each timed lesson")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--grid", action="store_true", help="time only the grid, with 100 skills")
    options = parser.parse_args()
    course, run = (WIDE_COURSE, measure_wide_grid) if options.grid else (COURSE, measure)
    with tempfile.TemporaryDirectory() as folder, broker() as kafka:
        worker = Contestant("masterystream", None, fitted(Files(Path(folder), course, 20_000)))
        with started(worker, kafka) as running:
            run(running, options)


if __name__ == "__main__":
    main()
