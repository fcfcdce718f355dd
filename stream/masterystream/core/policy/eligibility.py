"""What a student may be given: the units of their course that are unlocked, and the items of those."""

from typing import NamedTuple

import numpy as np

from masterystream.core.catalog.tables import COURSE_NAMES, SHARED_ITEMS, UNITS, WHOLE_CATALOG, CatalogTables
from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import Array, inlined, kernel, wide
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
    offer, end = wide(here.tables.units[unit].start), here.tables.units[unit].end
    if end - offer > skill.attempts:
        return False
    while offer < end and not is_fresh(here, offer):
        offer += 1
    return offer == end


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
def is_spent(here: Situation, unit: int) -> bool:
    """Whether a unit that the student has begun has no fresh item left for now."""
    return here.work.spent[here.tables.units[unit].skill]


@kernel
def _locks(here: Situation, unit: int) -> bool:
    """A prerequisite holds the student only while more practice on it can settle something."""
    position = position_of(here, unit)
    if position == ABSENT:
        return True
    status = here.student.skills[position].status
    return not status & (MASTERED | PASSED | PLATEAUED) and (status & STUCK != 0 or not is_spent(here, unit))


@kernel
def is_unlocked(here: Situation, unit: int) -> bool:
    tables = here.tables
    link, end = tables.units[unit].needs_start, tables.units[unit].needs_end
    while link < end and not _locks(here, wide(tables.links[link])):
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
