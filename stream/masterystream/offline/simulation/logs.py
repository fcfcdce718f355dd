"""A cohort's answers, as arrays and as a log."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import expit

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import SKILL_SEPARATOR, Kind
from masterystream.core.jit import Array
from masterystream.core.limits import MAX_SKILLS_PER_STUDENT
from masterystream.offline.reading.fields.cells import LIST_SEPARATOR
from masterystream.offline.simulation.cohorts import COHORTS, DAY
from masterystream.offline.simulation.course import Course
from masterystream.offline.simulation.learners import Learners
from masterystream.offline.writing import writing

LOG_COLUMNS = {
    **dict.fromkeys(["event_id", "student_id", "item_id", "skills"], pl.String),
    "score": pl.Int64,
    "timestamp": pl.String,
    "p_true": pl.Float64,
}
TERM_BEGINS = 1_736_154_000  # 2025-01-06T09:00:00Z
SECONDS_AN_ANSWER = 30
ANSWERS_A_SITTING = 20
USUAL_BREAK, LONGEST_TERM = 2 * DAY, 300 * DAY
MOST_ANSWERS = MOST_ITEMS = 1_000_000  # of one student, and in the course
_BLOCK_CELLS = 500_000
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


class Block(NamedTuple):
    """The answers of some students. Each array has a row for each turn and a column for each student."""

    first_student: int
    items: Array
    seconds: Array
    p_true: Array
    right: Array


def answer(
    learners: Learners, course: Course, students: Array, items: Array, now: Array, luck: Array
) -> tuple[Array, Array]:
    """Each student answers an item and learns from it. Gives the true chances, and who was right."""
    cell = (students, course.item_skills[:, items])
    p_true = expit(learners.logit(cell, now).mean(axis=0) - course.difficulty[items])
    right = luck < p_true
    learners.practise(cell, right, now)
    return p_true, right


class Simulation:
    """`answers` is for each student, and `items` for each skill. Unset sizes are the cohort's own."""

    def __init__(
        self,
        cohort: str = "classroom",
        students: int = 500,
        answers: int | None = None,
        skills: int | None = None,
        items: int = 30,
        seed: int = 0,
    ) -> None:
        if cohort not in COHORTS:
            raise MasteryError(f"There is no cohort called {cohort!r}. Choose one of: {', '.join(COHORTS)}.")
        self.cohort, self.students, self.seed = COHORTS[cohort], students, seed
        self.answers = self.cohort.answers if answers is None else answers
        skills = self.cohort.skills if skills is None else skills
        _check_range("students", students, 1, 10**9)
        _check_range("answers", self.answers, 1, MOST_ANSWERS)
        _check_range("skills", skills, 1, MAX_SKILLS_PER_STUDENT)
        _check_range("items", items, 1, MOST_ITEMS // skills)
        _check_range("seed", seed, 0, 2**63)
        self.course = Course(skills, items, self.cohort.varied_course)

    def blocks(self) -> Iterator[Block]:
        """A bounded number of students at a time, so that memory does not grow with the cohort."""
        random = np.random.default_rng(self.seed)
        size = max(1, _BLOCK_CELLS // max(self.answers, self.course.skill_count))
        for first in range(0, self.students, size):
            yield self._block(random, first, min(size, self.students - first))

    def frames(self) -> Iterator[pl.DataFrame]:
        catalog = self.course.table().select("item_id", "skills")
        for block in self.blocks():
            by_time = np.argsort(block.seconds, axis=None, kind="stable")
            numbers = pl.DataFrame(
                {
                    "event": block.first_student * self.answers + np.arange(1, len(by_time) + 1),
                    "student": block.first_student + 1 + by_time % block.items.shape[1],
                    "score": block.right.ravel()[by_time].astype(np.int64),
                    "seconds": block.seconds.ravel()[by_time],
                    "p_true": block.p_true.ravel()[by_time].round(6),
                }
            )
            yield (
                numbers.hstack(catalog[block.items.ravel()[by_time]])
                .with_columns(
                    event_id=pl.format(f"e{self.seed}-{{}}", "event"),
                    student_id=pl.format(f"s{self.seed}-{{}}", "student"),
                    timestamp=pl.from_epoch("seconds").dt.to_string(_TIME_FORMAT),
                )
                .select(list(LOG_COLUMNS))
            )

    def frame(self) -> pl.DataFrame:
        """The whole log, with each student's rows in order of time."""
        return pl.concat(self.frames())

    def entries(self) -> pl.DataFrame:
        """The log as the engine takes it, one student after another, with `p_true` still beside it."""
        return (
            self.frame()
            .sort("student_id", maintain_order=True)
            .with_columns(
                pl.col("skills").str.replace(LIST_SEPARATOR, SKILL_SEPARATOR, literal=True),
                pl.col("score").cast(pl.Float64),
                course_id=pl.lit(""),
                time=pl.col("timestamp").str.to_datetime(_TIME_FORMAT).dt.epoch("us"),
                flags=pl.lit(0, pl.UInt8),
                kind=pl.lit(Kind.ANSWER.value, pl.UInt8),
            )
            .drop("timestamp")
        )

    def write(self, path: Path, advance: Callable[[float], None] = lambda rows: None) -> None:
        """Outside CSV the skills are a list, so that a line of JSON is a record of the answers topic."""
        as_list = path.suffix.lower() != ".csv"
        with writing(path, {**LOG_COLUMNS, "skills": pl.List(pl.String) if as_list else pl.String}) as log:
            for frame in self.frames():
                log.write_frame(
                    frame.with_columns(pl.col("skills").str.split(LIST_SEPARATOR)) if as_list else frame
                )
                advance(frame.height)

    def _block(self, random: Generator, first: int, count: int) -> Block:
        course, shape, students = self.course, (self.answers, count), np.arange(count)
        learners = self.cohort.draw(random, count, course)
        skills = self.cohort.schedule(random, shape, course.skill_count)
        items = skills * course.items_a_skill + random.integers(course.items_a_skill, size=shape)
        seconds, luck = self._times(random, shape), random.random(shape)
        p_true, right = np.empty(shape), np.empty(shape, bool)
        for turn in range(self.answers):
            p_true[turn], right[turn] = answer(
                learners, course, students, items[turn], seconds[turn], luck[turn]
            )
        return Block(first, items, seconds, p_true, right)

    def _times(self, random: Generator, shape: tuple[int, int]) -> Array:
        gaps = 1 + random.exponential(SECONDS_AN_ANSWER, shape)
        if self.cohort.takes_breaks:
            breaks = random.random(shape) < 1 / ANSWERS_A_SITTING
            mean = min(USUAL_BREAK, LONGEST_TERM * ANSWERS_A_SITTING / self.answers)
            gaps[breaks] += random.exponential(mean, np.count_nonzero(breaks))
        return TERM_BEGINS + np.cumsum(gaps.astype(np.int64), axis=0)


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise MasteryError(f"{name} is {value}; give a number from {least} to {most:,}.")
