"""Fitting the models that are logistic in a student's counts: afm, pfa, rpfa and their corrected forms."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import Parameters
from masterystream.offline.fitting.regression import indicators, regress
from masterystream.offline.fitting.training import Passes, Training

POPULATION_VARIANCE = 1.0  # of a coefficient that all skills share, about its built-in value
START_VARIANCE, SLOPE_VARIANCE = 0.5, 0.1  # of one skill's, about the population's


Terms: TypeAlias = tuple[dict[str, Array], dict[str, Array]]
"""The values that each coefficient multiplies: first those of a skill, then those that all skills share."""


def fit_afm(training: Training, prior: Model, advance: Callable[[float], None]) -> Parameters:
    def terms(features: Array) -> Terms:
        return {"slope": np.log1p(features["successes"] + features["failures"])}, {}

    return _fit(training, prior, terms)


def fit_pfa(training: Training, prior: Model, advance: Callable[[float], None]) -> Parameters:
    def terms(features: Array) -> Terms:
        successes, failures = np.log1p(features["successes"]), np.log1p(features["failures"])
        return {"success_slope": successes, "failure_slope": failures}, {}

    return _fit(training, prior, terms)


def fit_rpfa(training: Training, prior: Model, advance: Callable[[float], None]) -> Parameters:
    def terms(features: Array) -> Terms:
        shares = {f"{key}_weight": features[key] - 0.5 for key in ("skill_share", "student_share")}
        return {"rpfa_slope": np.log1p(features["failures"])}, shares

    return _fit(training, prior, terms)


def _fit(training: Training, prior: Model, terms: Callable[[Array], Terms]) -> Parameters:
    params = training.parameters(prior)
    if not training.skill_names:
        return params
    # Each skill of an answer is taken as an answer of its own.
    frame = training.frame[training.pair_answer].with_columns(
        skills=pl.Series(training.skill_names).gather(training.pair_skill)
    )
    single = Training(frame.drop("event_id").with_row_index("event_id").cast({"event_id": str}))
    passed = Passes(single, prior).features(
        single.parameters(prior), single.batches(np.ones(len(single), bool))
    )
    features = np.concatenate([of_batch for _, of_batch in passed])

    slopes, shared = terms(features)
    by_skill = {"start": np.ones(len(single)), **slopes}

    count, common = len(single.skill_names), np.column_stack([*by_skill.values(), *shared.values()])
    built_in = np.array(
        [*(params.skills[key][-1] for key in by_skill), *(params.settings[key][0] for key in shared)]
    )
    own = [indicators(single.pair_skill, count, values) for values in by_skill.values()]
    spreads = np.repeat([START_VARIANCE if key == "start" else SLOPE_VARIANCE for key in by_skill], count)
    variance = np.concatenate([np.full(len(built_in), POPULATION_VARIANCE), spreads])
    design = sparse.hstack([sparse.csr_array(common), *own], format="csr")
    fitted, _ = regress(design, single.score, common @ built_in, np.zeros(len(variance)), variance, steps=12)

    population = dict(zip([*by_skill, *shared], built_in + fitted[: len(built_in)], strict=True))
    for key, differences in zip(by_skill, fitted[len(built_in) :].reshape(-1, count), strict=True):
        params.skills[key] = population[key] + np.append(differences, 0.0)
    for key in shared:
        params.settings[key] = population[key]
    params.settings["start"] = np.log((single.score.sum() + 1) / (len(single) - single.score.sum() + 1))
    return params
