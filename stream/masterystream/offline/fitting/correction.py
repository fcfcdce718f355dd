"""The monotone correction of `p_skill`: no better result can lower it."""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.core.models.parameters import SETTINGS

ERRORS = ("student_fast", "student_medium", "student_slow", "skill_fast", "skill_slow")
WEIGHTS = ("bias", "belief_weight", "jump_weight", *(f"{name}_weight" for name in ERRORS))
PRIOR_SD = 0.2


def fit_correction(features: Array, score: Array) -> tuple[dict[str, float], Array]:
    """The weights, by Newton's method with all but the bias kept from going negative, and their logits."""
    kappa = features["kappa"].astype(float)
    inputs = np.array(
        [
            np.ones(len(score)),
            kappa * features["mean"],
            features["jump"],
            *(features[name] for name in ERRORS),
        ]
    )
    offset, prior = kappa * features["easiness"], np.array([SETTINGS[name] for name in WEIGHTS])
    lowest, weights = np.array([-np.inf, *np.zeros(len(WEIGHTS) - 1)]), prior
    for _ in range(6):
        p = expit(offset + weights @ inputs)
        gradient = inputs @ (score - p) - (weights - prior) / PRIOR_SD**2
        root = np.linalg.cholesky((inputs * (p * (1 - p))) @ inputs.T + np.eye(len(prior)) / PRIOR_SD**2)
        step = lsq_linear(root.T, np.linalg.solve(root, gradient), (lowest - weights, np.inf), "bvls").x
        weights = np.maximum(lowest, weights + step / max(1.0, np.abs(step).max()))
    return dict(zip(WEIGHTS, weights, strict=True)), offset + weights @ inputs
