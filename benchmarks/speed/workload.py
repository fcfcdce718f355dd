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
BAD_SHARE = 1 / 10_000  # of records, which have no score
CONTRACT = ("event_id", "student_id", "item_id", "skills", "score", "timestamp")
SKILLS = pl.col("skills").str.split("~~")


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


def as_sent(answers: pl.DataFrame, bad_share: float = BAD_SHARE) -> pl.DataFrame:
    """Bare answers as a platform sends them: UUIDs, its own fields, a second skill on some, a few bad."""
    random, count = np.random.default_rng(len(answers)), len(answers)

    def drawn(*choices: str) -> pl.Series:
        return pl.Series(choices).gather(random.integers(len(choices), size=count))

    time = pl.col("timestamp").str.replace(
        "Z", pl.format(".{}Z", pl.Series(random.integers(100, 1000, count)))
    )
    return answers.with_columns(
        event_id=_uuid(pl.col("event_id")),
        student_id=_uuid(pl.col("student_id")),
        skills=pl.when(pl.Series(random.random(count) < 0.15))
        .then(pl.col("skills") + "~~lecture d'énoncé")
        .otherwise("skills"),
        score=pl.when(pl.Series(random.random(count) >= bad_share)).then("score"),
        timestamp=time,
        session_id=_uuid(pl.col("student_id") + "session"),
        duration_ms=random.integers(2_000, 90_000, count),
        response=drawn("3/4", "x = 12", "B", "½", "réponse b", "四分之三", "17.5", "true"),
        device=pl.struct(
            type=drawn("tablet", "laptop", "phone"), os=drawn("iPadOS 18.2", "ChromeOS 131"), online=True
        ),
    )


def _uuid(text: pl.Expr) -> pl.Expr:
    def spelled(names: pl.Series) -> pl.Series:
        halves = np.column_stack([names.hash(seed).to_numpy() for seed in (1, 2)])
        digits = pl.Series(halves.view(np.uint8)).arr.to_list().cast(pl.Binary).bin.encode("hex")
        return digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")

    return text.map_batches(spelled, pl.String)


def disordered(answers: pl.DataFrame, share: float = 0.02) -> pl.DataFrame:
    """With this share of the answers sent twice, and as many sent late, by up to a tenth of the log."""
    random, count = np.random.default_rng(0), len(answers)
    delay = random.random(count) * count / 10
    late, again = random.random((2, count)) < share
    places = np.concatenate([np.arange(count) + late * delay, np.flatnonzero(again) + delay[again] / 2 + 0.5])
    return pl.concat([answers, answers.filter(again)])[np.argsort(places, kind="stable")]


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
    """What the Beta job must give for each answer's first skill, worked out apart from every contestant."""
    alpha, total = 1 + pl.col("score").cast(pl.Int64).cum_sum(), 3 + pl.int_range(pl.len())
    pairs = answers.drop_nulls("score").select("event_id", "student_id", "score", SKILLS).explode("skills")
    beliefs = pairs.select(answer_id="event_id", value=(alpha / total).over("student_id", "skills"))
    return beliefs.unique("answer_id", keep="first")
