"""What the step gives back, as columns."""

from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array


class Want(IntFlag):
    """What to work out beyond the predictions. The students' state never depends on it."""

    PREDICTIONS = 0
    BELIEFS = 1  # results.skills, which the mastery events come from too
    TASKS = 2
    ALL = 3
    FEATURES = 4


class Outcome(IntEnum):
    COUNTED = 0
    RETRY = 1
    DUPLICATE = 2
    ERASURE = 3
    # The rest are refusals, which change no state.
    TOO_LATE = 4
    STUDENT_ERASED = 5
    STALE_BACKFILL = 6
    PAST_A_LIMIT = 7


FIRST_REFUSAL = int(Outcome.TOO_LATE)

REASONS = (
    "continue",
    "new_skill",
    "resume",
    "prerequisite",
    "review",
    "confirm",
    "requested",
    "all_mastered",
    "no_eligible_item",
)
CONTINUE, NEW_SKILL, RESUME, PREREQUISITE, REVIEW, CONFIRM = range(6)
REQUESTED, ALL_MASTERED, NO_ELIGIBLE_ITEM = range(6, len(REASONS))
NO_TASK = -1
NO_NAME = -1

TASK = np.dtype(
    [
        ("p_correct", "<f8"),
        ("information_gain", "<f8"),
        ("item", "<i4"),  # these two index Results.names
        ("skill", "<i4"),
        ("reason", "<i4"),  # indexes REASONS, or is NO_TASK
    ],
    align=True,
)

ANSWER_RESULT = np.dtype(
    [
        ("id", "<u8", (2,)),  # its events' ids begin with these keys: the student's life, and the answer
        ("time", "<i8"),
        ("score", "<f8"),
        ("p_correct", "<f8"),
        ("sequence", "<u4"),
        ("skills_start", "<i4"),  # its rows of Results.skills
        ("skills_end", "<i4"),
        ("outcome", "u1"),
        ("flags", "u1"),
        ("skill_count", "u1"),
        ("unknown_item", "u1"),  # to both the model and the catalog
        ("unknown_skills", "u1"),
        ("task", TASK),
    ],
    align=True,
)

SKILL_RESULT = np.dtype(
    [
        ("p_skill", "<f8"),
        ("low", "<f8"),
        ("high", "<f8"),
        ("signed_error", "<f8"),
        ("criterion", "<f8"),
        ("mastery", "<f8"),  # what is compared with the criterion: p_skill, or BKT's P(known)
        ("attempts", "<u4"),
        ("name", "<i4"),  # indexes Results.names
        ("answer", "<i4"),  # its row of Results.answers
        ("news", "u1"),  # a bit for each kind of notice: 1 << REACHED, and so on
        ("status", "u1"),
        ("steady", "?"),  # mastery would be reached here at any criterion up to `mastery`
    ],
    align=True,
)


class Results(NamedTuple):
    answers: Array  # an ANSWER_RESULT for each entry
    skills: Array  # a SKILL_RESULT for each skill of each counted answer, by name within an answer
    names: list[str | None]  # the last is None, for NO_NAME
    features: Array  # the model's inputs for each entry, under Want.FEATURES
    news: int  # how many mastery events and erasures there are
    refused: int
