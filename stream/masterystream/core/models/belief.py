"""The Gaussian belief of the `adaptive` model, and its update by moment matching.

    logit p = easiness + ability + mean over skills of [level - faded + (rate + skill's rate) ln(1 + n)]

g = (ability, rate) ~ N(m, P) belongs to the student (traits.py), and x = (level, skill's rate)
to the student and skill, with x | g ~ N(mu + A g, S). The means start at the population's curve and at the
skill's difference from it.
"""

import math
from typing import NamedTuple

from masterystream.core.jit import Record, kernel
from masterystream.core.models import traits
from masterystream.core.models.maths import seconds_between
from masterystream.core.models.traits import Evidence, Traits

WELL_OBSERVED = 6.0  # answers at which a refit moves an estimate half as far as it moved the prior


class Standing(NamedTuple):
    """One skill's part of the logit as of now, given g."""

    offset: float  # its mean where g = 0
    on_ability: float  # its loading a on g
    on_rate: float
    variance: float  # c'Sc
    practice: float  # ln(1 + n)
    level: float
    rate: float
    faded: float
    level_variance: float


@kernel
def begin_skill(shared: Record, curve: Record, skill: Record) -> None:
    skill.level = skill.base_start = curve.start - shared.start
    skill.rate = skill.base_slope = curve.slope - shared.slope
    skill.level_variance = shared.level_variance
    skill.rate_variance = shared.skill_rate_variance


@kernel
def standing(shared: Record, curve: Record, g: Traits, skill: Record, now: int) -> Standing:
    """Rebase the skill on these parameters, and let it fade.

    After t seconds, a share (1 + t / memory)^-forgetting is left of what the student has gained on the
    skill's starting point, and of the certainty about the level.
    """
    practice = math.log(1.0 + skill.practice)
    on_ability = 1.0 + skill.level_by_ability + practice * skill.rate_by_ability
    on_rate = practice + skill.level_by_rate + practice * skill.rate_by_rate

    # A refit reaches a skill only as far as the student's own answers have not settled it.
    share = WELL_OBSERVED**2 / (WELL_OBSERVED**2 + skill.practice**2)
    moved = on_ability * (g.ability_moved - skill.ability_moved) + on_rate * (g.rate_moved - skill.rate_moved)
    level = skill.level + share * (curve.start - shared.start - skill.base_start) - (1.0 - share) * moved
    rate = skill.rate + share * (curve.slope - shared.slope - skill.base_slope)
    offset = level + rate * practice

    faded, level_variance = float(skill.faded), float(skill.level_variance)
    elapsed = seconds_between(skill.time, now) if skill.attempts else 0.0
    if elapsed > 0.0:
        lost = 1.0 - math.exp(-shared.forgetting * math.log(1.0 + elapsed / shared.memory_seconds))
        gained = offset + on_ability * g.ability + on_rate * g.rate - curve.start
        faded += lost * max(0.0, gained - faded)
        level_variance += lost * max(0.0, shared.level_variance - level_variance)

    variance = max(0.0, level_variance + practice * (2.0 * skill.covariance + practice * skill.rate_variance))
    return Standing(
        offset - faded, on_ability, on_rate, variance, practice, level, rate, faded, level_variance
    )


@kernel
def update_skill(
    shared: Record, curve: Record, g: Traits, skill: Record, now: int, evidence: Evidence
) -> None:
    """G = S c / R; mu += G (z - e); A -= G a'; S -= G c'S."""
    before = standing(shared, curve, g, skill, now)
    with_level = evidence.share * (before.level_variance + before.practice * skill.covariance)  # S c
    with_rate = evidence.share * (skill.covariance + before.practice * skill.rate_variance)

    # R = 1/W - a'Pa, arranged so that nothing is divided by a W near zero.
    scale = 1.0 / (1.0 - evidence.precision * traits.variance(g, evidence.on_ability, evidence.on_rate))
    gain = scale * evidence.precision
    pull = scale * evidence.surprise + gain * (evidence.on_ability * g.ability + evidence.on_rate * g.rate)

    # The level also drifts, back towards the skill's own, so its variance never passes the prior's.
    drift = evidence.step * min(1.0, shared.level_drift / shared.level_variance)
    kept = math.sqrt(1.0 - drift)
    skill.base_start = curve.start - shared.start
    skill.base_slope = curve.slope - shared.slope
    skill.ability_moved, skill.rate_moved = g.ability_moved, g.rate_moved

    skill.level = kept * (before.level + pull * with_level) + (1.0 - kept) * skill.base_start
    skill.rate = before.rate + pull * with_rate
    skill.level_by_ability = kept * (skill.level_by_ability - gain * with_level * evidence.on_ability)
    skill.level_by_rate = kept * (skill.level_by_rate - gain * with_level * evidence.on_rate)
    skill.rate_by_ability -= gain * with_rate * evidence.on_ability
    skill.rate_by_rate -= gain * with_rate * evidence.on_rate
    level_variance = before.level_variance - gain * with_level**2
    skill.level_variance = level_variance + drift * (shared.level_variance - level_variance)
    skill.covariance = kept * (skill.covariance - gain * with_level * with_rate)
    skill.rate_variance -= gain * with_rate**2
    skill.faded = before.faded * (1.0 - evidence.step * shared.relearning)
    skill.practice += evidence.step
