"""Why the step rejected a well-formed record, in words for a dead letter or an error."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from masterystream.core.limits import (
    MAX_COURSES_PER_STUDENT,
    MAX_GOALS_PER_STUDENT,
    MAX_GROUPS_PER_STUDENT,
    MAX_NAMES_PER_STUDENT,
    MAX_RECORDS_PER_STUDENT,
    MAX_SKILLS_PER_ITEM,
    MAX_SKILLS_PER_STUDENT,
)
from masterystream.core.results import FIRST_REJECTION, Outcome, Results


class Rejection(NamedTuple):
    cause: str
    field: str | None
    message: str


REJECTIONS = {
    Outcome.UNKNOWN_ANSWER: Rejection(
        "unknown_answer",
        "answer_id",
        "What the record voids or corrects is not among this student's answers. It takes effect if that "
        "answer still comes. If the answer is another student's, send the record with that student's id "
        "(in xAPI, as the actor).",
    ),
    Outcome.CONFLICT: Rejection(
        "conflict",
        "event_id",
        "The student has another record with this event_id, and that one stands. Give each record an "
        'event_id of its own. To regrade an answer, send type "answer.corrected", and name it in answer_id.',
    ),
    Outcome.STUDENT_ERASED: Rejection(
        "student_erased",
        "timestamp",
        "The student was erased, and the record is undated, dated before that, or one that was erased. "
        ""
        "Only new records dated after the erasure are counted.",
    ),
    Outcome.BEFORE_HISTORY: Rejection(
        "before_history",
        None,
        "The answer is from before this student's history starts: release 0.1 kept only what the answers led "
        'to. To overrule a verdict, send type "skill.set".',
    ),
    Outcome.HISTORY_CHANGED: Rejection(
        "history_changed",
        "if_records",
        "The student was not erased, as their count of records is no longer the one given. Read it again.",
    ),
    Outcome.PAST_A_LIMIT: Rejection(
        "past_a_limit",
        None,
        f"The record passes a limit: {MAX_SKILLS_PER_ITEM} skills an item, or for one student "
        f"{MAX_RECORDS_PER_STUDENT:,} records, {MAX_SKILLS_PER_STUDENT:,} skills, "
        f"{MAX_GOALS_PER_STUDENT:,} goals, {MAX_GROUPS_PER_STUDENT:,} groups, "
        f"{MAX_COURSES_PER_STUDENT:,} courses or {MAX_NAMES_PER_STUDENT:,} sets of skills. Check that "
        "students do not share an id, and that skills and courses keep theirs from answer to answer.",
    ),
}


def rejections(results: Results) -> Iterator[tuple[int, Rejection]]:
    """Each rejected entry's place in the batch, and the reason."""
    if results.rejected:
        outcomes = results.answers["outcome"]
        for entry in np.flatnonzero(outcomes >= FIRST_REJECTION).tolist():
            yield entry, REJECTIONS[Outcome(outcomes[entry])]
