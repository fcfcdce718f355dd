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
    VOID = 2  # an answer that was voided before it came, or whose item is void
    APPLIED = 3  # a record other than an answer
    DUPLICATE = 4
    ERASURE = 5
    # The rest are rejections. Only the first changes any state: a void is kept, in case its answer comes.
    UNKNOWN_ANSWER = 6
    CONFLICT = 7
    STUDENT_ERASED = 8
    BEFORE_HISTORY = 9
    HISTORY_CHANGED = 10
    PAST_A_LIMIT = 11


FIRST_REJECTION = int(Outcome.UNKNOWN_ANSWER)


class Cause(IntEnum):
    """Why a skill's belief or verdict changed. The numbers are stored."""

    ANSWER = 0
    LATE = 1
    CORRECTED = 2
    VOIDED = 3
    TEACHER = 4
    CONFIGURATION = 5


CAUSE_NAMES = tuple(cause.name.lower() for cause in Cause)


class State(IntEnum):
    """A skill's standing in a word. The first that applies is the one."""

    MASTERED = 0
    UNLOCKED = 1
    STUCK = 2
    PLATEAUED = 3
    PLACED = 4
    TOO_LITTLE_EVIDENCE = 5
    STRUGGLING = 6
    LEARNING = 7


class Rule(IntEnum):
    """What gave a skill its verdict."""

    NONE = 0
    CRITERION_MET = 1
    LONG_RIGHT_RUN = 2
    FELL_BELOW_CRITERION = 3
    LONG_WRONG_RUN = 4
    MOSTLY_WRONG = 5
    RECOVERED = 6
    LONG_PRACTICE = 7
    EARLIER_CONFIGURATION = 8
    TEACHER = 9


STATES = tuple(state.name.lower() for state in State)
RULES = (None, *(rule.name.lower() for rule in Rule if rule))


class Obstacle(IntEnum):
    """Why a skill has no item to give."""

    NONE = 0
    NO_ITEMS = 1
    OTHER_COURSE = 2
    LOCKED = 3
    EXCLUDED = 4


OBSTACLES = (None, *(obstacle.name.lower() for obstacle in Obstacle if obstacle))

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
    "placement",
    "goal_completed",
)
CONTINUE, NEW_SKILL, RESUME, PREREQUISITE, REVIEW, CONFIRM = range(6)
REQUESTED, ALL_MASTERED, NO_ELIGIBLE_ITEM, PLACEMENT, GOAL_COMPLETED = range(6, len(REASONS))
NO_TASK = -1
NO_NAME = -1

TASK = np.dtype(
    [
        ("p_correct", "<f8"),
        ("information_gain", "<f8"),
        ("item", "<i4"),  # these four index Results.names
        ("skill", "<i4"),
        ("goal", "<i4"),
        ("blocker", "<i4"),
        ("obstacle", "<i4"),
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
        ("skills_start", "<i4"),  # the rows of Results.skills that its belief event lists
        ("skills_end", "<i4"),
        ("course", "<i4"),  # the student's, if the entry names none; indexes Results.names
        ("row", "<i4"),  # its number in the student's history, or -1
        ("goals_start", "<i4"),  # in Results.names: the id, skills and results of each goal that it completed
        ("goal_count", "<u2"),
        ("cause", "u1"),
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
        ("cause", "u1"),
        ("status", "u1"),
        ("fresh", "?"),  # whether the skill's last answer was
    ],
    align=True,
)

STANDING = np.dtype(
    [
        ("time", "<i8"),  # of the last answer on it. First, or numba takes this for a subtype and warns
        *((name, SKILL_RESULT[name]) for name in SKILL_RESULT.names or ()),
        ("successes", "<f8"),
        ("failures", "<f8"),
        ("fresh_answers", "<u4"),
        ("set_by", "<i4"),  # indexes the names
        ("needed", "<i2"),  # right answers in a row to mastery, or -1 if that is out of sight
        ("results", "<u2"),  # a bit a fresh answer, set if right; the newest is lowest
        ("state", "u1"),  # indexes STATES
        ("rule", "u1"),  # indexes RULES
        ("review_due", "?"),
    ],
    align=True,
)
"""A skill's figures, and what explains its verdict."""


class Results(NamedTuple):
    answers: Array  # an ANSWER_RESULT for each entry
    skills: (
        Array  # a SKILL_RESULT for each skill of a counted answer, by name, and for any other that changed
    )
    names: list[str | None]  # the last is None, for NO_NAME
    features: Array  # the model's inputs for each entry, under Want.FEATURES
    news: int  # 0 if the only events are answers' beliefs and tasks
    rejected: int
