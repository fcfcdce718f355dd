"""One refit: fit on most students, and judge that model against the one in force on the rest.

If it is better, the model that takes over is fitted on everyone: in a course's first term, the few who are
held out may be the only ones to have reached its later items. The model that was judged is kept as its twin,
and stands in for it at the next refit, when it must be as new to the held-out students as its rival is.
"""

from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.results import Want
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.evaluation.following import answers_for, follow, numbered
from masterystream.offline.fitting import fit_frame
from masterystream.offline.learning.limits import MAX_OF_ONE_STUDENT, MAX_SAMPLE
from masterystream.offline.learning.noise import is_noise

ARRIVAL = "arrival"
"""An optional column that orders all students' answers. Without it their times do."""

HELD_OUT = 1 / 10  # of the students
FEWEST_HELD_OUT = 5  # students; as many again are needed to fit on
FEWEST_SCORED = 100  # of their answers
_USUAL_FEWEST = 12  # students held out, where that leaves two thirds
_LIKELY, _SURE_BETTER, _SURE_WORSE = 0.6, 0.9, 0.995
_HARM = 0.005  # log loss, below which a stretch of time counts as no worse
# Finer at the ends, where real students' answers are when a burst makes up most of the sample.
_STRETCHES = (0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 3 / 4, 15 / 16, 1)
_RECALL = 90 * 86_400_000_000  # microseconds; older answers cannot hold a model back when students change


@dataclass(frozen=True)
class Refit:
    """What came of a refit. `scores` are on the students who were held out."""

    outcome: Literal["better", "not_better", "too_few"]
    message: str
    answers: int = 0
    model: Model | None = None  # the new one, only if it is better
    scores: dict[str, float | None] = field(default_factory=dict)
    twin: Model | None = None

    def __str__(self) -> str:
        return self.message


def lot_of(student_id: str, purpose: bytes) -> int:
    """A student's fixed place in a random order."""
    return int.from_bytes(blake2b(student_id.encode(), digest_size=7, person=purpose).digest())


def sample_of(engine: Engine, frame: pl.DataFrame) -> pl.DataFrame:
    """The counted answers of a frame as `read_log` gives it, of as many whole students as a fit takes."""
    try:
        answers = answers_for(engine, frame)
    except MasteryError:  # none counts
        return frame.clear()
    answers = answers.filter(pl.int_range(pl.len()).over("student") < MAX_OF_ONE_STUDENT)
    if answers.height > MAX_SAMPLE:
        sizes = answers.group_by("student_id").len()
        sizes = sizes[np.argsort([lot_of(each, b"sample") for each in sizes["student_id"]])]
        chosen = sizes.filter(pl.col("len").cum_sum() <= MAX_SAMPLE)["student_id"]
        answers = answers.filter(pl.col("student_id").is_in(chosen.implode()))
    former = engine.catalog.former_names if engine.catalog else {}
    if present := {old: skill for skill, olds in former.items() for old in olds}:
        names = pl.col("skills").str.split(SKILL_SEPARATOR).list.eval(pl.element().replace(present))
        answers = answers.with_columns(names.list.unique(maintain_order=True).list.join(SKILL_SEPARATOR))
    return numbered(answers)


def refit(engine: Engine, sample: pl.DataFrame, twin: Model | None = None) -> Refit:
    """`sample` is as `sample_of` gives it. `twin` is that of the engine's model, if it has one."""
    if sample.is_empty():
        return Refit("too_few", "No student has an answer that counts.")
    engine = Engine(twin, engine.catalog, engine.rules) if twin else engine
    p_correct, item = follow(engine, sample, Want.PREDICTIONS).p_correct, sample["item_id"].hash().to_numpy()
    noise = is_noise(
        _by_arrival(sample), sample["student"].to_numpy(), item, sample["score"].to_numpy(), p_correct
    )
    found = _tried(engine, sample.filter(~noise))
    left_out = f" {noise.sum():,} answers looked random, and were left out." if noise.any() else ""
    return replace(found, message=found.message + left_out, answers=sample.height)


