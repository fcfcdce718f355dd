"""Scratch space for the step, and the skills of the answer in hand."""

from typing import Any, NamedTuple

import numpy as np

from masterystream.core.catalog.tables import SKILL_NAMES, CatalogTables
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.limits import MAX_ID_LENGTH, MAX_SKILLS_PER_ITEM, MAX_TASKS_PER_REQUEST
from masterystream.core.models.interface import begin_skill
from masterystream.core.models.parameters import FEATURE_COUNT
from masterystream.core.models.question import Question
from masterystream.core.state.layout import (
    NO_SKILL,
    RECENT,
    RECENT_ANSWERS,
    SECTION_COUNT,
    SKILL,
    SKILLS,
    Student,
)
from masterystream.core.text import ABSENT, copy_bytes, end_of, key_of, look_up, zero_bytes

NAME_BYTES = 4 * MAX_ID_LENGTH + 1
SEEN_SLOTS = 4 * RECENT_ANSWERS
_LOOK_BACK = 32
_SEPARATOR = ord(SKILL_SEPARATOR)

REFERENCE = np.dtype([("key", "u8"), ("name_at", "i4"), ("name_bytes", "i4"), ("position", "i8")])

SCRATCH = np.dtype(
    [
        ("skill_count", "i8"),
        ("taken_count", "i8"),
        ("rows", "i8", (MAX_SKILLS_PER_ITEM,)),  # of the skills in hand, in the tables
        ("room", "i8", (SECTION_COUNT,)),
        ("taken", "i8", (MAX_TASKS_PER_REQUEST,)),  # items already chosen for this request
        ("features", "f4", (FEATURE_COUNT,)),
        ("seen", "i2", (SEEN_SLOTS,)),  # a hash table over the recent answers
        ("names", "u1", ((MAX_SKILLS_PER_ITEM + 1) * NAME_BYTES,)),
    ],
    align=True,
)


class Workspace(NamedTuple):
    scratch: Array  # one row
    references: Array  # the skills in hand, in order of name
    skills: Array  # working copies of their state
    positions: Array  # by tables row, where the skill may be among the student's; see `position_of`


def workspace_for(tables: CatalogTables) -> Workspace:
    return Workspace(
        np.zeros(1, SCRATCH),
        np.zeros(MAX_SKILLS_PER_ITEM, REFERENCE),
        np.zeros(MAX_SKILLS_PER_ITEM, SKILL),
        np.zeros(len(tables.skills), np.int64),
    )


@kernel
def skill_row(tables: CatalogTables, key: Any) -> int:
    row = look_up(tables.keys, SKILL_NAMES, key)
    return len(tables.skills) - 1 if row == ABSENT else row


@kernel
def _sorts_before(names: Array, first: int, second: int) -> bool:
    while names[first] == names[second] and names[first] != 0:
        first += 1
        second += 1
    return names[first] < names[second]


@kernel
def _take_skill(work: Workspace, at: int, length: int) -> bool:
    """Add the skill named at `at`. Keeping them in order makes the order they came in irrelevant."""
    scratch, references = work.scratch[0], work.references
    names = scratch.names[:]
    key = key_of(names, at, at + length)
    for place in range(scratch.skill_count):
        if references[place].key == key:
            return True
    if scratch.skill_count == MAX_SKILLS_PER_ITEM or length >= NAME_BYTES:
        return False
    place = scratch.skill_count
    while place > 0 and _sorts_before(names, at, wide(references[place - 1].name_at)):
        references[place] = references[place - 1]
        place -= 1
    references[place].key, references[place].name_at, references[place].name_bytes = key, at, length + 1
    scratch.skill_count += 1
    return True


@kernel
def take_listed_skills(work: Workspace, listed: Array) -> bool:
    """Take in hand the skills of an entry's text. False if they pass a limit."""
    scratch = work.scratch[0]
    scratch.skill_count = start = 0
    if len(listed) >= len(scratch.names):
        return False
    for at in range(len(listed) + 1):
        if at < len(listed) and listed[at] != _SEPARATOR:
            scratch.names[at] = listed[at]
            continue
        scratch.names[at] = 0
        if at > start and not _take_skill(work, start, at - start):
            return False
        start = at + 1
    return True


@kernel
def take_item_skills(work: Workspace, tables: CatalogTables, item_row: int) -> None:
    scratch, item = work.scratch[0], tables.items[item_row]
    scratch.skill_count = at = 0
    for link in range(item.start, item.end):
        start = tables.skills[tables.links[link]].name_at
        name = tables.names[start : end_of(tables.names, start) + 1]
        copy_bytes(name, scratch.names[at:])
        _take_skill(work, at, len(name) - 1)
        at += len(name)


@kernel
def find_skill(student: Student, key: Any) -> int:
    for position in range(wide(student.head.counts[SKILLS]) - 1, -1, -1):
        if student.skills[position].key == key:
            return position
    return ABSENT


@kernel
def fresh_skill(params: Any, student: Student, skills: Array, place: int, key: Any, row: int) -> Record:
    """Make `skills[place]` a skill that the student has never answered."""
    zero_bytes(skills[place : place + 1].view(np.uint8))
    skill = skills[place]
    skill.key, skill.time = key, student.head.clock
    begin_skill(params, skill, row)
    return skill


@kernel
def _came_from(tables: CatalogTables, student: Student, own_position: int) -> int:
    """The row of the last other skill that the student answered, if that was lately, or ABSENT."""
    answered = wide(student.head.counts[RECENT])
    for lag in range(1, min(answered, _LOOK_BACK) + 1):
        position = student.recent[(answered - lag) % RECENT_ANSWERS].skill
        if position != own_position:
            return ABSENT if position == NO_SKILL else skill_row(tables, student.skills[position].key)
    return ABSENT


@kernel
def question_for(
    params: Any,
    tables: CatalogTables,
    work: Workspace,
    student: Student,
    item_key: Any,
    item_row: int,
    now: int,
) -> Question:
    """The question as the models see it, with working copies of the skills in hand."""
    scratch = work.scratch[0]
    for place in range(scratch.skill_count):
        reference = work.references[place]
        reference.position = find_skill(student, reference.key)
        scratch.rows[place] = skill_row(tables, reference.key)
        if reference.position == ABSENT:
            fresh_skill(params, student, work.skills, place, reference.key, scratch.rows[place])
        else:
            work.skills[place] = student.skills[reference.position]
    count = scratch.skill_count
    previous_row = _came_from(tables, student, work.references[0].position if count else ABSENT)
    return Question(item_key, item_row, now, work.skills[:count], scratch.rows[:count], previous_row)
