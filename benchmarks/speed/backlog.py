"""How fast a running contestant drains a backlog that appears all at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl

from deploy.local import Kafka

from . import topics
from .contestants import Contestant, Running, started
from .timing import Rate, Run, require
from .workload import CONTRACT, SKILLS, Files, as_sent, beta_beliefs, masterystream

WARM_UP = 1000  # answers
SETTLE = 0.25  # seconds of CPU counted after the last commit, for the table write that follows it

_BELIEF = {
    "answer_id": pl.String,
    "p_correct": pl.Float64,
    "skills": pl.List(pl.Struct({"p_skill": pl.Float64})),
}


class Job(NamedTuple):
    """Answers, and the `value` that one field of each answer's belief event must have."""

    answers: pl.DataFrame
    warm_up: pl.DataFrame
    field: pl.Expr
    expected: pl.DataFrame
    recommends: bool

    @classmethod
    def beta(cls, files: Files, answers: pl.DataFrame) -> "Job":
        p_skill = pl.col("skills").list.first().struct.field("p_skill")
        return cls(answers, warm_up_answers(files), p_skill, beta_beliefs(answers), recommends=False)

    @classmethod
    def full(cls, files: Files, answers: pl.DataFrame) -> "Job":
        """The live predictions must be those of `replay`, and each answer must get its recommendation."""
        predictions, dump = files.folder / "expected.parquet", files.folder / "dump.parquet"
        recorded = answers.drop_nulls("score").select(CONTRACT).with_row_index("topic_offset")
        recorded.with_columns(SKILLS, topic_partition=0, backfill=False).write_parquet(
            dump
        )  # keeps their order
        masterystream("replay", dump, "--predictions", predictions, *fitted(files))
        expected = pl.read_parquet(predictions).select(answer_id="event_id", value="p_correct")
        return cls(answers, warm_up_answers(files), pl.col("p_correct"), expected, recommends=True)

    def first(self, share: float) -> "Job":
        answers = self.answers.head(max(round(len(self.answers) * share), 1))
        expected = self.expected.join(answers, left_on="answer_id", right_on="event_id", how="semi")
        return self._replace(answers=answers, expected=expected)


def fitted(files: Files) -> list[object]:
    return ["--model-file", files.model(), "--catalog", files.catalog]


def warm_up_answers(files: Files) -> pl.DataFrame:
    return as_sent(files.course.answers(WARM_UP, WARM_UP // 2, seed=3), bad_share=0)


def race(contestant: Contestant, job: Job, kafka: Kafka, repeats: int) -> Rate:
    runs = []
    for _ in range(repeats):
        with started(contestant, kafka) as running:
            runs.append(drain(running, job))
    return Rate.of(contestant.name, len(job.answers), runs)


def drain(running: Running, job: Job) -> Run:
    """Wall time runs to the last output's arrival at the broker, CPU time to its commit."""
    count = len(job.expected)
    with topics.reader(running, "beliefs") as consumer:
        topics.warm_up(running, consumer, job.warm_up)
        # Nothing reads the outputs during the race: that would take a core from the contestant.
        outputs = consumer.assignment()
        consumer.pause(outputs)
        goal = topics.committed_offsets(running, outputs) + count
        loader = topics.load_unseen(running, job.answers)
        with _cpu_samples(running) as samples:
            start = time.time()
            loader.commit_transaction()
            running.wait_until(lambda: topics.committed_offsets(running, outputs) >= goal, pause=0.1)
            committed = time.time()
            time.sleep(SETTLE)
            consumer.resume(outputs)
            beliefs, end = topics.read(running, consumer, count, _BELIEF)
            time.sleep(SETTLE)
    _check(running, job, beliefs)
    times, seconds = np.array(samples).T
    return Run(np.interp(max(end, committed) + SETTLE, times, seconds) - seconds[0], end - start)


def _check(running: Running, job: Job, beliefs: pl.DataFrame) -> None:
    name, count = running.contestant.name, len(job.expected)
    found = beliefs.select("answer_id", found=job.field).join(job.expected, "answer_id")
    right = found.filter((pl.col("found") - pl.col("value")).abs() < 1e-4)["answer_id"].n_unique()
    require(len(beliefs) == right == count, f"{name}: {len(beliefs)} outputs, {right} right, for {count}")
    if job.recommends:
        count += len(job.warm_up)
        with topics.reader(running, "recommendations") as consumer:
            tasks, _ = topics.read(running, consumer, count, {"answer_id": pl.String, "item_id": pl.String})
        require(len(tasks) == tasks["answer_id"].n_unique() == count, f"{name}: not one task an answer")
        require(tasks["item_id"].null_count() < count, f"{name}: no item was recommended")


@contextmanager
def _cpu_samples(running: Running) -> Iterator[list[tuple[float, float]]]:
    """The end of the race is known only once its outputs have been read, so CPU time is noted throughout."""
    samples = [(time.time(), running.cpu())]
    over = threading.Event()

    def sample() -> None:
        while not over.wait(0.05):
            samples.append((time.time(), running.cpu()))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        over.set()
        sampler.join()
