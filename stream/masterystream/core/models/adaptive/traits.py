"""The part of the adaptive belief that a student takes to every skill: g = (ability, rate) ~ N(m, P)."""

import math
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import kernel
from masterystream.core.models.parameters import Settings
from masterystream.core.models.state import SubjectRow

SETTLING_ANSWERS = 256


class Traits(NamedTuple):
    ability: float
    rate: float
    ability_variance: float
    covariance: float
    rate_variance: float
    ability_moved: float
    rate_moved: float


@kernel
def begin(settings: Settings, subject: SubjectRow) -> None:
    subject.ability, subject.rate = settings.start, settings.slope
    subject.ability_variance, subject.rate_variance = settings.ability_variance, settings.rate_variance
    _note_prior(settings, subject)


@kernel
def _note_prior(settings: Settings, subject: SubjectRow) -> None:
    subject.base_start, subject.base_slope = settings.start, settings.slope
    subject.base_ability_variance, subject.base_rate_variance = (
        settings.ability_variance,
        settings.rate_variance,
    )


@kernel
def refitted(settings: Settings, subject: SubjectRow) -> bool:
    """Whether the student's state was last computed against another prior than this."""
    return (
        subject.base_start != np.float32(settings.start)
        or subject.base_slope != np.float32(settings.slope)
        or subject.base_ability_variance != np.float32(settings.ability_variance)
        or subject.base_rate_variance != np.float32(settings.rate_variance)
    )


@kernel
def current(settings: Settings, subject: SubjectRow) -> Traits:
    """The belief as of these parameters. After a refit, the new prior takes the place of the old.

    With D and h the changes in the prior's precision and in its precision times its mean,
    P becomes (I + P D)^-1 P and m becomes (I + P D)^-1 (m + P h).
    """
    m_a, m_r = np.float64(subject.ability), np.float64(subject.rate)
    p_a, p_x, p_r = (
        np.float64(subject.ability_variance),
        np.float64(subject.covariance),
        np.float64(subject.rate_variance),
    )
    if refitted(settings, subject):
        d_a = 1.0 / settings.ability_variance - 1.0 / subject.base_ability_variance
        d_r = 1.0 / settings.rate_variance - 1.0 / subject.base_rate_variance
        h_a = settings.start / settings.ability_variance - subject.base_start / subject.base_ability_variance
        h_r = settings.slope / settings.rate_variance - subject.base_slope / subject.base_rate_variance
        scale = 1.0 / ((1.0 + p_a * d_a) * (1.0 + p_r * d_r) - p_x * p_x * d_a * d_r)
        aa, ar = scale * (1.0 + p_r * d_r), -scale * p_x * d_r  # the inverse, by rows
        ra, rr = -scale * p_x * d_a, scale * (1.0 + p_a * d_a)
        first, second = m_a + p_a * h_a + p_x * h_r, m_r + p_x * h_a + p_r * h_r
        m_a, m_r = aa * first + ar * second, ra * first + rr * second
        p_a, p_x, p_r = aa * p_a + ar * p_x, aa * p_x + ar * p_r, ra * p_x + rr * p_r
    moved = subject.ability_moved + (m_a - subject.ability), subject.rate_moved + (m_r - subject.rate)
    return Traits(m_a, m_r, p_a, p_x, p_r, moved[0], moved[1])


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

    subject.ability_moved, subject.rate_moved = g.ability_moved, g.rate_moved
    subject.settling = SETTLING_ANSWERS if refitted(settings, subject) else max(0.0, subject.settling - 1.0)
    _note_prior(settings, subject)
