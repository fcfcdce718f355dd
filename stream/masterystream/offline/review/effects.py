"""A mixed logistic model that tells apart the student, the item and the practice behind each answer.

    logit p = start[skill] + slope[skill] ln(1 + n)
              + easiness[item] + ability[student] + level[student, skill]

The last three are drawn from normal distributions whose variances are learned too. The model does not
depend on the engine's, so a review is the same whichever model is in use.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.offline.fitting.regression import indicators, regress

_ROUNDS = 6  # of learning the variances
_START_VARIANCE, _SLOPE_VARIANCE = 9.0, 4.0  # wide enough to leave the answers to decide
_FIRST_VARIANCES = {"easiness": 0.7, "ability": 0.5, "level": 0.4}
_FIRST_WEIGHT = 10  # those variances count as this many well-measured effects
_FORM_REACH, _FORM_DECAY = 8, 0.7


class Observations(NamedTuple):
    """A row for each answer, a student's together and in order. The codes count from zero."""

    student: Array
    skill: Array
    item: Array
    practice: Array  # ln(1 + the student's earlier answers on the skill)
    score: Array


class Effects:
    def __init__(self, rows: Observations) -> None:
        self.rows = rows
        skills = int(rows.skill.max()) + 1
        pairs, self.pair = np.unique(rows.student * skills + rows.skill, return_inverse=True)
        self.pair_student, self.pair_skill = np.divmod(pairs, skills)
        codes = {
            "start": rows.skill,
            "slope": rows.skill,
            "easiness": rows.item,
            "ability": rows.student,
            "level": self.pair,
        }
        # Centred practice keeps a skill's start and slope apart, which the solver needs to be quick.
        self.usual_practice = mean_by(rows.skill, rows.practice)
        centred = rows.practice - self.usual_practice[rows.skill]
        blocks = [
            indicators(code, int(code.max()) + 1, centred if name == "slope" else None)
            for name, code in codes.items()
        ]
        ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
        self._columns = {name: slice(*ends[place : place + 2]) for place, name in enumerate(codes)}
        self._design = sparse.hstack(blocks, format="csr")
        self.variances = {"start": _START_VARIANCE, "slope": _SLOPE_VARIANCE, **_FIRST_VARIANCES}
        self._values = np.zeros(ends[-1])
        for _ in range(_ROUNDS):
            self._solve(steps=2)
            self._learn_variances()
        self._solve(steps=6)

    def __getitem__(self, effect: str) -> Array:
        return self._values[self._columns[effect]]

    def _prior(self) -> Array:
        return np.concatenate([np.full(len(self[name]), self.variances[name]) for name in self._columns])

    def _solve(self, steps: int) -> None:
        design, start = self._design, self._values
        self._values, _ = regress(design, self.rows.score, design @ start, start, self._prior(), steps)
        self.p = expit(design @ self._values)
        self._weight = self.p * (1 - self.p)

    def _student_variances(self) -> tuple[Array, Array, Array]:
        """The posterior variance of each ability, of each level, and of each level plus its ability."""
        weight = np.bincount(self.pair, self._weight)
        alone = 1 / (weight + 1 / self.variances["level"])
        absorbed = weight * alone  # the share of a change in ability that the level would take up
        ability = 1 / (
            np.bincount(self.pair_student, weight * (1 - absorbed)) + 1 / self.variances["ability"]
        )
        of_pair = ability[self.pair_student]
        return ability, alone + absorbed**2 * of_pair, alone + (1 - absorbed) ** 2 * of_pair

    def _learn_variances(self) -> None:
        """MacKay's update: the effects' sum of squares, over how many of them the answers determine."""
        ability, level, _ = self._student_variances()
        easiness = 1 / (np.bincount(self.rows.item, self._weight) + 1 / self.variances["easiness"])
        for name, left in {"easiness": easiness, "ability": ability, "level": level}.items():
            determined = (1 - left / self.variances[name]).sum() + _FIRST_WEIGHT
            self.variances[name] = (
                self[name] @ self[name] + _FIRST_WEIGHT * _FIRST_VARIANCES[name]
            ) / determined

    def strength(self) -> Array:
        """For each answer, the student's ability plus level as their other answers show them.

        One Newton step takes the answer itself out. Left in, it would make any item seem to discriminate.
        """
        variance = self._student_variances()[2][self.pair]
        own_pull = (self.rows.score - self.p) * variance / (1 - self._weight * variance)
        return self["ability"][self.rows.student] + self["level"][self.pair] - own_pull

    def form(self) -> Array:
        """For each answer, how much better than usual the student did on the answers just around it."""
        student = self.rows.student
        p = expit(self._design @ self._values - self["level"][self.pair])
        own = np.stack([self.rows.score - p, p * (1 - p)])
        around = np.zeros_like(own)
        for apart in range(1, _FORM_REACH + 1):
            weight = (student[apart:] == student[:-apart]) * _FORM_DECAY ** (apart - 1)
            around[:, apart:] += weight * own[:, :-apart]
            around[:, :-apart] += weight * own[:, apart:]
        return around[0] / (1 + around[1])

    def slope_errors(self) -> Array:
        """Each slope's standard error, allowing for the items and levels that could explain it instead.

        No item may be shared by two skills. With abilities held still the skills are then independent,
        so one solve with the Hessian gives every slope's variance.
        """
        design, prior, slopes = self._design, self._prior(), self._columns["slope"]
        free, wanted = np.ones(len(prior)), np.zeros(len(prior))
        free[self._columns["ability"]], wanted[slopes] = 0, 1
        hessian = LinearOperator(
            (len(prior), len(prior)),
            lambda v: free * (design.T @ (self._weight * (design @ (free * v)))) + v / prior,
            dtype=float,
        )
        diagonal = design.T.power(2) @ self._weight + 1 / prior
        pull, _ = cg(hessian, wanted, rtol=1e-3, maxiter=300, M=sparse.diags_array(1 / diagonal))
        # Students learn at different rates, which the model leaves out. Their own spread shows by how much.
        leverage = design @ pull
        seen = np.bincount(self.pair, leverage * (self.rows.score - self.p)) ** 2
        expected = np.bincount(self.pair, leverage**2 * self._weight)
        return np.sqrt(pull[slopes] + np.maximum(0, np.bincount(self.pair_skill, seen - expected)))


def mean_by(codes: Array, values: Array) -> Array:
    return np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
