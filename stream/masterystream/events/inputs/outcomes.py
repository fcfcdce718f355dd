"""Why the step rejected a well-formed answer, in words for a dead letter or an error."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from masterystream.core.limits import MAX_COURSES_PER_STUDENT, MAX_SKILLS_PER_ITEM, MAX_SKILLS_PER_STUDENT
from masterystream.core.results import FIRST_REFUSAL, Outcome, Results
from masterystream.core.state.layout import IDS_REMEMBERED


class Rejection(NamedTuple):
    cause: str
    field: str
    message: str


REJECTIONS = {
    Outcome.TOO_LATE: Rejection(
        "too_late",
        "timestamp",
        f"The answer is dated before the student's last {IDS_REMEMBERED:,} answers, so it may have been "
        "counted already. If it was not, replay the student's whole history into a new app id.",
    ),
    Outcome.STUDENT_ERASED: Rejection(
        "student_erased",
        "timestamp",
        "The student was erased, and the answer is undated or dated before that. "
        "Only answers dated after the erasure are counted.",
    ),
    Outcome.STALE_BACKFILL: Rejection(
        "stale_backfill",
        "timestamp",
        "The backfilled answer is undated or older than the student's live answers. Backfill before going "
        "live: publish the history and then the live answers under a new app id.",
    ),
    Outcome.PAST_A_LIMIT: Rejection(
        "past_a_limit",
        "skills",
        f"The answer passes a limit: {MAX_SKILLS_PER_ITEM} skills an item, or "
        f"{MAX_SKILLS_PER_STUDENT:,} skills or {MAX_COURSES_PER_STUDENT:,} courses a student. "
        "Check that ids do not change from answer to answer.",
    ),
}


def rejections(results: Results) -> Iterator[tuple[int, Rejection]]:
    """Each rejected entry's place in the batch, and the reason."""
    if results.refused:
        outcomes = results.answers["outcome"]
        for entry in np.flatnonzero(outcomes >= FIRST_REFUSAL).tolist():
            yield entry, REJECTIONS[Outcome(outcomes[entry])]
