"""The part of the adaptive belief that a student takes to every skill: g = (ability, rate) ~ N(m, P)."""

import math
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import kernel
from masterystream.core.models.parameters import Settings
from masterystream.core.models.state import SubjectRow


class Traits(NamedTuple):
    ability: float
    rate: float
    ability_variance: float
    covariance: float
    rate_variance: float


@kernel
def begin(settings: Settings, subject: SubjectRow) -> None:
    subject.ability, subject.rate = settings.start, settings.slope
    subject.ability_variance, subject.rate_variance = settings.ability_variance, settings.rate_variance


@kernel
def current(subject: SubjectRow) -> Traits:
    """A copy, in double precision."""
    return Traits(
        np.float64(subject.ability),
        np.float64(subject.rate),
        np.float64(subject.ability_variance),
        np.float64(subject.covariance),
        np.float64(subject.rate_variance),
    )


@kernel
def variance(g: Traits, on_ability: float, on_rate: float) -> float:
    """a'Pa."""
    cross = 2.0 * on_ability * on_rate * g.covariance
    return max(0.0, on_ability**2 * g.ability_variance + cross + on_rate**2 * g.rate_variance)


class Evidence(NamedTuple):
    """What one answer says, as a Gaussian observation z of the logit with total variance 1 / W."""

    surprise: float  # kappa (y - p)
    precision: float  # W
    on_ability: float  # the whole logit's loading a on g
    on_rate: float
    share: float  # one over the number of skills
    step: float  # how much practice it was, from 0 to 1


@kernel
def update(settings: Settings, subject: SubjectRow, g: Traits, evidence: Evidence) -> None:
    """m += P a kappa (y - p); P -= W (P a)(P a)'. Then the ability drifts, back towards the mean."""
    with_ability = g.ability_variance * evidence.on_ability + g.covariance * evidence.on_rate  # P a
    with_rate = g.covariance * evidence.on_ability + g.rate_variance * evidence.on_rate
    drift = evidence.step * min(1.0, settings.ability_drift / settings.ability_variance)
    kept = math.sqrt(1.0 - drift)

    subject.ability = kept * (g.ability + evidence.surprise * with_ability) + (1.0 - kept) * settings.start
    subject.rate = g.rate + evidence.surprise * with_rate
    narrowed = g.ability_variance - evidence.precision * with_ability**2
    subject.ability_variance = narrowed + drift * (settings.ability_variance - narrowed)
    subject.covariance = kept * (g.covariance - evidence.precision * with_ability * with_rate)
    subject.rate_variance = g.rate_variance - evidence.precision * with_rate**2
