"""The answers that a fit learns from, coded as numbers, and passes of the engine over them."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from masterystream.core.batch import TEXT_FIELDS, Batch
from masterystream.core.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.entry import SKILL_SEPARATOR
from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import FEATURES, Parameters
from masterystream.core.results import Outcome, Results, Want
from masterystream.offline.batching import batch_of, batches

BATCH_ROWS = 30_000  # small enough for the students' state to stay in the processor's cache


def counted_answers(frame: pl.DataFrame, catalog: Catalog | None) -> pl.DataFrame:
    """The rows that the engine counts as evidence, by student, less those that an erasure came after."""
    frame = frame.cast(dict.fromkeys(TEXT_FIELDS, pl.String))
    if catalog is not None:
        listed = {item.item_id: SKILL_SEPARATOR.join(item.skills) for item in catalog.items}
        from_catalog = pl.col("item_id").replace_strict(listed, default="", return_dtype=pl.String)
        frame = frame.with_columns(pl.col("skills").replace("", None).fill_null(from_catalog))
    frame = frame.sort("student_id", maintain_order=True)
    engine = Engine(Model.prior("ema"))
    students = engine.new_students()
    outcomes = [
        engine.step(students, batch, Want.PREDICTIONS).answers["outcome"].copy() for batch in batches(frame)
    ]
    outcome = pl.lit(pl.Series(np.concatenate([np.empty(0, np.uint8), *outcomes])))
    erased = pl.col("erasure").cum_sum(reverse=True).over("student_id") > 0
    frame = frame.with_columns(erasure=outcome == Outcome.ERASURE.value)
    counted = frame.filter(outcome == Outcome.COUNTED.value, ~erased).drop("erasure")
    if counted.is_empty():
        raise MasteryError(
            "The log holds no answer to fit on. `masterystream inspect` says what was left out."
        )
    return counted.with_columns(course_id=pl.lit(""), flags=pl.lit(0, pl.UInt8))


def _codes(column: pl.Series) -> tuple[Array, list[str]]:
    """Numbered by first appearance, so that what a thing is called never changes the fit."""
    names = column.unique(maintain_order=True)
    return column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64), names.to_list()


class Training:
    """Counted answers, each student's together and in order. A pair is one skill of one answer."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.score = frame, frame["score"].to_numpy()
        self.student, _ = _codes(frame["student_id"])
        self.item, self.item_names = _codes(frame["item_id"])
        self.pairs = (
            frame.select("student_id", skill=pl.col("skills").str.split(SKILL_SEPARATOR))
            .with_row_index("answer")
            .explode("skill")
            .filter(pl.col("skill") != "")
            .unique(["answer", "skill"], maintain_order=True)
        )
        self.pair_answer = self.pairs["answer"].to_numpy().astype(np.int64)
        self.pair_skill, self.skill_names = _codes(self.pairs["skill"])

    def __len__(self) -> int:
        return len(self.score)

    @property
    def student_count(self) -> int:
        return int(self.student[-1]) + 1

    @cached_property
    def pair_course(self) -> Array:
        """Numbers each student's run of answers on one skill."""
        return np.unique(
            self.student[self.pair_answer] * len(self.skill_names) + self.pair_skill, return_inverse=True
        )[1]

    @cached_property
    def pair_practice(self) -> Array:
        """ln(1 + the student's earlier answers on the skill)."""
        earlier = pl.DataFrame({"run": self.pair_course}).select(pl.int_range(pl.len()).over("run"))
        return np.log1p(earlier.to_series().to_numpy())

    @cached_property
    def item_skills(self) -> dict[str, tuple[str, ...]]:
        """Each item's skills, as the log most often gives them."""
        counts = self.frame.group_by("item_id", "skills", maintain_order=True).len()
        ranked = counts.sort(pl.col("skills") != "", "len", descending=True, maintain_order=True)
        usual = dict(ranked.unique("item_id", keep="first").select("item_id", "skills").iter_rows())
        return {item: tuple(sorted({*usual[item].split(SKILL_SEPARATOR)} - {""})) for item in self.item_names}

    def mean_over_skills(self, values: Array | float, columns: Array, width: int) -> sparse.csr_array:
        """A row for each answer, with each pair's value in its column, divided by the answer's skills."""
        share = 1.0 / np.bincount(self.pair_answer)[self.pair_answer]
        return sparse.csr_array((values * share, (self.pair_answer, columns)), shape=(len(self), width))

    def parameters(self, model: Model) -> Parameters:
        items = self.item_skills
        return model.parameters(self.skill_names, list(items), list(items.values()), [None] * len(items))

    def model(self, params: Parameters) -> Model:
        return Model.of(params, self.skill_names, self.item_skills)

    def batches(self, chosen: Array) -> list[tuple[Array, Batch]]:
        """The rows of the chosen answers and their batch, cut between students."""
        rows = np.flatnonzero(chosen)
        students = self.student[rows]
        cuts = np.unique(np.searchsorted(students, students[::BATCH_ROWS]))[1:]
        return [(part, batch_of(self.frame[part])) for part in np.split(rows, cuts) if len(part)]


class Passes:
    """Runs the engine's own step over training answers, with whatever parameters the fit has reached."""

    def __init__(self, training: Training, name: str) -> None:
        model = training.model(training.parameters(Model.prior(name)))
        self._engine = Engine(model, Catalog([]))

    def run(self, params: Parameters, batch: Batch, want: int) -> Results:
        for used, given in zip(self._engine.params, params, strict=True):
            used.view(np.uint8)[:] = given.view(np.uint8)
        return self._engine.step(self._engine.new_students(), batch, want)

    def features(self, params: Parameters, batch: Batch) -> Array:
        return self.run(params, batch, Want.FEATURES).features.view(FEATURES)[:, 0]
