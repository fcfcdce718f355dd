"""The answers that a fit learns from, coded as numbers, and passes of the engine over them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise, starmap

import numpy as np
import polars as pl

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog
from masterystream.core.catalog.subjects import subjects_of
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import FEATURES, Parameters
from masterystream.core.results import Want
from masterystream.offline.batching import ANSWER_TEXT, batch_of

BATCH_ROWS = 8_000  # few enough for the students' state to stay in the processor's cache


def _codes(column: pl.Series) -> tuple[Array, list[str]]:
    """Numbered by first appearance, so that what a thing is called never changes the fit."""
    names = column.unique(maintain_order=True)
    return column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64), names.to_list()


def whole_students(student: Array) -> Iterator[slice]:
    """Answers that are in order of student, cut into batches, never within a student."""
    starts = np.unique(np.searchsorted(student, student[::BATCH_ROWS])).tolist()
    return starmap(slice, pairwise([*starts, len(student)]))


def counted_answers(frame: pl.DataFrame, catalog: Catalog | None) -> pl.DataFrame:
    """The answers that the engine counts in the end, as corrected, by student and in time order."""
    frame = frame.cast(dict.fromkeys(ANSWER_TEXT, pl.String))
    if catalog is not None:
        listed = {item.item_id: SKILL_SEPARATOR.join(item.skills) for item in catalog.items}
        from_catalog = pl.col("item_id").replace_strict(listed, default="", return_dtype=pl.String)
        frame = frame.with_columns(pl.col("skills").replace("", None).fill_null(from_catalog))
    frame = frame.sort("student_id", maintain_order=True)
    student, engine = frame["student_id"].rle_id().to_numpy(), Engine(Model.prior("ema"), catalog)
    parts = []
    for rows in whole_students(student):
        students, some = engine.new_students(), frame[rows]
        numbers = engine.step(students, batch_of(some), Want.PREDICTIONS).answers["row"]
        evidence = engine.evidence_of(students, list(students))
        # An erasure starts the numbers again, so the last entry with a number is the one that stands.
        given = (student[rows] - student[rows.start]).astype(np.int64) << 32 | np.uint32(numbers)
        order = np.argsort(given, kind="stable")
        places = order[
            np.searchsorted(given[order], evidence["student"] << 32 | evidence["row"], "right") - 1
        ]
        sent = some["score"].to_numpy()[places]
        score = np.where(sent.astype(np.float32) == evidence["score"], sent, evidence["score"])
        parts.append((rows.start + places, score, evidence["time"].copy()))
    if not any(len(places) for places, _, _ in parts):
        raise MasteryError(
            "The log holds no answer to fit on. `masterystream inspect` says what was left out."
        )
    places, score, time = map(np.concatenate, zip(*parts, strict=True))
    counted = frame[places].with_columns(score=score, time=time, flags=pl.lit(0, pl.UInt8))
    return counted if catalog is None else _with_item_columns(counted, catalog)


def _with_item_columns(answers: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """What the catalog says of each answer, which the fit needs beside the log."""
    item, first_skill = pl.col("item_id"), pl.col("skills").str.split(SKILL_SEPARATOR).list.min()
    course = pl.col("course_id").replace("", None).forward_fill().over("student_id").fill_null("")
    guesses = {each.item_id: each.guess for each in catalog.items if each.guess}
    subjects = subjects_of(catalog)
    return answers.with_columns(
        subject=first_skill.replace_strict(subjects, default=course) if subjects else course,
        guess=item.replace_strict(guesses, default=0.0, return_dtype=pl.Float64) if guesses else 0.0,
        generated=item.is_in([each.item_id for each in catalog.items if each.generated]),
    )


class Training:
    """Counted answers, each student's together and in order.

    A pair is one skill of one answer, and a run is one student's pairs on one skill.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        if "subject" in frame.columns:  # the fit's engine has no catalog, so a course is its subject
            frame = frame.with_columns(course_id="subject")
        self.frame, self.score = frame, frame["score"].to_numpy()
        self.student = frame["student_id"].rle_id().to_numpy().astype(np.int64)
        self.item, self.item_names = _codes(frame["item_id"])
        self._listing, listings = _codes(frame["skills"])
        self._listings = [
            tuple(filter(None, dict.fromkeys(text.split(SKILL_SEPARATOR)))) for text in listings
        ]
        listed, self.skill_names = _codes(pl.Series(list(chain(*self._listings)), dtype=pl.String))

        sizes = np.array([len(skills) for skills in self._listings])
        self.pair_ends = np.append(0, np.cumsum(sizes[self._listing]))
        self.pair_answer = np.repeat(np.arange(len(self)), sizes[self._listing])
        offsets = (np.cumsum(sizes) - sizes)[self._listing] - self.pair_ends[:-1]
        self.pair_skill = listed[offsets[self.pair_answer] + np.arange(len(self.pair_answer))]

        keys = self.student[self.pair_answer] * len(self.skill_names) + self.pair_skill
        order = np.argsort(keys, kind="stable")
        begins = np.diff(keys[order], prepend=-1) > 0
        runs = np.cumsum(begins) - 1
        self.pair_run, self.pair_practice = np.empty_like(runs), np.empty(len(runs))
        self.pair_run[order] = runs
        self.pair_practice[order] = np.log1p(np.arange(len(runs)) - np.flatnonzero(begins)[runs])  # ln(1 + n)

    def __len__(self) -> int:
        return len(self.score)

    @property
    def student_count(self) -> int:
        return int(self.student[-1]) + 1

    @cached_property
    def item_skills(self) -> dict[str, tuple[str, ...]]:
        """Each item's skills, as the log most often gives them where it gives any."""
        listings = [tuple(sorted(skills)) for skills in self._listings]
        keys, counts = np.unique(self.item * len(listings) + self._listing, return_counts=True)
        item, listing = np.divmod(keys, len(listings))
        order = np.lexsort((-counts * np.array([bool(skills) for skills in listings])[listing], item))
        usual = listing[order][np.diff(item, prepend=-1) > 0]
        return dict(zip(self.item_names, map(listings.__getitem__, usual.tolist()), strict=True))

    def parameters(self, prior: Model) -> Parameters:
        """A row for each skill and item, all as `prior` has them for the unknown."""
        settings, skills, items = prior.parameters([], [], [], [])
        items = items.repeat(len(self.item_names) + 1)
        for name in {"guess", "generated"}.intersection(self.frame.columns):
            items[name][self.item] = self.frame[name].to_numpy()
        return Parameters(settings, skills.repeat(len(self.skill_names) + 1), items)

    def batches(self, chosen: Array) -> list[tuple[Array, Batch]]:
        """The rows of the chosen answers and their batch, a few students at a time."""
        rows = np.flatnonzero(chosen)
        return [(rows[part], batch_of(self.frame[rows[part]])) for part in whole_students(self.student[rows])]


class Passes:
    """Runs the engine's own step over training answers, with whatever parameters the fit has reached."""

    def __init__(self, training: Training, prior: Model) -> None:
        model = Model.of(training.parameters(prior), training.skill_names, training.item_skills)
        self._engine = Engine(model, Catalog([]))

    def features(
        self, params: Parameters, batches: Iterable[tuple[Array, Batch]]
    ) -> Iterator[tuple[Array, Array]]:
        """The rows of each batch, and what the model saw before each of their answers."""
        engine = self._engine
        for used, given in zip(engine.params, params, strict=True):
            used.view(np.uint8)[:] = given.view(np.uint8)
        for rows, batch in batches:
            yield rows, engine.step(engine.new_students(), batch, Want.FEATURES).features.view(FEATURES)[:, 0]
