"""One validated answer or erasure, in the plain form that batches are made of."""

from typing import TypeAlias
from unicodedata import normalize

# Ids hold neither of these, so a batch's text can travel as one buffer.
FIELD_END = "\x00"
SKILL_SEPARATOR = "\x1f"

NO_TIME = -(2**63)  # numpy's NaT

RETRY = 1
BACKFILL = 2
ERASE = 4

Entry: TypeAlias = tuple[str, str, str, str, str, float, int, int]
"""(student_id, event_id, item_id, course_id, skills, score, time, flags).

`course_id` and `skills` are empty when absent, and skills are joined by SKILL_SEPARATOR. `time` is in
microseconds since the epoch, or NO_TIME. An erasure needs only its student, its time and ERASE.
A plain tuple, because a named one costs as much to build as the model's update does to run.
"""


def skill_name(name: object) -> str:
    """A skill's name with its accents in one encoding, as people type names and systems differ."""
    return normalize("NFC", str(name))
