"""The experiments of *Learning from evidence*: a belief beside a point estimate, and a choice of task."""

from collections.abc import Sequence
from typing import TypedDict

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry
from masterystream.core.jit import Array
from masterystream.core.models.baselines.beta import STEEPNESS
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.core.state.students import Students

SEQUENCES = {"consistent": [1] * 11, "mixed": [1, 1, 0, 1, 0, 1, 1, 0, 1]}
TASKS = {"A": 0.2, "B": 0.4, "C": 0.6, "D": 0.8, "E": 0.95}  # the capability that gives even odds
_STUDENT, _SKILL = "participant", "capability"


class Posterior(TypedDict):
    scores: list[int]
    alpha: float
    beta: float
    mean: float
    sd: float
    means: list[float]  # these four have a value after each answer
    lows: list[float]
    highs: list[float]
    ema: list[float]


class Choice(TypedDict):
    chosen: str
    information_gain: dict[str, float]  # bits, by task


def _observe(engine: Engine, students: Students, scores: Sequence[int]) -> Array:
    entries = [Entry(_STUDENT, str(n), "probe", "", _SKILL, float(y)) for n, y in enumerate(scores)]
    return engine.step(students, Batch.of(entries)).skills


def posterior(scores: list[int]) -> Posterior:
    beliefs, averages = (
        _observe(engine, engine.new_students(), scores)
        for engine in (Engine(Model.prior("beta")), Engine(Model.prior("ema")))
    )
    mean, weight = float(beliefs["p_skill"][-1]), int(beliefs["attempts"][-1]) + 2
    return Posterior(
        scores=scores,
        alpha=round(mean * weight, 3),
        beta=round((1 - mean) * weight, 3),
        mean=mean,
        sd=round((mean * (1 - mean) / (weight + 1)) ** 0.5, 6),
        means=beliefs["p_skill"].tolist(),
        lows=beliefs["low"].tolist(),
        highs=beliefs["high"].tolist(),
        ema=averages["p_skill"].tolist(),
    )


def choose_task(scores: list[int]) -> Choice:
    catalog = Catalog(Item(task, (_SKILL,), STEEPNESS * (level - 0.5)) for task, level in TASKS.items())
    engine = Engine(Model.prior("beta"), catalog, Rules(policy="assess"))
    students = engine.new_students()
    _observe(engine, students, scores)
    tasks, names = engine.tasks_for(students, _STUDENT, k=len(TASKS))
    gains = {str(names[item]): gain for item, gain in tasks[["item", "information_gain"]].tolist()}
    return Choice(chosen=next(iter(gains)), information_gain=dict(sorted(gains.items())))
