"""Which goal to follow, and which of its skills to give."""

from typing import NamedTuple

from masterystream.core.inputs.entry import NO_TIME, Policy
from masterystream.core.jit import Record, kernel, routine, wide
from masterystream.core.policy.eligibility import (
    EVERY_SKILL,
    Situation,
    is_open,
    is_spent,
    unit_anywhere,
)
from masterystream.core.policy.goals.placement import weigh
from masterystream.core.policy.goals.skills import list_skills
from masterystream.core.policy.skill_choice import MOST_RETRIES, REST_ANSWERS
from masterystream.core.results import CONTINUE, NEW_SKILL, PLACEMENT, RESUME
from masterystream.core.state.assignments import is_pending
from masterystream.core.state.history.timeline import NEVER
from masterystream.core.state.layout import GOALS, RESULT_BY_STATUS, SET_ASIDE, STUCK, UNFINISHED
from masterystream.core.text import ABSENT

# How well a skill can be served, best first. From GIVES_WAY on, other work comes before it.
READY, LAST_RESORT, GIVES_WAY, BLOCKED, NOTHING = range(5)


class Choice(NamedTuple):
    rank: int
    goal: int  # its position
    unit: int
    reason: int
    waived: int  # the locks to ignore: see `is_unlocked`
    name_at: int  # the skill's name, in the student's text
    name_end: int


@kernel
def no_choice() -> Choice:
    absent = wide(ABSENT)
    return Choice(wide(NOTHING), absent, absent, absent, absent, absent, absent)


@kernel
def without_a_goal(unit: int, reason: int) -> Choice:
    absent = wide(ABSENT)
    return Choice(wide(READY), absent, unit, reason, absent, absent, absent)


@kernel
def _open_unit(here: Situation, skill: Record) -> tuple[int, int]:
    """The skill's unit and the locks to ignore: its own, or else those of its items' other skills too."""
    tables, request = here.tables, here.work.request[0]
    unit = unit_anywhere(tables, here.course, tables.skills[skill.row].key) if skill.in_tables else ABSENT
    for waived in (wide(skill.row), wide(EVERY_SKILL)):
        request.waived = waived
        if is_open(here, unit):
            return unit, waived
    return ABSENT, ABSENT


@kernel
def _for_practice(here: Situation, skill: Record, unit: int) -> tuple[int, float, int]:
    """A skill's rank, its merit within that rank, and the reason for giving it."""
    if skill.position == ABSENT or here.student.skills[skill.position].attempts == 0:
        return READY, -float(skill.row), NEW_SKILL
    wait = wide(here.student.head.sequence) - wide(here.student.skills[skill.position].sequence)
    reason = RESUME if wait else CONTINUE
    is_resting = skill.status & SET_ASIDE != 0 and wait < REST_ANSWERS
    if is_resting or is_spent(here, unit):
        return GIVES_WAY if is_resting and skill.status & STUCK else LAST_RESORT, float(wait), reason
    return READY, -float(skill.row) if wait else 1.0, reason


@kernel
def _within(here: Situation, position: int) -> Choice:
    """The goal's best skill. Rows are in the order of teaching, so a prerequisite comes first."""
    tables, work, goal = here.tables, here.work, here.student.goals[position]
    count, places = (
        list_skills(tables, here.student, goal, work.goal_skills),
        goal.policy == Policy.PLACE.value,
    )
    if places:
        weigh(tables, work, here.student, goal, count)
    best, most = no_choice(), 0.0
    for skill in work.goal_skills[:count]:
        if not places and RESULT_BY_STATUS[skill.status] != UNFINISHED:
            continue
        unit, waived = _open_unit(here, skill)
        if unit == ABSENT or (places and skill.gain <= 0):
            rank, merit, reason = BLOCKED, 0.0, ABSENT
        elif places:
            rank, merit, reason = READY, skill.gain, PLACEMENT
        else:
            rank, merit, reason = _for_practice(here, skill, unit)
        if rank < best.rank or (rank == best.rank and merit > most):
            unit, most = ABSENT if rank == BLOCKED else unit, merit
            best = Choice(rank, position, unit, reason, waived, wide(skill.name_at), wide(skill.name_end))
    return best


@routine
def choose_goal(here: Situation) -> Choice:
    """From the goal that the request names, or else the one due first of those that can be served best."""
    student, request = here.student, here.work.request[0]
    best, least = no_choice(), (wide(NOTHING), NEVER)
    for position in range(wide(student.head.counts[GOALS])):
        goal, is_named = student.goals[position], position == request.goal
        due = NEVER if goal.due == NO_TIME else goal.due
        if not is_pending(goal) or not (is_named or (wide(READY), due) < least):
            continue
        choice = _within(here, position)
        if is_named and choice.rank != NOTHING:
            best = choice
            break
        order = (choice.rank if choice.rank >= GIVES_WAY else wide(READY), due)
        if order < least:
            best, least = choice, order
    request.waived = ABSENT
    return best


@kernel
def comes_first(here: Situation, choice: Choice) -> bool:
    """Whether the choice goes before the work that the student would have with no goal."""
    if choice.rank == NOTHING:
        return False
    is_retrying = here.student.head.retries >= MOST_RETRIES
    return choice.goal == here.work.request[0].goal or (choice.rank < GIVES_WAY and not is_retrying)
