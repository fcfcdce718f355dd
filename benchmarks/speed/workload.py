"""Seeded answers, a catalog and a fitted model, the same for every contestant."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from masterystream import fit

MASTERYSTREAM = Path(sys.executable).with_name("masterystream")
START = 1_700_000_000_000_000  # microseconds


@dataclass(frozen=True)
class Course:
    """Items dealt evenly to skills. Students take skills in turn, `run` answers on each.

    Unlike those of `simulate` they start all over the course, so that every item is in use at once.
    """

    items: int = 1000
    skills: int = 100
    run: int = 8

    @property
    def difficulties(self) -> np.ndarray:
        return np.random.default_rng(0).normal(size=self.items)

    def catalog(self) -> pl.DataFrame:
        items = np.arange(self.items)
        return pl.select(
            item_id=_named("q", items), skills=_named("k", items % self.skills), difficulty=self.difficulties
        )

    def answers(self, count: int, students: int, seed: int = 1) -> pl.DataFrame:
        """`count` answers, with the students shuffled together as on a busy platform."""
        random = np.random.default_rng(seed)
        student = random.permutation(count) % students
        earlier = pl.DataFrame({"s": student}).select(pl.int_range(pl.len()).over("s")).to_series().to_numpy()
        skill = (random.integers(self.skills, size=students)[student] + earlier // self.run) % self.skills
        item = skill + self.skills * random.integers(self.items // self.skills, size=count)
        ability = random.normal(size=students)[student]
        logit = ability - self.difficulties[item] + 0.7 * np.log1p(earlier % self.run)
        time = pl.Series(START + np.arange(count) * 1_000_000).cast(pl.Datetime("us"))
        return pl.select(
            event_id=_named(f"e{seed}-", np.arange(count)),
            student_id=_named(f"s{seed}-", student),
            item_id=_named("q", item),
            skills=_named("k", skill),
            score=(random.random(count) < 1 / (1 + np.exp(-logit))).astype(np.int8),
            timestamp=time.dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        )


def _named(prefix: str, numbers: np.ndarray) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)


class Files:
    """A course's catalog, a training log of other students, and models fitted on it when first asked for."""

    def __init__(self, folder: Path, course: Course, training_answers: int) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.course = course
        self.catalog = self.save("catalog", course.catalog())
        self.train = self.save("train", course.answers(training_answers, training_answers // 40, seed=2))

    def save(self, name: str, frame: pl.DataFrame) -> Path:
        path = self.folder / f"{name}.csv"
        frame.write_csv(path)
        return path

    def model(self, name: str = "adaptive") -> Path:
        path = self.folder / f"{name}.json"
        if not path.exists():
            fit(self.train, name).save(path)
        return path


def masterystream(*arguments: object, env: dict[str, str] | None = None) -> str:
    """Run the command as a user would, and return what it prints."""
    done = subprocess.run([MASTERYSTREAM, *map(str, arguments)], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"masterystream {arguments[0]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def beta_beliefs(answers: pl.DataFrame) -> pl.DataFrame:
    """What the Beta job must give, worked out apart from every contestant."""
    alpha, total = 1 + pl.col("score").cast(pl.Int64).cum_sum(), 3 + pl.int_range(pl.len())
    return answers.select(answer_id="event_id", value=(alpha / total).over("student_id", "skills"))
