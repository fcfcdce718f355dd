"""The Gaussian belief of the `adaptive` model, and its update by moment matching.

    logit p = easiness + ability + mean over skills of [level - faded + (rate + skill's rate) ln(1 + n)]

g = (ability, rate) ~ N(m, P) belongs to the student (traits.py), and x = (level, skill's rate)
to the student and skill, with x | g ~ N(mu + A g, S). The means start at the population's curve and at the
skill's difference from it.
"""

import math
from typing import NamedTuple

from masterystream.core.jit import kernel
from masterystream.core.models.adaptive import traits
from masterystream.core.models.adaptive.traits import Evidence, Traits
from masterystream.core.models.maths import seconds_between
from masterystream.core.models.parameters import Settings, SkillParameters
from masterystream.core.models.state import SkillRow


class Standing(NamedTuple):
    """One skill's part of the logit as of now, given g."""

    offset: float  # its mean where g = 0
    on_ability: float  # its loading a on g
    on_rate: float
    variance: float  # c'Sc
    practice: float  # ln(1 + n)
    faded: float
    level_variance: float


@kernel
def begin_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow) -> None:
    skill.level = skill_params.start - settings.start
    skill.rate = skill_params.slope - settings.slope
    skill.level_variance = settings.level_variance
    skill.rate_variance = settings.skill_rate_variance


@kernel
def retention(settings: Settings, skill: SkillRow, seconds: float) -> float:
    """(1 + t / memory)^-forgetting, where each review passed has lengthened the memory."""
    return math.exp(
        -settings.forgetting * math.log(1.0 + seconds / (settings.memory_seconds + skill.spacing))
    )


@kernel
def standing(
    settings: Settings, skill_params: SkillParameters, g: Traits, skill: SkillRow, now: int
) -> Standing:
    """The skill as it has faded by now.

    What fades is the student's gain on the skill's starting point, and the certainty about the level.
    """
    practice = math.log(1.0 + skill.practice)
    on_ability = 1.0 + skill.level_by_ability + practice * skill.rate_by_ability
    on_rate = practice + skill.level_by_rate + practice * skill.rate_by_rate
    offset = skill.level + skill.rate * practice

    faded, level_variance = float(skill.faded), float(skill.level_variance)
    elapsed = seconds_between(skill.time, now) if skill.attempts else 0.0
    if elapsed > 0.0:
        lost = 1.0 - retention(settings, skill, elapsed)
        gained = offset + on_ability * g.ability + on_rate * g.rate - skill_params.start
        faded += lost * max(0.0, gained - faded)
        level_variance += lost * max(0.0, settings.level_variance - level_variance)

    variance = max(0.0, level_variance + practice * (2.0 * skill.covariance + practice * skill.rate_variance))
    return Standing(offset - faded, on_ability, on_rate, variance, practice, faded, level_variance)


@kernel
def update_skill(
    settings: Settings,
    skill_params: SkillParameters,
    g: Traits,
    skill: SkillRow,
    now: int,
    evidence: Evidence,
) -> None:
    """G = S c / R; mu += G (z - e); A -= G a'; S -= G c'S."""
    before = standing(settings, skill_params, g, skill, now)
    with_level = evidence.share * (before.level_variance + before.practice * skill.covariance)  # S c
    with_rate = evidence.share * (skill.covariance + before.practice * skill.rate_variance)

    # R = 1/W - a'Pa, arranged so that nothing is divided by a W near zero.
    scale = 1.0 / (1.0 - evidence.precision * traits.variance(g, evidence.on_ability, evidence.on_rate))
    gain = scale * evidence.precision
    pull = scale * evidence.surprise + gain * (evidence.on_ability * g.ability + evidence.on_rate * g.rate)

    # The level also drifts, back towards the skill's own, so its variance never passes the prior's.
    drift = evidence.step * min(1.0, settings.level_drift / settings.level_variance)
    kept = math.sqrt(1.0 - drift)
    skill.level = kept * (skill.level + pull * with_level) + (1.0 - kept) * (
        skill_params.start - settings.start
    )
    skill.rate += pull * with_rate
    skill.level_by_ability = kept * (skill.level_by_ability - gain * with_level * evidence.on_ability)
    skill.level_by_rate = kept * (skill.level_by_rate - gain * with_level * evidence.on_rate)
    skill.rate_by_ability -= gain * with_rate * evidence.on_ability
    skill.rate_by_rate -= gain * with_rate * evidence.on_rate
    level_variance = before.level_variance - gain * with_level**2
    skill.level_variance = level_variance + drift * (settings.level_variance - level_variance)
    skill.covariance = kept * (skill.covariance - gain * with_level * with_rate)
    skill.rate_variance -= gain * with_rate**2
    skill.faded = before.faded * (1.0 - evidence.step * settings.relearning)
    skill.practice += evidence.step
