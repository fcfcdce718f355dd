"""Which skill to practise next. Each rule gives a unit of the student's course, or ABSENT."""

from typing import Any

from masterystream.core.catalog.tables import WHOLE_CATALOG
from masterystream.core.inputs.entry import Setting
from masterystream.core.jit import Array, inlined, kernel, wide
from masterystream.core.models.interface import outlook
from masterystream.core.models.state import SkillRow
from masterystream.core.policy.eligibility import (
    Situation,
    is_begun,
    is_mastered,
    is_open,
    is_spent,
    is_unlocked,
    may_fall_back,
    position_of,
    status_of,
    unit_of,
    unit_spans,
)
from masterystream.core.policy.mastery import REVIEW_MARGIN, is_rested
from masterystream.core.policy.settings import is_blank
from masterystream.core.results import CONFIRM, CONTINUE, NEW_SKILL, PREREQUISITE, RESUME, REVIEW
from masterystream.core.state.layout import MASTERED, PASSED, SET_ASIDE, SKILLS, STUCK
from masterystream.core.text import ABSENT

REST_ANSWERS = 30
DETOUR_ANSWERS = 2
MOST_RETRIES = 8  # in a row; they are no evidence, so nothing else would move the student on


@kernel
def _shortfall(params: Any, here: Situation, unit: int, now: int) -> float:
    """How far a skill that the student has answered now stands below its criterion."""
    row = wide(here.tables.units[unit].skill)
    skill = here.student.skills[position_of(here, unit)]
    return here.tables.skills[row].criterion - outlook(params, here.student, skill, row, now).mastery


@kernel
def _is_set(skill: SkillRow) -> bool:
    """Whether a teacher has said that the student may go past it."""
    return skill.setting != Setting.AUTO.value


@kernel
def _weakest_prerequisite(params: Any, here: Situation, unit: int, now: int) -> int:
    best, greatest = ABSENT, 0.0
    skill = here.tables.skills[here.tables.units[unit].skill]
    for link in range(skill.needs_start, skill.needs_end):
        earlier = unit_of(here, here.tables.skills[here.tables.links[link]].key)
        if earlier == ABSENT or not (is_begun(here, earlier) or status_of(here, earlier) & PASSED):
            continue
        if not _is_set(here.student.skills[position_of(here, earlier)]):
            shortfall = _shortfall(params, here, earlier, now)
            if shortfall > greatest and not is_spent(here, earlier) and is_open(here, earlier):
                best, greatest = earlier, shortfall
    return best


@kernel
def _follow_last_answer(params: Any, here: Situation, now: int) -> tuple[int, int]:
    """Stay with a skill of the last answer, or step back from one on which the student is stuck."""
    student = here.student
    for position in range(student.head.counts[SKILLS]):
        skill = student.skills[position]
        if (
            skill.sequence != student.head.sequence
            or skill.status & (MASTERED | PASSED)
            or not skill.attempts
        ):
            continue
        unit = unit_of(here, skill.key)
        if not skill.status & SET_ASIDE:
            if is_open(here, unit) and not is_spent(here, unit):
                return unit, CONTINUE
        elif skill.status & STUCK and unit != ABSENT:
            earlier = _weakest_prerequisite(params, here, unit, now)
            if earlier != ABSENT:
                return earlier, PREREQUISITE
    return ABSENT, CONTINUE


@kernel
def _due_again(params: Any, here: Situation, now: int) -> tuple[int, int]:
    """The most faded of the mastered skills, or else one whose mastery the platform has not heard of."""
    faded, unannounced, greatest = ABSENT, ABSENT, REVIEW_MARGIN
    for position in range(here.student.head.counts[SKILLS]):
        skill = here.student.skills[position]
        in_doubt = (is_rested(skill, now) or skill.run < 0) and skill.attempts > 0 and not _is_set(skill)
        if not skill.status & MASTERED or (skill.announced & MASTERED and not in_doubt):
            continue
        unit = unit_of(here, skill.key)
        if unit == ABSENT:
            continue
        shortfall = _shortfall(params, here, unit, now) if in_doubt and not is_spent(here, unit) else 0.0
        if shortfall > greatest and is_open(here, unit):
            faded, greatest = unit, shortfall
        elif unannounced == ABSENT and not skill.announced & MASTERED and is_open(here, unit):
            unannounced = unit
    return (unannounced, CONFIRM) if faded == ABSENT else (faded, REVIEW)


