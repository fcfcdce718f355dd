"""The weighted sums that correct the belief: one for `p_correct`, and one that is `p_skill`.

No weight is negative, so no better result can lower either.
"""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.core.models.parameters import P_SKILL_INPUTS, SETTINGS, Parameters
from masterystream.offline.fitting.training import Training

ERRORS = ("student_fast", "student_medium", "student_slow", "skill_fast", "skill_slow")
WEIGHTS = ("bias", "belief_weight", "jump_weight", *(f"{name}_weight" for name in ERRORS))
P_SKILL_WEIGHTS = ("p_skill_bias", *(f"p_skill_{name}_weight" for name in P_SKILL_INPUTS))
PRIOR_SD = 0.2  # of a weight, about its built-in value
OFFSET_SD = 0.25  # of a skill's offset
ERRORS_SD = 1.0  # of the weight of the student's long mean error, which is a small number
STEPS, SETTLED = 6, 0.003


def _fit_weights(
    inputs: Array, offset: Array, score: Array, prior: Array, sd: Array, group: Array, groups: int
) -> tuple[Array, Array]:
    """Newton's method, with every weight but the first kept from going negative.

    Each group has an intercept too, drawn towards 0. They are eliminated from each step, so they cost little.
    """
    lowest, weights, intercepts = np.array([-np.inf, *np.zeros(len(prior) - 1)]), prior, np.zeros(groups)
    for _ in range(STEPS):
        p = expit(offset + weights @ inputs + (intercepts[group] if groups else 0.0))
        weighted = inputs * (p * (1 - p))
        gradient = inputs @ (score - p) - (weights - prior) / sd**2
        hessian = weighted @ inputs.T + np.diag(sd**-2)
        if groups:
            cross = np.array([np.bincount(group, row, groups) for row in weighted])
            precision = cross[0] + OFFSET_SD**-2
            pull = np.bincount(group, score - p, groups) - intercepts / OFFSET_SD**2
            gradient, hessian = gradient - cross @ (pull / precision), hessian - cross / precision @ cross.T
        root = np.linalg.cholesky(hessian)
        step = lsq_linear(root.T, np.linalg.solve(root, gradient), (lowest - weights, np.inf), "bvls").x
        shift = (pull - step @ cross) / precision if groups else intercepts
        size = max(np.abs(step * PRIOR_SD / sd).max(), np.abs(shift).max(initial=0))
        weights = np.maximum(lowest, weights + step / max(1.0, size))
        intercepts = intercepts + shift / max(1.0, size)
        if size < SETTLED:
            break
    return weights, intercepts


def fit_correction(features: Array, score: Array) -> tuple[dict[str, float], Array]:
    """The weights of `p_correct`, and the logits that they give."""
    kappa = features["kappa"].astype(float)
    errors = (features[name] for name in ERRORS)
    inputs = np.array([np.ones(len(score)), kappa * features["mean"], features["jump"], *errors])
    offset, prior = kappa * features["easiness"], np.array([SETTINGS[name] for name in WEIGHTS])
    weights, _ = _fit_weights(inputs, offset, score, prior, np.full(len(prior), PRIOR_SD), np.empty(0), 0)
    return dict(zip(WEIGHTS, weights, strict=True)), offset + weights @ inputs


def fit_p_skill(training: Training, features: Array, params: Parameters) -> None:
    """Fit what is known after each fresh answer to the score of the next one on that skill."""
    fresh = np.flatnonzero(features["fresh"][training.pair_answer])
    fresh = fresh[np.argsort(training.pair_run[fresh], kind="stable")]
    answers, skills = training.pair_answer[fresh], training.pair_skill[fresh]
    reported = features["p_skill_row"][answers] == skills
    used = np.flatnonzero((np.diff(training.pair_run[fresh]) == 0) & reported[:-1])
    if not len(used):
        return
    columns = (features[f"p_skill_{name}"][answers[used]] for name in P_SKILL_INPUTS)
    inputs, prior = np.array([np.ones(len(used)), *columns]), [SETTINGS[name] for name in P_SKILL_WEIGHTS]
    sd = np.array([ERRORS_SD if "errors" in name else PRIOR_SD for name in P_SKILL_WEIGHTS])
    next_score = training.score[answers[used + 1]]
    weights, params.skills["p_skill_offset"] = _fit_weights(
        inputs, np.zeros(len(used)), next_score, np.array(prior), sd, skills[used], len(params.skills)
    )
    for name, weight in zip(P_SKILL_WEIGHTS, weights, strict=True):
        params.settings[name] = weight
