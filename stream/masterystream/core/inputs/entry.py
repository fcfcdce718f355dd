"""One validated record, in the plain form that batches are made of."""

from enum import IntEnum
from typing import Any

import msgspec

# Ids hold neither of these, so a batch's text can travel as one buffer.
FIELD_END = "\x00"
SKILL_SEPARATOR = "\x1f"

NO_TIME = -(2**63)  # numpy's NaT
ANY_TIME = 2**63 - 1  # the date of an erased record whose own was not kept

RETRY = 1
BACKFILL = 2
EXPECTS_ANSWER = 4  # a void that is reported if its answer is unknown


class Kind(IntEnum):
    """The numbers are stored in students' histories, so none may change."""

    ANSWER = 0
    ERASURE = 1
    CORRECTION = 2
    VOID = 3
    SETTING = 4
    RECOMPUTE = 5
    GROUP_JOINED = 6
    GROUP_LEFT = 7
    GOAL_SET = 8
    GOAL_CLEARED = 9
    # The engine makes the rest itself.
    READ = 32  # brings a student up to date before a query, and is not kept
    KEPT_MASTERY = 33  # announced under an earlier configuration
    ERASED_ID = 34  # of a record that was erased, though dated after the erasure
    CARRIED_ID = 35  # these four hold a student who was stored with no history
    CARRIED_STUDENT = 36
    CARRIED_SKILL = 37
    CARRIED_ANSWER = 38
    PLACED = 39  # a skill that a placement test found known


class Setting(IntEnum):
    """What a teacher can make of a skill. The numbers are stored too."""

    AUTO = 0
    MASTERED = 1
    UNLOCKED = 2
    RESET = 3


class Policy(IntEnum):
    """How a goal's tasks are chosen. The numbers are stored too."""

    USUAL = 0  # as the rules say
    PRACTICE = 1
    ASSESS = 2
    PLACE = 3

    @property
    def word(self) -> Any:
        return self.name.lower() if self else None


class Entry(msgspec.Struct, gc=False):
    """A field that its kind does not use keeps its default. A log's frame has a column for each in use."""

    student_id: str
    event_id: str = ""
    item_id: str = ""
    course_id: str = ""
    skills: str = ""  # joined by SKILL_SEPARATOR
    score: float = 0.0
    time: int = NO_TIME  # microseconds since the epoch
    flags: int = 0
    kind: int = Kind.ANSWER
    target: str = ""  # the id of what the record is about, such as the answer that it corrects
    note: str = ""  # text to keep, such as who made a setting, or the id of a goal
    choice: int = 0  # one of its kind's alternatives, such as a Setting
    context: str = ""  # JSON for its events to echo
