"""The Gaussian belief of the `adaptive` model, and its update by moment matching.

    logit p = easiness + ability + mean over skills of [level - faded + (rate + skill's rate) ln(1 + n)]

g = (ability, rate) ~ N(m, P) belongs to the student, and x = (level, skill's rate) | g ~ N(mu + A g, S)
to the student and skill. The means start at the population's curve and the skill's difference from it.
"""

import math
from typing import NamedTuple

from masterystream.core.jit import Record, kernel
from masterystream.core.models.maths import seconds_between, settled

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
def begin_student(shared: Record, head: Record) -> None:
    head.ability = head.base_start = shared.start
    head.rate = head.base_slope = shared.slope
    head.ability_variance = shared.ability_variance
    head.rate_variance = shared.rate_variance


@kernel
def begin_skill(shared: Record, curve: Record, skill: Record) -> None:
    skill.level = skill.base_start = curve.start - shared.start
    skill.rate = skill.base_slope = curve.slope - shared.slope
    skill.level_variance = shared.level_variance
    skill.rate_variance = shared.skill_rate_variance


@kernel
def _prior_share(answers: float) -> float:
    """How much of a change in the prior reaches an estimate that has already absorbed some answers."""
    return WELL_OBSERVED**2 / (WELL_OBSERVED**2 + answers * answers)


@kernel
def student_means(shared: Record, head: Record) -> tuple[float, float]:
    """m, rebased on these parameters."""
    share = _prior_share(float(head.sequence))
    return (
        head.ability + share * (shared.start - head.base_start),
        head.rate + share * (shared.slope - head.base_slope),
    )


@kernel
def student_variance(head: Record, on_ability: float, on_rate: float) -> float:
    """a'Pa."""
    cross = 2.0 * on_ability * on_rate * head.covariance
    return max(0.0, on_ability**2 * head.ability_variance + cross + on_rate**2 * head.rate_variance)


@kernel
def standing(shared: Record, curve: Record, head: Record, skill: Record, now: int) -> Standing:
    """Rebase the skill on these parameters, and let it fade.

    After t seconds, a share (1 + t / memory)^-forgetting is left of what the student has gained on the
    skill's starting point, and of the certainty about the level.
    """
    share = _prior_share(float(skill.practice))
    level = skill.level + share * (curve.start - shared.start - skill.base_start)
    rate = skill.rate + share * (curve.slope - shared.slope - skill.base_slope)
    practice = math.log(1.0 + skill.practice)
    offset = level + rate * practice
    on_ability = 1.0 + skill.level_by_ability + practice * skill.rate_by_ability
    on_rate = practice + skill.level_by_rate + practice * skill.rate_by_rate

    faded, level_variance = float(skill.faded), float(skill.level_variance)
    elapsed = seconds_between(skill.time, settled(head.clock, now)) if skill.attempts else 0.0
    if elapsed > 0.0:
        lost = 1.0 - math.exp(-shared.forgetting * math.log(1.0 + elapsed / shared.memory_seconds))
        ability, student_rate = student_means(shared, head)
        gained = offset + on_ability * ability + on_rate * student_rate - curve.start
        faded += lost * max(0.0, gained - faded)
        level_variance += lost * max(0.0, shared.level_variance - level_variance)

    variance = max(0.0, level_variance + practice * (2.0 * skill.covariance + practice * skill.rate_variance))
    return Standing(
        offset - faded, on_ability, on_rate, variance, practice, level, rate, faded, level_variance
    )


class Evidence(NamedTuple):
    """What one answer says, as a Gaussian observation z of the logit with total variance 1 / W."""

    surprise: float  # kappa (y - p)
    precision: float  # W
    on_ability: float  # the whole logit's loading a on g
    on_rate: float
    share: float  # one over the number of skills
    step: float  # how much practice it was, from 0 to 1


@kernel
def update_skill(
    shared: Record, curve: Record, head: Record, skill: Record, now: int, evidence: Evidence
) -> None:
    """G = S c / R; mu += G (z - e); A -= G a'; S -= G c'S. Call it before `update_student`."""
    before = standing(shared, curve, head, skill, now)
    ability, rate = student_means(shared, head)
    with_level = evidence.share * (before.level_variance + before.practice * skill.covariance)  # S c
    with_rate = evidence.share * (skill.covariance + before.practice * skill.rate_variance)

    # R = 1/W - a'Pa, arranged so that nothing is divided by a W near zero.
    scale = 1.0 / (1.0 - evidence.precision * student_variance(head, evidence.on_ability, evidence.on_rate))
    gain = scale * evidence.precision
    pull = scale * evidence.surprise + gain * (evidence.on_ability * ability + evidence.on_rate * rate)

    # The level also drifts, back towards the skill's own, so its variance never passes the prior's.
    drift = evidence.step * min(1.0, shared.level_drift / shared.level_variance)
    kept = math.sqrt(1.0 - drift)
    skill.base_start = curve.start - shared.start
    skill.base_slope = curve.slope - shared.slope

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


@kernel
def update_student(shared: Record, head: Record, evidence: Evidence) -> None:
    """m += P a kappa (y - p); P -= W (P a)(P a)'. Then the ability drifts, back towards the mean."""
    ability, rate = student_means(shared, head)
    with_ability = head.ability_variance * evidence.on_ability + head.covariance * evidence.on_rate  # P a
    with_rate = head.covariance * evidence.on_ability + head.rate_variance * evidence.on_rate

    drift = evidence.step * min(1.0, shared.ability_drift / shared.ability_variance)
    kept = math.sqrt(1.0 - drift)
    head.base_start = shared.start
    head.base_slope = shared.slope

    head.ability = kept * (ability + evidence.surprise * with_ability) + (1.0 - kept) * shared.start
    head.rate = rate + evidence.surprise * with_rate
    variance = head.ability_variance - evidence.precision * with_ability**2
    head.ability_variance = variance + drift * (shared.ability_variance - variance)
    head.covariance = kept * (head.covariance - evidence.precision * with_ability * with_rate)
    head.rate_variance -= evidence.precision * with_rate**2
