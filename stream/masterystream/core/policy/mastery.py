"""When a skill is mastered, lost or stuck, and when to give it a rest."""

from typing import Any

import numpy as np

from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.models.interface import prospect
from masterystream.core.state.layout import (
    MASTERED,
    SET_ASIDE,
    STUCK,
    Student,
)

RIGHT_ABOVE = 0.5  # partial credit above this counts as a right answer in these rules
FEWEST_ANSWERS = 3
LOSS_MARGIN = 0.15
STUCK_AFTER = 10
STUCK_BELOW = 0.6
STUCK_HORIZON = 20
LONGEST_STINT = 25
STUCK_STINT = 5


@kernel
def rounded(value: float) -> float:
    """Six places. Decisions use the figures as reported, so a reader can check them."""
    return np.rint(value * 1e6) / 1e6


@kernel
def _with(status: int, bit: int, on: bool) -> int:
    return status | bit if on else status & ~bit


@kernel
def is_steady(skill: Record) -> bool:
    """Whether all but the criterion holds: enough answers, with the last and one of the two before right."""
    return skill.attempts >= FEWEST_ANSWERS and skill.history & 1 != 0 and skill.history & 0b110 != 0


@kernel
def judge(params: Any, student: Student, skill: Record, row: int, view: Any, criterion: float) -> None:
    """Update a skill's status after an answer on it."""
    status, right, mastery = wide(skill.status), skill.history & 1 != 0, rounded(view.mastery)
    if status & MASTERED:
        mastered = right or mastery > rounded(criterion - LOSS_MARGIN)
    else:
        mastered = is_steady(skill) and mastery >= criterion
    stuck = (
        not mastered
        and skill.attempts >= STUCK_AFTER
        and rounded(view.p_skill) < STUCK_BELOW
        and prospect(params, student, skill, row, skill.time, STUCK_HORIZON) < criterion
    )
    skill.stint = min(skill.stint + 1, LONGEST_STINT)
    tired = not mastered and skill.stint >= (STUCK_STINT if stuck else LONGEST_STINT)
    skill.status = _with(_with(_with(status, MASTERED, mastered), STUCK, stuck), SET_ASIDE, tired)


@kernel
def rest_together(skills: Array) -> None:
    """Skills that share an item rest together, or they could hand the student to each other for ever."""
    tired = False
    for place in range(len(skills)):
        tired |= skills[place].status & SET_ASIDE != 0
    for place in range(len(skills)):
        if tired and not skills[place].status & MASTERED:
            skills[place].status |= SET_ASIDE
            skills[place].stint = 0
