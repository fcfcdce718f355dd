"""Fitting the default model: the population, then the variances, then the corrections."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import FEATURES, Parameters
from masterystream.offline.fitting.correction import fit_correction, fit_p_skill
from masterystream.offline.fitting.network import fit_network
from masterystream.offline.fitting.population import Estimate, Population
from masterystream.offline.fitting.tracing import fit_tracing
from masterystream.offline.fitting.training import Passes, Training
from masterystream.offline.fitting.variances import CURVE, FORGETTING, REPEATS, adjusted, fit_variances

FOLDS = 5
SAMPLE = 60_000  # answers that the variances are fitted on
ROUNDS = 2


class _Fit:
    """Each fold of students is predicted with skills and items fitted on the other folds.

    Otherwise the variances and the corrections would be fitted to the items' overfit.
    """

    def __init__(self, training: Training, prior: Model) -> None:
        self.training, self.population = training, Population(training)
        self.passes = Passes(training, prior)
        self.fold = training.student % FOLDS
        self.batches = [training.batches(self.fold == fold) for fold in range(FOLDS)]
        self.base = training.parameters(prior)
        self.base.settings["has_network"] = 1  # of zeros, so that the step reports its inputs
        self.base.settings["pace_seconds"] = _pace(training)
        self.estimate = self.population.first_estimate()

    def features(self, by_fold: list[Parameters]) -> Array:
        features = np.empty(len(self.training), FEATURES)
        for params, batches in zip(by_fold, self.batches, strict=True):
            for rows, of_batch in self.passes.features(params, batches):
                features[rows] = of_batch
        return features

    def alternate(self) -> Array:
        """Filter the students under the estimate, and give what the filter saw."""
        return self.features([self.population.parameters(self.estimate, self.base)] * FOLDS)

    def without(self, fold: int, features: Array) -> Parameters:
        rows = np.flatnonzero(self.fold != fold)
        return self._parameters(self.population.refined(self.estimate, features, rows), features, rows)

    def whole(self, features: Array) -> Parameters:
        return self._parameters(
            self.population.refined(self.estimate, features), features, np.arange(len(features))
        )

    def _parameters(self, estimate: Estimate, features: Array, rows: Array) -> Parameters:
        params = self.population.parameters(estimate, self.base)
        self.population.add_item_errors(params, estimate, self.estimate, features, rows)
        return params

    def refine(self, features: Array) -> None:
        self.estimate = self.population.with_variances(self.population.refined(self.estimate, features))

    def fit_variances(self, features: Array, steps: int) -> None:
        sample, room = [], SAMPLE
        for fold, batches in enumerate(self.batches):
            if batches and room > 0:
                sizes = np.cumsum([len(rows) for rows, _ in batches])
                params = self.without(fold, features)
                params.settings["has_network"] = 0
                sample.append((params, batches[: np.searchsorted(sizes, room) + 1]))
                room -= sizes[-1]

        def logits_with(changes: dict[str, float]) -> Array:
            passed = (self.passes.features(adjusted(params, changes), batches) for params, batches in sample)
            return np.concatenate([features["believed"] for _, features in chain(*passed)], dtype=float)

        score = np.concatenate([self.training.score[rows] for _, batches in sample for rows, _ in batches])
        settings = self.population.parameters(self.estimate, self.base).settings
        optional = (*FORGETTING * bool(settings["pace_seconds"][0]), *REPEATS * (not features["fresh"].all()))
        changes = fit_variances(settings, optional, logits_with, score, steps)
        self.estimate = self.population.shifted(self.estimate, *(changes.pop(name) for name in CURVE))
        self.base = adjusted(self.base, changes)


def _pace(training: Training) -> float:
    """The usual seconds between a student's answers, or 0 in a log without times."""
    times = training.frame["time"].to_numpy()
    dated = (times[1:] != NO_TIME) & (times[:-1] != NO_TIME) & (np.diff(training.student) == 0)
    gaps = np.diff(times)[dated]
    return float(np.median(gaps[gaps > 0])) / 1e6 if (gaps > 0).any() else 0.0


def fit_adaptive(training: Training, prior: Model, advance: Callable[[float], None]) -> Parameters:
    fit = _Fit(training, prior)
    fit_tracing(training, fit.base.skills)
    advance(0.15)
    for _ in range(ROUNDS):
        fit.refine(fit.alternate())
        fit.fit_variances(fit.alternate(), steps=3)
        advance(0.4 / ROUNDS)
    fit.refine(fit.alternate())

    features = fit.alternate()
    params = fit.whole(features)
    features = fit.features([fit.without(fold, features) for fold in range(FOLDS)])
    weights, logit = fit_correction(features, training.score)
    params = adjusted(params, weights)
    fit_p_skill(training, features, params)
    advance(0.15)
    fit_network(training, features, logit, params)
    advance(0.3)
    return params
