"""What a student may be given: the units of their course that are unlocked, and the items of those."""

from typing import NamedTuple

import numpy as np

from masterystream.core.catalog.tables import COURSE_NAMES, SHARED_ITEMS, UNITS, WHOLE_CATALOG, CatalogTables
from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import Array, Record, inlined, kernel, wide
from masterystream.core.models.record import is_long_ago
from masterystream.core.models.state import SkillRow
from masterystream.core.state.layout import (
    MASTERED,
    NO_LABEL,
    PASSED,
    PLATEAUED,
    RECENT_ANSWERS,
    SKILLS,
    STUCK,
    HistoryRow,
    Student,
)
from masterystream.core.state.workspace import SEEN_SLOTS, Workspace, skill_row
from masterystream.core.text import ABSENT, end_of, look_up

UNSEEN = RECENT_ANSWERS
EVERY_SKILL = NO_GOAL = -2


class Situation(NamedTuple):
    """One student in one course."""

    tables: CatalogTables
    work: Workspace
    student: Student
    course: int
    now: int  # for telling fresh items: NO_TIME if the student's answers are undated


@kernel
def course_named(tables: CatalogTables, key: np.uint64) -> int:
    has_courses = len(tables.courses) > SHARED_ITEMS + 1
    if not has_courses or key == tables.courses[WHOLE_CATALOG].key:  # the key of the empty name
        return WHOLE_CATALOG
    return max(look_up(tables.keys, COURSE_NAMES, key), SHARED_ITEMS)


@kernel
def course_of(tables: CatalogTables, student: Student) -> int:
    if student.head.course == NO_LABEL:
        return WHOLE_CATALOG
    return course_named(tables, student.labels[student.head.course].key)


@inlined
def course_to_join(tables: CatalogTables, student: Student, row: HistoryRow, item_row: int) -> Array:
    """For an answer that names no course: its item's only one, or the nameless one for a student in none.

    Gives the name with its closing zero, or nothing to stay in the present course.
    """
    home, start, end = wide(tables.items[item_row].course), wide(0), wide(0)
    if row.kind == Kind.ANSWER.value and row.course == NO_LABEL:
        if home == ABSENT or course_of(tables, student) != WHOLE_CATALOG:
            home = WHOLE_CATALOG if student.head.course == NO_LABEL else ABSENT
        if home != ABSENT:
            start = tables.courses[home].name_at
            end = end_of(tables.names, start) + 1
    return tables.names[start:end]


@kernel
def _seen_slot(seen: Array, recent: Array, item_key: np.uint64) -> int:
    slot = wide(item_key & np.uint64(SEEN_SLOTS - 1))
    while seen[slot] != ABSENT and recent[seen[slot]].item != item_key:
        slot = (slot + 1) % SEEN_SLOTS
    return slot


@kernel
def _index_recent(here: Situation) -> None:
    seen, recent = here.work.scratch[0].seen[:], here.student.recent
    for slot in range(SEEN_SLOTS):
        seen[slot] = ABSENT
    count = wide(here.student.head.sequence)
    for answer in range(max(0, count - RECENT_ANSWERS), count):
        place = answer % RECENT_ANSWERS
        seen[_seen_slot(seen, recent, recent[place].item)] = place


@kernel
def answers_since(here: Situation, offer: int) -> int:
    """How long ago the student saw an item; UNSEEN if it is not among their recent answers."""
    seen, item = here.work.scratch[0].seen[:], here.tables.items[here.tables.offers[offer].item]
    place = seen[_seen_slot(seen, here.student.recent, item.key)]
    return UNSEEN if place == ABSENT else (here.student.head.sequence - 1 - place) % RECENT_ANSWERS


@kernel
def is_fresh(here: Situation, offer: int) -> bool:
    """Whether an answer to the item would be fresh."""
    since, student = answers_since(here, offer), here.student
    if since == UNSEEN or here.tables.items[here.tables.offers[offer].item].always_fresh:
        return True
    return is_long_ago(
        student.recent[(student.head.sequence - 1 - since) % RECENT_ANSWERS].time, here.now, since + 1
    )


@kernel
def _is_spent(here: Situation, skill: SkillRow) -> bool:
    """Whether the student has lately met every item of the skill."""
    if is_long_ago(skill.time, here.now, 1 + here.student.head.sequence - skill.sequence):
        return False
    unit = unit_of(here, skill.key)
    if unit == ABSENT:
        return False
    while unit != ABSENT:
        offer, end = wide(here.tables.units[unit].start), here.tables.units[unit].end
        if end - offer > skill.attempts:
            return False
        while offer < end and not is_fresh(here, offer):
            offer += 1
        if offer < end:
            return False
        unit = wide(here.tables.units[unit].shared)
    return True


@inlined
def situation_of(
    tables: CatalogTables, work: Workspace, student: Student, course: int, now: int
) -> Situation:
    here = Situation(tables, work, student, course, now if student.head.dated else NO_TIME)
    _index_recent(here)
    for position in range(student.head.counts[SKILLS]):
        skill = student.skills[position]
        row = skill_row(tables, skill.key)
        work.positions[row], work.spent[row] = position, _is_spent(here, skill)
    return here


@kernel
def begin_request(request: Record, goal: int, policy: int) -> None:
    request.policy, request.waived, request.taken_count = policy, ABSENT, 0
    begin_round(request, goal)


