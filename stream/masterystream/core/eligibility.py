"""What a student may be given: the units of their course that are unlocked, and the items of those."""

from typing import NamedTuple

import numpy as np

from masterystream.core.jit import inlined, kernel, wide
from masterystream.core.layout import COURSES, MASTERED, SKILLS, Student
from masterystream.core.syllabus import COURSE_NAMES, SHARED_ITEMS, UNITS, WHOLE_CATALOG, Syllabus
from masterystream.core.text import ABSENT, look_up
from masterystream.core.workspace import Workspace, skill_row


class Situation(NamedTuple):
    """One student in one course."""

    syllabus: Syllabus
    work: Workspace
    student: Student
    course: int


@kernel
def course_named(syllabus: Syllabus, key: np.uint64) -> int:
    has_courses = len(syllabus.courses) > SHARED_ITEMS + 1
    if not has_courses or key == syllabus.courses[WHOLE_CATALOG].key:  # the key of the empty name
        return WHOLE_CATALOG
    return max(look_up(syllabus.keys, COURSE_NAMES, key), SHARED_ITEMS)


@kernel
def course_of(syllabus: Syllabus, student: Student) -> int:
    if student.head.counts[COURSES] == 0:
        return WHOLE_CATALOG
    return course_named(syllabus, student.courses[student.head.course].key)


@inlined
def situation_of(syllabus: Syllabus, work: Workspace, student: Student, course: int) -> Situation:
    for position in range(student.head.counts[SKILLS]):
        work.positions[skill_row(syllabus, student.skills[position].key)] = position
    return Situation(syllabus, work, student, course)


@kernel
def position_of(here: Situation, unit: int) -> int:
    """Where a unit's skill is among the student's, or ABSENT. The key unmasks an earlier student's entry."""
    row = here.syllabus.units[unit].skill
    position, student = here.work.positions[row], here.student
    if (
        position < student.head.counts[SKILLS]
        and student.skills[position].key == here.syllabus.skills[row].key
    ):
        return position
    return ABSENT


@kernel
def unit_of(here: Situation, skill_key: np.uint64) -> int:
    return look_up(here.syllabus.keys, UNITS + here.course, skill_key)


@kernel
def is_mastered(here: Situation, unit: int) -> bool:
    position = position_of(here, unit)
    return position != ABSENT and here.student.skills[position].status & MASTERED != 0


@kernel
def is_unlocked(here: Situation, unit: int) -> bool:
    syllabus = here.syllabus
    link, end = syllabus.units[unit].needs_start, syllabus.units[unit].needs_end
    while link < end and is_mastered(here, wide(syllabus.links[link])):
        link += 1
    return link == end


@kernel
def may_offer(here: Situation, offer: int) -> bool:
    """Whether an item of an unlocked unit is still to be had, with none of its other skills locked."""
    syllabus, scratch = here.syllabus, here.work.scratch[0]
    item_row = syllabus.offers[offer].item
    for taken in range(scratch.taken_count):
        if scratch.taken[taken] == item_row:
            return False
    item = syllabus.items[item_row]
    if item.end - item.start > 1:
        for link in range(item.start, item.end):
            if not is_unlocked(here, unit_of(here, syllabus.skills[syllabus.links[link]].key)):
                return False
    return True


@kernel
def is_open(here: Situation, unit: int) -> bool:
    """Whether the unit has an item that the student may be given."""
    if unit == ABSENT or not is_unlocked(here, unit):
        return False
    offer, end = wide(here.syllabus.units[unit].start), here.syllabus.units[unit].end
    while offer < end and not may_offer(here, offer):
        offer += 1
    return offer < end
