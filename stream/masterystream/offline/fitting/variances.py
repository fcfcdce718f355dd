"""The adaptive model's variances, drifts and forgetting, by the likelihood of its one-step predictions."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from masterystream.core.jit import Array
from masterystream.core.models.parameters import SETTINGS, Parameters
from masterystream.offline.fitting.regression import log_loss

CURVE = ("start", "slope")
SPREADS = (
    "ability_variance",
    "rate_variance",
    "level_variance",
    "skill_rate_variance",
    "noise_variance",
    "level_drift",
    "ability_drift",
)
FORGETTING = ("forgetting", "memory_seconds", "relearning", "spacing_gain")
REPEATS = ("repeat_weight",)
SHARES = {"relearning", "repeat_weight"}  # at most 1
PRIOR_SD = {"start": 0.7, "slope": 0.7, "memory_seconds": 3.0}  # of the logarithm, but for the curve
USUAL_PRIOR_SD = 1.5
NUDGE = 0.01
SETTLED = 1.0  # the gain in log likelihood below which a step is not worth its passes


def _position(names: Sequence[str], values: Sequence[float]) -> Array:
    return np.array([v if name in CURVE else np.log(v) for name, v in zip(names, values, strict=True)])


def _settings(names: Sequence[str], position: Array) -> dict[str, float]:
    settings = {name: x if name in CURVE else np.exp(x) for name, x in zip(names, position, strict=True)}
    return settings | {name: min(settings[name], 1.0) for name in settings.keys() & SHARES}


def adjusted(params: Parameters, changes: dict[str, float]) -> Parameters:
    """With the curve of every skill moved by the given amounts, and the other settings replaced."""
    settings, skills = params.settings.copy(), params.skills.copy()
    for name, value in changes.items():
        if name in CURVE:
            settings[name] += value
            skills[name] += value
        else:
            settings[name] = value
    return params._replace(settings=settings, skills=skills)


def fit_variances(
    settings: Array,
    optional: Sequence[str],
    logits_with: Callable[[dict[str, float]], Array],
    score: Array,
    steps: int,
) -> dict[str, float]:
    """The changes, for `adjusted`, that Fisher scoring reaches.

    Each slope costs a pass of the engine, so `optional` names only the settings that this log can tell of.
    """
    names = (*CURVE, *SPREADS, *optional)
    position = _position(names, [0.0 if name in CURVE else settings[name][0] for name in names])
    prior = _position(
        names, [SETTINGS[name] - (settings[name][0] if name in CURVE else 0.0) for name in names]
    )
    precision = np.array([PRIOR_SD.get(name, USUAL_PRIOR_SD) for name in names]) ** -2

    def evaluate(at: Array) -> tuple[Array, float]:
        logit = logits_with(_settings(names, at))
        return logit, log_loss(logit, score).sum() + precision @ (at - prior) ** 2 / 2

    logit, loss = evaluate(position)
    for _ in range(steps):
        nudged = [logits_with(_settings(names, position + nudge)) for nudge in NUDGE * np.eye(len(names))]
        slopes, p = (np.array(nudged) - logit) / NUDGE, expit(logit)
        gradient = slopes @ (score - p) - precision * (position - prior)
        information = (slopes * (p * (1 - p))) @ slopes.T + np.diag(precision)
        before, origin = loss, position
        # The logarithms are far from linear, so a long step is damped until it is short and it helps.
        for damping in (0.0, *4.0 ** np.arange(10)):
            step = np.linalg.solve(information + damping * np.diag(precision), gradient)
            if np.abs(step).max() <= 2.0 and (tried := evaluate(origin + step))[1] < loss:
                position, (logit, loss) = origin + step, tried
                break
        if before - loss < SETTLED:
            break
    return _settings(names, position)