@kernel
def begin_round(request: Record, goal: int) -> None:
    request.goal, request.round_count, request.fell_back = goal, 0, False


@kernel
def may_fall_back(request: Record) -> bool:
    """Whether to give a skill that is a last resort. Those are not mixed in with better ones."""
    request.fell_back |= request.round_count == 0
    return request.fell_back != 0


@kernel
def _position_at(here: Situation, row: int) -> int:
    """Where a skill is among the student's, or ABSENT. The key unmasks an earlier student's entry."""
    position, student = here.work.positions[row], here.student
    if position < student.head.counts[SKILLS] and student.skills[position].key == here.tables.skills[row].key:
        return position
    return ABSENT


@kernel
def position_of(here: Situation, unit: int) -> int:
    return _position_at(here, wide(here.tables.units[unit].skill))


@kernel
def _unit_in(tables: CatalogTables, course: int, skill_key: np.uint64) -> int:
    unit = look_up(tables.keys, UNITS + course, skill_key)
    if unit == ABSENT and course > SHARED_ITEMS:
        return look_up(tables.keys, wide(UNITS + SHARED_ITEMS), skill_key)
    return unit


@kernel
def unit_of(here: Situation, skill_key: np.uint64) -> int:
    return _unit_in(here.tables, here.course, skill_key)


@kernel
def unit_anywhere(tables: CatalogTables, course: int, skill_key: np.uint64) -> int:
    """In the course, or else in the whole catalog."""
    unit = _unit_in(tables, course, skill_key)
    return look_up(tables.keys, wide(UNITS + WHOLE_CATALOG), skill_key) if unit == ABSENT else unit


@kernel
def has_items(tables: CatalogTables, unit: int) -> bool:
    return unit != ABSENT and tables.units[unit].end > tables.units[unit].start


@kernel
def unit_spans(here: Situation) -> tuple[tuple[int, int], tuple[int, int]]:
    """Where the course's own units are, and then the shared ones. Each span is in the order of teaching."""
    own, shared = here.tables.courses[here.course], here.tables.courses[SHARED_ITEMS]
    shared_end = shared.end if here.course > SHARED_ITEMS else shared.start
    return (wide(own.start), wide(own.end)), (wide(shared.start), wide(shared_end))


@kernel
def status_of(here: Situation, unit: int) -> int:
    position = position_of(here, unit)
    return 0 if position == ABSENT else wide(here.student.skills[position].status)


@kernel
def is_mastered(here: Situation, unit: int) -> bool:
    return status_of(here, unit) & MASTERED != 0


@kernel
def is_begun(here: Situation, unit: int) -> bool:
    position = position_of(here, unit)
    return position != ABSENT and here.student.skills[position].attempts > 0


@kernel
def is_spent(here: Situation, unit: int) -> bool:
    """Whether a unit that the student has begun has no fresh item left for now."""
    return here.work.spent[here.tables.units[unit].skill]


@kernel
def _locks(here: Situation, row: int) -> bool:
    """A prerequisite holds the student only while more practice on it can settle something."""
    position = _position_at(here, row)
    if position != ABSENT:
        status = here.student.skills[position].status
        if status & (MASTERED | PASSED | PLATEAUED) or (here.work.spent[row] and not status & STUCK):
            return False
    unit = unit_of(here, here.tables.skills[row].key)
    return unit != ABSENT and here.tables.units[unit].locks


@kernel
def first_lock(here: Situation, row: int) -> int:
    """The row of a prerequisite that locks the skill in this row, or ABSENT."""
    tables = here.tables
    for link in range(tables.skills[row].needs_start, tables.skills[row].needs_end):
        if _locks(here, wide(tables.links[link])):
            return wide(tables.links[link])
    return ABSENT


@kernel
def _is_free(here: Situation, row: int) -> bool:
    waived = here.work.request[0].waived
    is_waived = (waived == row) | (waived == EVERY_SKILL)
    return is_waived or first_lock(here, row) == ABSENT


@kernel
def is_unlocked(here: Situation, unit: int) -> bool:
    """Whether no prerequisite locks it, or the request waives that for a goal."""
    return _is_free(here, wide(here.tables.units[unit].skill))


@kernel
def may_offer(here: Situation, offer: int) -> bool:
    """Whether an item of an unlocked unit is still to be had, with none of its other skills locked."""
    tables, request = here.tables, here.work.request[0]
    item_row = tables.offers[offer].item
    for taken in range(request.taken_count):
        if request.taken[taken] == item_row:
            return False
    item = tables.items[item_row]
    if item.end - item.start > 1:
        for link in range(item.start, item.end):
            if not _is_free(here, wide(tables.links[link])):
                return False
    return True


@kernel
def is_open(here: Situation, unit: int) -> bool:
    """Whether the unit has an item that the student may be given, and has not had its turn in this round."""
    if unit == ABSENT or not is_unlocked(here, unit):
        return False
    units, request = here.tables.units, here.work.request[0]
    for turn in range(request.round_count):
        if request.round[turn] == units[unit].skill:
            return False
    while unit != ABSENT:
        for offer in range(wide(units[unit].start), wide(units[unit].end)):
            if may_offer(here, offer):
                return True
        unit = wide(units[unit].shared)
    return False
