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
    # g ~ N(m, P). The means include the population's.
    "ability",
    "rate",
    "ability_variance",
    "covariance",
    "rate_variance",
    # Decayed means of score minus prediction.
    "error_fast",
    "error_medium",
    "error_slow",
    # One decayed mean across skills, as a sum and a weight.
    "decayed_sum",
    "decayed_weight",
    "slope_steps",
    "streak",  # right answers in a row, or minus the wrong ones
    "answers",
    "last_score",  # from -1 to 1
)

_BELIEF_FIELDS = _floats(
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
    "practice",
    "faded",  # logits lost to time and not yet relearnt
    "spacing",  # seconds that passed reviews have added to the memory
    "p_skill_variance",  # of the student's logit, at the last answer
    "error_fast",
    "error_slow",
    "known",
    "successes",
    "failures",
    "average",  # a moving average of the scores
)

# The skill's own record, which holds fresh answers only. `record.py` keeps it, for every model.
_RECORD_FIELDS = [
    ("fresh", "<u4"),  # how many there have been
    ("wrong", "<u4"),
    ("run", "<i4"),  # right answers in a row, or minus the wrong ones
    # Recent means: of the items' easiness, of their `guess`, and of the right answers' scores.
    *_floats("easiness", "luck", "credit"),
    ("results", "<u2"),  # a bit an answer, set if right; the newest is lowest
    ("was_fresh", "?"),  # whether the last answer was
]

SKILL_FIELDS = [
    ("p_skill", "<f8"),  # as of the last answer on the skill; 0 before any
    *_BELIEF_FIELDS,
    *_RECORD_FIELDS,
]
