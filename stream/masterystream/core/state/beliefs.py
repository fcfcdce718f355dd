"""A student's beliefs as the models work on them: copies of the skills in hand, then written back."""

from typing import Any

import numpy as np

from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.jit import Array, kernel, wide
from masterystream.core.models.interface import begin_skill, begin_subject
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow
from masterystream.core.state.arena import Arena, Block, reserve
from masterystream.core.state.history.labels import label_for
from masterystream.core.state.layout import (
    LABELS,
    NO_LABEL,
    NO_SKILL,
    RECENT_ANSWERS,
    SKILLS,
    SUBJECTS,
    TEXT,
    Student,
)
from masterystream.core.state.workspace import Workspace, locate_skills, skill_row
from masterystream.core.text import ABSENT, zero_bytes

_LOOK_BACK = 32


@kernel
def subject_for(params: Parameters, tables: CatalogTables, student: Student, row: int) -> int:
    """The position of the subject of the tables' skill `row`. One not yet begun is put in the spare place.

    A skill that the tables give no subject has the student's course for one.
    """
    key, course, count = tables.skills[row].subject, student.head.course, wide(student.head.counts[SUBJECTS])
    if key == 0 and course != NO_LABEL:
        key = student.labels[course].key
    for position in range(count):
        if student.subjects[position].key == key:
            return position
    zero_bytes(student.subjects[count : count + 1].view(np.uint8))
    student.subjects[count].key = key
    begin_subject(params, student.subjects[count])
    return count


@kernel
def fresh_skill(
    params: Parameters, student: Student, skills: Array, place: int, key: Any, row: int, subject: int
) -> SkillRow:
    """Make `skills[place]` a skill that the student has never answered."""
    zero_bytes(skills[place : place + 1].view(np.uint8))
    skill = skills[place]
    skill.key, skill.time, skill.subject, skill.set_by = key, student.head.clock, subject, NO_LABEL
    begin_skill(params, skill, row)
    return skill


@kernel
def _came_from(tables: CatalogTables, student: Student, own_position: int) -> int:
    """The row of the last other skill that the student answered, if that was lately, or ABSENT."""
    answered = wide(student.head.sequence)
    for lag in range(1, min(answered, _LOOK_BACK) + 1):
        position = student.recent[(answered - lag) % RECENT_ANSWERS].skill
        if position != own_position:
            return ABSENT if position == NO_SKILL else skill_row(tables, student.skills[position].key)
    return ABSENT


@kernel
def question_for(
    params: Parameters,
    tables: CatalogTables,
    work: Workspace,
    student: Student,
    item_key: Any,
    item_row: int,
    now: int,
    dated: bool,
) -> Question:
    """The question on the skills in hand, which are located. Its subject is its first skill's."""
    scratch, count = work.scratch[0], work.scratch[0].skill_count
    first = wide(work.references[0].position) if count else ABSENT
    if first == ABSENT:
        subject = subject_for(params, tables, student, wide(work.references[0].row) if count else ABSENT)
    else:
        subject = wide(student.skills[first].subject)
    for place in range(count):
        reference = work.references[place]
        scratch.rows[place] = reference.row
        if reference.position == ABSENT:
            fresh_skill(params, student, work.skills, place, reference.key, scratch.rows[place], subject)
        else:
            work.skills[place] = student.skills[reference.position]
    previous_row = _came_from(tables, student, first)
    return Question(
        item_key, item_row, now, work.skills[:count], scratch.rows[:count], previous_row, subject, dated
    )


@kernel
def reserve_skills(work: Workspace, arena: Arena, block: Block, student: Student, other_text: int) -> None:
    """Locate the skills in hand, and reserve for them and for a label of `other_text` bytes."""
    counts, new = student.head.counts, locate_skills(work, student)
    if counts[LABELS] + new + 1 >= NO_LABEL:  # only a new catalog could take a student this far
        work.scratch[0].skill_count = new = 0
    reserve(arena, block, wide(SUBJECTS), counts[SUBJECTS] + 2)
    if new or other_text:
        reserve(arena, block, wide(SKILLS), counts[SKILLS] + new)
        reserve(arena, block, wide(LABELS), counts[LABELS] + new + 1)
        reserve(arena, block, wide(TEXT), counts[TEXT] + work.scratch[0].name_bytes + other_text)


@kernel
def keep_skills(work: Workspace, student: Student, subject: int) -> None:
    """Write the working copies of the skills in hand back."""
    scratch, head = work.scratch[0], student.head
    head.counts[SUBJECTS] = max(head.counts[SUBJECTS], subject + 1)
    student.subjects[subject].touched = head.applied
    for place in range(scratch.skill_count):
        reference, skill = work.references[place], work.skills[place]
        if reference.position == ABSENT:
            reference.position = head.counts[SKILLS]
            head.counts[SKILLS] += 1
            skill.name = label_for(student, scratch.names[reference.name_at : reference.name_end])
        skill.touched = student.subjects[skill.subject].touched = head.applied
        student.skills[reference.position] = skill


@kernel
def keep_recent(
    work: Workspace, student: Student, sequence: int, item_key: Any, time: int, score: float
) -> None:
    """Note the student's answer number `sequence`, whose skills are in hand."""
    recent = student.recent[(sequence - 1) % RECENT_ANSWERS]
    first = work.references[0].position if work.scratch[0].skill_count else ABSENT
    recent.item, recent.time, recent.score = item_key, time, score
    recent.skill = NO_SKILL if first == ABSENT else first
