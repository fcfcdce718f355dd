"""One validated record, in the plain form that batches are made of."""

from enum import IntEnum

import msgspec

# Ids hold neither of these, so a batch's text can travel as one buffer.
FIELD_END = "\x00"
SKILL_SEPARATOR = "\x1f"

NO_TIME = -(2**63)  # numpy's NaT

RETRY = 1
BACKFILL = 2


class Kind(IntEnum):
    ANSWER = 0
    ERASURE = 1


class Entry(msgspec.Struct, gc=False):
    """A field that its kind does not use keeps its default. A log's frame has the same columns."""

    student_id: str
    event_id: str = ""
    item_id: str = ""
    course_id: str = ""
    skills: str = ""  # joined by SKILL_SEPARATOR
    score: float = 0.0
    time: int = NO_TIME  # microseconds since the epoch
    flags: int = 0
    kind: int = Kind.ANSWER