def _tried(engine: Engine, sample: pl.DataFrame) -> Refit:
    student_ids = sample["student_id"].unique().to_list()
    is_held_out = pl.col("student_id").is_in(pl.Series(_held_out(student_ids), dtype=pl.String).implode())
    unseen = sample.filter(is_held_out)
    if len(student_ids) < 2 * FEWEST_HELD_OUT or unseen.height < FEWEST_SCORED:
        message = (
            f"{sample.height:,} answers of {len(student_ids):,} students are too few to test a new model. It "
            f"takes {2 * FEWEST_HELD_OUT} students, and {FEWEST_SCORED} answers from those who are held out."
        )
        return Refit("too_few", message, sample.height)

    model = fit_frame(sample.filter(~is_held_out), engine.model.name, engine.catalog)
    unseen = numbered(unseen)
    student, score = unseen["student"].to_numpy(), unseen["score"].to_numpy()
    old, new = (
        follow(each, unseen, Want.PREDICTIONS).p_correct
        for each in (engine, Engine(model, engine.catalog, engine.rules))
    )
    if not np.isfinite(new).all():
        return Refit("not_better", "The new model is refused: it cannot predict every answer.", sample.height)
    before, after = (Accuracy(student, score, p).figures() for p in (old, new))
    scores = {
        f"{name}{when}": float(figures[name]) if np.isfinite(figures[name] or np.nan) else None
        for name in ("log_loss", "auc", "calibration_error")
        for when, figures in (("", after), ("_before", before))
    }
    facts = (
        f"log loss {after['log_loss']:.4f} against {before['log_loss']:.4f}, on {student[-1] + 1:,} students "
        f"held out from {sample.height:,} answers"
    )
    # More answers of the same kind should give a better model, and the test need only bear that out.
    has_more = model.fitted_on["answers"] > engine.model.fitted_on.get("answers", np.inf)
    gains = _losses(score, old) - _losses(score, new)
    if objection := _objection(unseen, gains, _LIKELY if has_more else _SURE_BETTER):
        message = f"The new model is refused, as it is {objection}: {facts}."
        return Refit("not_better", message, sample.height, None, scores)
    whole = fit_frame(sample, model.name, engine.catalog)
    message = f"The new model {whole.digest} is better: {facts}."
    return Refit("better", message, sample.height, whole, scores, model)


def _by_arrival(answers: pl.DataFrame) -> Array:
    return np.argsort(answers[ARRIVAL if ARRIVAL in answers.columns else "time"].to_numpy(), kind="stable")


def _held_out(student_ids: list[str]) -> list[str]:
    """Much the same students each time, so that the model in force has not seen them either."""
    count = len(student_ids)
    wanted = max(FEWEST_HELD_OUT, min(count // 3, _USUAL_FEWEST), round(count * HELD_OUT))
    return sorted(student_ids, key=lambda each: lot_of(each, b"held out"))[:wanted]


def _losses(score: Array, p_correct: Array) -> Array:
    p = np.clip(p_correct, 1e-6, 1 - 1e-6)
    return -score * np.log(p) - (1 - score) * np.log1p(-p)


class _Gain(NamedTuple):
    mean: float
    margin: float  # one-sided


def _gain(student: Array, gains: Array, sureness: float) -> _Gain:
    """A student's answers go together, so the error is reckoned by student where that gives more."""
    _, student = np.unique(student, return_inverse=True)
    if (count := int(student.max(initial=-1)) + 1) < 2:
        return _Gain(0.0, np.inf)
    deviations = gains - gains.mean()
    by_student = np.square(np.bincount(student, deviations)).sum() * count / (count - 1)
    error = np.sqrt(max(by_student, np.square(deviations).sum())) / len(gains)
    return _Gain(gains.mean(), stdtrit(count - 1, sureness) * error)


def _objection(unseen: pl.DataFrame, gains: Array, sureness: float) -> str | None:
    """Nonsense that is mixed with real answers is held out too. A model of it loses at other times."""
    student, time = unseen["student"].to_numpy(), unseen["time"].to_numpy()
    whole = _gain(student, gains, sureness)
    if whole.mean <= whole.margin:
        return "not clearly better"
    order = _by_arrival(unseen)
    if (dated := time[time != NO_TIME]).size:
        order = order[(time[order] == NO_TIME) | (time[order] > np.quantile(dated, 0.9) - _RECALL)]
    for start, end in pairwise(_STRETCHES):
        rows = order[int(start * len(order)) : int(end * len(order))]
        part = _gain(student[rows], gains[rows], _SURE_WORSE)
        if part.mean + part.margin < -_HARM:
            return f"clearly worse on the answers from {start:.0%} to {end:.0%} of the way through"
    return None