@kernel
def _unfinished(here: Situation) -> tuple[int, int]:
    """Of the skills begun but not mastered: the latest that is ready to resume, and the longest left."""
    student, sequence = here.student, wide(here.student.head.sequence)
    latest, oldest, least_wait, longest_wait, on_detour = ABSENT, ABSENT, sequence + 1, -1, False
    for position in range(student.head.counts[SKILLS]):
        skill = student.skills[position]
        if skill.status & MASTERED or not (skill.attempts or skill.status & PASSED):
            continue
        wait, aside = sequence - skill.sequence, skill.status & SET_ASIDE != 0
        on_detour |= aside and wait < DETOUR_ANSWERS
        ready = wait < least_wait and (not aside or wait >= REST_ANSWERS) and not skill.status & PASSED
        if ready or wait > longest_wait:
            unit = unit_of(here, skill.key)
            if is_open(here, unit):
                if ready and not is_spent(here, unit):
                    latest, least_wait = unit, wait
                if wait > longest_wait:
                    oldest, longest_wait = unit, wait
    # Just after a skill is set aside, new skills come first: hard ones must not crowd them out.
    return ABSENT if on_detour else latest, oldest


@kernel
def _first_new(here: Situation) -> int:
    units, first = here.tables.units, wide(ABSENT)
    for start, end in unit_spans(here):
        for unit in range(start, end):
            if first != ABSENT and units[unit].skill >= units[first].skill:
                break
            if not (is_begun(here, unit) or status_of(here, unit)) and is_open(here, unit):
                first = unit
    return first


@inlined
def choose_skill(params: Any, here: Situation, now: int) -> tuple[int, int]:
    """The unit to practise, or ABSENT, and the reason."""
    retrying = here.student.head.retries >= MOST_RETRIES
    unit, reason = _follow_last_answer(params, here, now)
    if unit == ABSENT:
        unit, reason = _due_again(params, here, now)
    if unit != ABSENT and not retrying:
        return unit, reason
    ready, longest_left = _unfinished(here)
    if ready != ABSENT and not retrying:
        return ready, RESUME
    new = _first_new(here)
    if new != ABSENT:
        return new, NEW_SKILL
    if longest_left != ABSENT and may_fall_back(here.work.request[0]):
        return longest_left, RESUME
    return unit, reason


@kernel
def choose_among(here: Situation, skill_keys: Array) -> int:
    """Of the skills that a caller asked for, the first open one, unmastered if there is one."""
    mastered = ABSENT
    for key in skill_keys:
        unit = unit_of(here, key)
        if is_open(here, unit):
            if not is_mastered(here, unit):
                return unit
            mastered = unit if mastered == ABSENT else mastered
    return mastered


@inlined
def unmastered_name(here: Situation) -> Array:
    """With no item to give, the name of a skill that still needs work: empty if all are mastered."""
    student, tables = here.student, here.tables
    chosen, best = ABSENT, -(2**40)
    for position in range(wide(student.head.counts[SKILLS])):
        skill = student.skills[position]
        if not skill.status & MASTERED and not is_blank(skill):
            unit = unit_of(here, skill.key)
            # The latest skill that is not resting, or else the one that has rested longest.
            rank = -wide(skill.sequence) if skill.status & SET_ASIDE else wide(skill.sequence)
            if rank > best and (here.course == WHOLE_CATALOG if unit == ABSENT else is_unlocked(here, unit)):
                chosen, best = position, rank
    if chosen != ABSENT:
        return student.text[student.labels[student.skills[chosen].name].text_at :]
    row = len(tables.skills) - 1  # the unknown skill, whose name is empty
    for start, end in unit_spans(here):
        for unit in range(start, end):
            if tables.units[unit].skill < row and not is_mastered(here, unit):
                row = wide(tables.units[unit].skill)
    return tables.names[tables.skills[row].name_at :]
