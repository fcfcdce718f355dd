"""The adaptive model's population parameters: each skill's curve and each item's easiness."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.core.models.parameters import SETTINGS, Parameters
from masterystream.offline.fitting.regression import indicators, regress
from masterystream.offline.fitting.training import Training

# The blocks of coefficients. A skill's start and slope are differences from the population's.
CURVE, STARTS, SLOPES, EASINESS = range(4)
BUILT_IN_VARIANCE = np.array([0.5, 0.4, 0.03, SETTINGS["item_variance"]])
BUILT_IN_WEIGHT = 10  # a built-in variance counts as this many coefficients seen
WIDEST_SPREAD = 1.0  # items much further from the middle than this are no longer typical ones
ERROR_SHRINKAGE = 15.0  # an item's mean errors start as this many answers with none


@dataclass(frozen=True)
class Estimate:
    coefficients: Array
    uncertainty: Array
    variances: Array  # of each block's prior


def _mean_over_skills(
    training: Training, values: Array | float, columns: Array, width: int
) -> sparse.csr_array:
    """A row for each answer, with each pair's value in its column, divided by the answer's skills."""
    share = 1.0 / np.diff(training.pair_ends)[training.pair_answer]
    return sparse.csr_array((values * share, (training.pair_answer, columns)), shape=(len(training), width))


class Population:
    def __init__(self, training: Training) -> None:
        self.training = training
        skills, items = len(training.skill_names), len(training.item_names)
        starts = _mean_over_skills(training, 1.0, training.pair_skill, skills)
        slopes = _mean_over_skills(training, training.pair_practice, training.pair_skill, skills)
        self._practice = slopes.sum(axis=1)
        curve = sparse.csr_array(np.column_stack([np.ones(len(training)), self._practice]))
        self._design = sparse.hstack([curve, starts, slopes, indicators(training.item, items)], format="csr")
        self._block = np.repeat(np.arange(4), [2, skills, skills, items])
        answers = indicators(training.item, items).T
        self._item_answers = answers.sum(axis=1)
        self._item_skills = sparse.diags_array(1 / self._item_answers) @ (answers @ starts)

    def first_estimate(self) -> Estimate:
        """One regression that has the students' abilities, rates and levels among its coefficients."""
        training, students = self.training, self.training.student_count
        runs = int(training.pair_run.max(initial=-1)) + 1
        personal = {
            "ability_variance": indicators(training.student, students),
            "rate_variance": indicators(training.student, students, self._practice),
            "level_variance": _mean_over_skills(training, 1.0, training.pair_run, runs),
        }
        design = sparse.hstack([self._design, *personal.values()], format="csr")
        spreads = [np.full(block.shape[1], SETTINGS[name]) for name, block in personal.items()]
        variance = np.concatenate([BUILT_IN_VARIANCE[self._block], *spreads])
        logit = SETTINGS["start"] + SETTINGS["slope"] * self._practice
        fitted, uncertainty = regress(
            design, training.score, logit, np.zeros(len(variance)), variance, steps=4
        )
        return Estimate(fitted[: len(self._block)], uncertainty[: len(self._block)], BUILT_IN_VARIANCE)

    def refined(self, estimate: Estimate, features: Array, rows: Array | slice = slice(None)) -> Estimate:
        """Regress again on these rows, with the students as the filter saw them under `estimate`."""
        design = self._design[rows]
        design.data = design.data * np.repeat(features["kappa"][rows], np.diff(design.indptr))
        logit, variance = features["believed"][rows].astype(float), estimate.variances[self._block]
        fitted, uncertainty = regress(
            design, self.training.score[rows], logit, estimate.coefficients, variance, 2
        )
        return Estimate(fitted, uncertainty, estimate.variances)

    def with_variances(self, estimate: Estimate) -> Estimate:
        """Re-estimate how much skills and items differ (MacKay's update of the evidence)."""
        determined = np.bincount(self._block, 1 - estimate.uncertainty / estimate.variances[self._block], 4)
        squares = np.bincount(self._block, estimate.coefficients**2, 4)
        variances = (squares + BUILT_IN_WEIGHT * BUILT_IN_VARIANCE) / (determined + BUILT_IN_WEIGHT)
        variances[CURVE] = BUILT_IN_VARIANCE[CURVE]
        return replace(estimate, variances=variances)

    def shifted(self, estimate: Estimate, start: float, slope: float) -> Estimate:
        """With every skill's curve moved by this much."""
        coefficients = estimate.coefficients.copy()
        coefficients[:2] += start, slope
        return replace(estimate, coefficients=coefficients)

    def parameters(self, estimate: Estimate, base: Parameters) -> Parameters:
        """A copy of `base` that holds the estimate, with each skill's typical item at an easiness of 0."""
        curve, starts, slopes, easiness = (estimate.coefficients[self._block == block] for block in range(4))
        uncertainty = estimate.uncertainty[self._block == EASINESS]
        known = 1 - uncertainty / estimate.variances[EASINESS] > 1e-3
        typical = self._mean_by_skill(easiness, known)

        settings, skills, items = params = Parameters(*(array.copy() for array in base))
        settings["start"], settings["slope"] = SETTINGS["start"] + curve[0], SETTINGS["slope"] + curve[1]
        settings["item_variance"] = estimate.variances[EASINESS]
        skills["start"] = settings["start"] + np.append(starts + typical, 0.0)
        skills["slope"] = settings["slope"] + np.append(slopes, 0.0)
        items["easiness"][:-1] = known * (easiness - self._item_skills @ typical)
        items["variance"] = np.append(uncertainty, settings["item_variance"])
        spread = self._mean_by_skill(items["easiness"][:-1] ** 2 + uncertainty, np.ones_like(known))
        skills["spread"] = np.minimum(np.append(spread, settings["item_variance"]), WIDEST_SPREAD)
        return params

    def _mean_by_skill(self, values: Array, chosen: Array) -> Array:
        """The mean of the chosen items' values over each skill's answers."""
        weights = chosen * self._item_answers
        return ((weights * values) @ self._item_skills) / np.maximum(weights @ self._item_skills, 1e-9)

    def add_item_errors(
        self, params: Parameters, estimate: Estimate, since: Estimate, features: Array, rows: Array
    ) -> None:
        """What is left of each item's errors on these rows, which the filter saw under `since`."""
        change = self._design[rows] @ (estimate.coefficients - since.coefficients)
        features, items, count = features[rows], self.training.item[rows], len(params.items)
        logit = features["believed"] + features["kappa"] * change
        error = self.training.score[rows] - expit(logit)

        def shrunk_mean(values: Array, weights: Array) -> Array:
            return np.bincount(items, values * weights, count) / (
                np.bincount(items, weights, count) + ERROR_SHRINKAGE
            )

        params.items["first_error"] = shrunk_mean(error, features["item_is_new"])
        params.items["repeat_error"] = shrunk_mean(error, 1 - features["item_is_new"])
        strength = (
            logit - (np.bincount(items, logit, count) / np.maximum(np.bincount(items, None, count), 1))[items]
        )
        params.items["sharpness"] = shrunk_mean(error * strength, np.ones(len(items)))
