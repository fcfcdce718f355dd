"""The mastery-timing study: how many trials early or late each method finds a student at 0.95."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.results import Want
from masterystream.offline.batching import BATCH_ROWS, batch_of
from masterystream.offline.fitting import fit_frame
from masterystream.offline.simulation import Simulation
from masterystream.offline.simulation.cohorts import STUDY_TRIALS
from masterystream.offline.simulation.learners import CurveLearners, PerformanceLearners
from masterystream.offline.studies.exact import paper_filter, rates_filter

CRITERION = 0.95


class Study(NamedTuple):
    population_model: str  # the one that has the form of the cohort's true learning
    exact_filter: Callable[[Array], Array]


STUDIES = {
    "rates": Study("afm", rates_filter),
    "paper": Study("pfa", paper_filter),
    "pooled": Study("afm", rates_filter),
}


class Method(NamedTuple):
    label: str
    model: str | None = None  # {} stands for the study's population model
    figure: str = "p_correct"  # the model's own formula, as in the texts
    error_decay: float | None = None
    true_means: bool = False  # as in the texts: given the cohort's mean parameters, and not fitted


METHODS = {
    "three-in-a-row": Method("three in a row"),
    "population": Method("population model", "{}"),
    "ema": Method("ema", "ema"),
    "beta": Method("beta", "beta"),
    "bkt": Method("bkt, chance of a right answer", "bkt"),
    "bkt-known": Method("bkt, P(known)", "bkt", "mastery"),
    "rpfa": Method("rpfa", "rpfa"),
    "error-0.5": Method("+ signed error, d = 0.5", "{}-error", error_decay=0.5),
    "error-mean": Method("+ signed error, plain mean", "{}-error", error_decay=1.0),
    "error-rate": Method("+ signed error + rate", "afm-rate"),
    "error-0.95": Method("+ signed error, d = 0.95", "{}-error", error_decay=0.95),
    "means": Method("true mean parameters", "{}", true_means=True),
    "means-error-0.5": Method("true means + error, d = 0.5", "{}-error", error_decay=0.5, true_means=True),
    "means-error-0.95": Method("true means + error, d = 0.95", "{}-error", error_decay=0.95, true_means=True),
    "adaptive": Method("adaptive", "adaptive", "p_skill"),
    "adaptive-p-correct": Method("adaptive, by p_correct", "adaptive"),
    "exact": Method("exact Bayes filter"),
}


@dataclass(frozen=True)
class Timing:
    """Each array has a row for each student and a column for each scored trial."""

    truth: Array
    curves: dict[str, Array]  # by method: the probability at a trial, given the earlier answers

    def errors(self, method: str) -> Array:
        """Each student's trials too many, or if negative too few."""
        return mastery_trial(self.curves[method]) - mastery_trial(self.truth)

    def summary(self) -> dict[str, dict[str, float]]:
        return {method: _describe(self.errors(method)) for method in self.curves}


def mastery_trial(curves: Array) -> Array:
    reached = curves >= CRITERION
    return np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, STUDY_TRIALS)


def _describe(errors: Array) -> dict[str, float]:
    size = np.abs(errors)
    return {
        "mean_absolute_error": float(size.mean()),
        "standard_error": float(size.std(ddof=1) / np.sqrt(len(size))),
        "median_absolute_error": float(np.median(size)),
        "mean_error": float(errors.mean()),
    }


def check_names(studies: Sequence[str], methods: Sequence[str]) -> None:
    for kind, given, known in (("study", studies, STUDIES), ("method", methods, METHODS)):
        if unknown := [name for name in given if name not in known]:
            raise MasteryError(f"There is no {kind} called {unknown[0]!r}. Choose from: {', '.join(known)}.")


def run_study(
    name: str,
    methods: Sequence[str] = tuple(METHODS),
    students: int = 3_000,
    seed: int = 0,
    advance: Callable[[float], None] = lambda methods: None,
) -> Timing:
    """Fit each method on one cohort, and follow another of the same size."""
    study = STUDIES[name]
    simulation = Simulation(name, students, seed=2 * seed)
    training, catalog = simulation.entries(), simulation.course.catalog()
    followed = Simulation(name, students, seed=2 * seed + 1).entries()
    right = followed["score"].to_numpy().reshape(students, -1) > 0

    @cache
    def fitted(model: str) -> Model:
        return fit_frame(training, model, catalog)

    @cache
    def traced(model: str, error_decay: float | None, true_means: bool) -> dict[str, Array]:
        content = (Model.prior(model) if true_means else fitted(model)).to_dict()
        if true_means:
            content["skills"] |= _mean_curve(name)
        if error_decay is not None:
            content["settings"]["error_decay"] = error_decay
        return _trace(Engine(Model.from_dict(content)), followed, right.shape[1])

    curves = {}
    for key in methods:
        _, model, figure, *variation = METHODS[key]
        if model:
            curves[key] = traced(model.format(study.population_model), *variation)[figure]
        else:
            curves[key] = study.exact_filter(right) if key == "exact" else _after_three_right(right)
        advance(1)
    return Timing(followed["p_true"].to_numpy().reshape(students, -1)[:, -STUDY_TRIALS:], curves)


def _mean_curve(cohort: str) -> dict[str, list[float]]:
    simulation = Simulation(cohort, skills=1)
    learners = simulation.cohort.draw(np.random.default_rng(0), 100_000, simulation.course)
    if isinstance(learners, PerformanceLearners):
        slopes = dict(zip(("success_slope", "failure_slope"), learners.slopes.T, strict=True))
    else:
        assert isinstance(learners, CurveLearners)
        slopes = {"slope": learners.rate}
    return {key: [values.mean()] for key, values in {"start": learners.start, **slopes}.items()}


def _after_three_right(right: Array) -> Array:
    earlier = np.pad(right[:, -STUDY_TRIALS:-1], [(0, 0), (3, 0)])
    return sliding_window_view(earlier, 3, axis=1).all(axis=2).astype(float)


def _trace(engine: Engine, frame: pl.DataFrame, answers: int) -> dict[str, Array]:
    """What the engine had reported before each scored trial. Before the first, there is only `p_correct`."""
    parts: dict[str, list[Array]] = {"p_correct": [], "p_skill": [], "mastery": []}
    for rows in frame.iter_slices(BATCH_ROWS // answers * answers):
        results = engine.step(engine.new_students(), batch_of(rows), Want.BELIEFS)
        predicted = results.answers["p_correct"].reshape(-1, answers)[:, -STUDY_TRIALS:].copy()
        parts["p_correct"].append(predicted)
        for figure in ("p_skill", "mastery"):
            after = results.skills[figure].reshape(-1, answers)[:, -STUDY_TRIALS:-1]
            parts[figure].append(np.hstack([predicted[:, :1], after]))
    return {figure: np.concatenate(blocks) for figure, blocks in parts.items()}
