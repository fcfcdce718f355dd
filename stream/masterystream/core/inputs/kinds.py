"""What each kind of history row, other than an answer, does when the step comes to it in time order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masterystream.core.inputs.entry import Kind
from masterystream.core.jit import dispatch
from masterystream.core.policy.settings import keep_mastery, place_skill, set_skill
from masterystream.core.results import Cause
from masterystream.core.state.migrations.carrying import carry_answer, carry_skill, carry_student


class Handling(NamedTuple):
    cause: Cause  # of the events that it gives rise to
    apply: Callable[..., None] | None = None
    """A kernel of (params, student, question, row), where the question holds copies of the row's skills.

    A kind without one has no place on the timeline.
    """


KINDS: dict[int, Handling] = {
    Kind.CORRECTION: Handling(Cause.CORRECTED),
    Kind.VOID: Handling(Cause.VOIDED),
    Kind.SETTING: Handling(Cause.TEACHER, set_skill),
    Kind.RECOMPUTE: Handling(Cause.CONFIGURATION),
    Kind.GROUP_JOINED: Handling(Cause.TEACHER),
    Kind.GROUP_LEFT: Handling(Cause.TEACHER),
    Kind.GOAL_SET: Handling(Cause.TEACHER),
    Kind.GOAL_CLEARED: Handling(Cause.TEACHER),
    Kind.KEPT_MASTERY: Handling(Cause.CONFIGURATION, keep_mastery),
    Kind.PLACED: Handling(Cause.ANSWER, place_skill),
    Kind.CARRIED_STUDENT: Handling(Cause.CONFIGURATION, carry_student),
    Kind.CARRIED_SKILL: Handling(Cause.CONFIGURATION, carry_skill),
    Kind.CARRIED_ANSWER: Handling(Cause.CONFIGURATION, carry_answer),
}

apply_kind = dispatch({int(kind): row.apply for kind, row in KINDS.items() if row.apply})
CAUSES = np.array(
    [KINDS[kind].cause if kind in KINDS else Cause.ANSWER for kind in range(max(Kind) + 1)], np.int64
)
HAS_PLACE = np.zeros(len(CAUSES), bool)
HAS_PLACE[[Kind.ANSWER, *(kind for kind, row in KINDS.items() if row.apply)]] = True
