"""What a student may be given: the units of their course that are unlocked, and the items of those."""

from typing import NamedTuple

import numpy as np

from masterystream.core.catalog.tables import COURSE_NAMES, SHARED_ITEMS, UNITS, WHOLE_CATALOG, CatalogTables
from masterystream.core.inputs.entry import Kind
from masterystream.core.jit import Array, inlined, kernel, wide
from masterystream.core.state.layout import MASTERED, NO_LABEL, PASSED, SKILLS, HistoryRow, Student
from masterystream.core.state.workspace import Workspace, skill_row
from masterystream.core.text import ABSENT, end_of, look_up


class Situation(NamedTuple):
    """One student in one course."""

    tables: CatalogTables
    work: Workspace
    student: Student
    course: int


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


@inlined
def situation_of(tables: CatalogTables, work: Workspace, student: Student, course: int) -> Situation:
    for position in range(student.head.counts[SKILLS]):
        work.positions[skill_row(tables, student.skills[position].key)] = position
    return Situation(tables, work, student, course)


@kernel
def position_of(here: Situation, unit: int) -> int:
    """Where a unit's skill is among the student's, or ABSENT. The key unmasks an earlier student's entry."""
    row = here.tables.units[unit].skill
    position, student = here.work.positions[row], here.student
    if position < student.head.counts[SKILLS] and student.skills[position].key == here.tables.skills[row].key:
        return position
    return ABSENT


@kernel
def unit_of(here: Situation, skill_key: np.uint64) -> int:
    return look_up(here.tables.keys, UNITS + here.course, skill_key)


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
def is_unlocked(here: Situation, unit: int) -> bool:
    tables = here.tables
    link, end = tables.units[unit].needs_start, tables.units[unit].needs_end
    while link < end and status_of(here, wide(tables.links[link])) & (MASTERED | PASSED):
        link += 1
    return link == end


@kernel
def may_offer(here: Situation, offer: int) -> bool:
    """Whether an item of an unlocked unit is still to be had, with none of its other skills locked."""
    tables, scratch = here.tables, here.work.scratch[0]
    item_row = tables.offers[offer].item
    for taken in range(scratch.taken_count):
        if scratch.taken[taken] == item_row:
            return False
    item = tables.items[item_row]
    if item.end - item.start > 1:
        for link in range(item.start, item.end):
            if not is_unlocked(here, unit_of(here, tables.skills[tables.links[link]].key)):
                return False
    return True


@kernel
def is_open(here: Situation, unit: int) -> bool:
    """Whether the unit has an item that the student may be given."""
    if unit == ABSENT or not is_unlocked(here, unit):
        return False
    offer, end = wide(here.tables.units[unit].start), here.tables.units[unit].end
    while offer < end and not may_offer(here, offer):
        offer += 1
    return offer < end
