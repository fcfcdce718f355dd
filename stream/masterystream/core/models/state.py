"""What the models keep for each of a student's subjects and skills.

A model leaves the fields that it does not use at zero. They may change freely: students are recomputed.
"""

from typing import TypeAlias

from masterystream.core.jit import Record

Head: TypeAlias = Record
"""The part of a student's state that belongs to no skill or subject, such as their clock."""

SubjectRow: TypeAlias = Record
"""A student's state across the skills of one subject: a row that includes SUBJECT_FIELDS."""

SkillRow: TypeAlias = Record
"""A student's state on one skill: a row that includes SKILL_FIELDS."""


def _floats(*names: str) -> list[tuple[str, str]]:
    return [(name, "<f4") for name in names]


SUBJECT_FIELDS = _floats(
    # g ~ N(m, P). The means include the population's, so a refit does not move them.
    "ability",
    "rate",
    "ability_variance",
    "covariance",
    "rate_variance",
    # The prior that they were last computed against, and how far refits have moved them in all.
    "base_start",
    "base_slope",
    "base_ability_variance",
    "base_rate_variance",
    "ability_moved",
    "rate_moved",
    "settling",  # after a refit, the answers left until the network trusts this state again
    # Decayed means of score minus prediction.
    "error_fast",
    "error_medium",
    "error_slow",
    # One decayed mean across skills, as a sum and a weight.
    "decayed_sum",
    "decayed_weight",
    "slope_steps",
    "streak",  # right answers in a row, or minus the wrong ones
)

SKILL_FIELDS = _floats(
    # x | g ~ N(mu + A g, S): mu, then A, then S.
    "level",
    "rate",
    "level_by_ability",
    "level_by_rate",
    "rate_by_ability",
    "rate_by_rate",
    "level_variance",
    "covariance",
    "rate_variance",
    # How the skill's curve differed from the population's when they were last computed.
    "base_start",
    "base_slope",
    "ability_moved",  # the student's, at that time
    "rate_moved",
    "practice",
    "faded",  # logits lost to time and not yet relearnt
    "error_fast",
    "error_slow",
    "known",
    "successes",
    "failures",
    "average",  # a moving average of the scores
)
