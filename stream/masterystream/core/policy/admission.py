"""Whether a record is taken: erasure, duplicates, conflicts and limits."""

import numpy as np

from masterystream.core.batch import Fields
from masterystream.core.inputs.entry import ANY_TIME, EXPECTS_ANSWER, NO_TIME, RETRY, Kind
from masterystream.core.jit import Record, kernel, wide
from masterystream.core.limits import (
    MAX_COURSES_PER_STUDENT,
    MAX_GOALS_PER_STUDENT,
    MAX_GROUPS_PER_STUDENT,
    MAX_NAMES_PER_STUDENT,
    MAX_RECORDS_PER_STUDENT,
    MAX_SKILLS_PER_STUDENT,
)
from masterystream.core.models.state import Head
from masterystream.core.results import Outcome
from masterystream.core.state.assignments import find_group, goal_named, is_about_a_goal, is_about_a_group
from masterystream.core.state.history.labels import find_label
from masterystream.core.state.history.rows import find_id, is_amendment
from masterystream.core.state.layout import (
    COURSES,
    GOALS,
    GROUPS,
    LABELS,
    NO_LABEL,
    SKILLS,
    HistoryRow,
    Student,
)
from masterystream.core.state.workspace import Workspace, locate_skills
from masterystream.core.text import ABSENT, key_of


@kernel
def _is_barred(head: Head, given: Record) -> bool:
    """Whether a record may belong to an erased past. After a return, only an answer needs a date."""
    if head.generation == 0:
        return False
    if given.time == NO_TIME:
        return given.kind == Kind.ANSWER.value or head.records == 0
    return given.time <= head.barred_until or given.time == head.barred_date


@kernel
def _is_the_same(student: Student, row: HistoryRow, fields: Fields, given: Record) -> bool:
    same = row.kind == given.kind and row.target == fields.target_key and row.choice == given.choice
    if given.kind != Kind.ANSWER.value and len(fields.skills):
        same &= row.skills == find_label(student, key_of(fields.skills, wide(0), len(fields.skills)))
    if is_about_a_goal(wide(given.kind)):
        same &= row.note == find_label(student, key_of(fields.note, wide(0), len(fields.note)))
    return same and abs(row.score - np.float32(given.score)) < 1e-6


@kernel
def _amendment_outcome(student: Student, fields: Fields, given: Record) -> int:
    number = find_id(student, fields.target_key)[0]
    kind = Kind.ERASED_ID.value if number == ABSENT else student.history[number].kind
    if kind == Kind.CARRIED_ID.value:
        return Outcome.BEFORE_HISTORY.value
    if kind == Kind.ANSWER.value or (kind == Kind.ERASED_ID.value and not given.flags & EXPECTS_ANSWER):
        return Outcome.APPLIED.value
    return Outcome.UNKNOWN_ANSWER.value


@kernel
def admit(student: Student, fields: Fields, given: Record) -> int:
    """The Outcome that a record is due, limits apart."""
    if _is_barred(student.head, given):
        return Outcome.STUDENT_ERASED.value
    number = find_id(student, fields.id_key)[0]
    if number != ABSENT:
        row = student.history[number]
        if row.kind != Kind.ERASED_ID.value:
            same = row.kind == Kind.CARRIED_ID.value or _is_the_same(student, row, fields, given)
            return Outcome.DUPLICATE.value if same else Outcome.CONFLICT.value
        if row.time == given.time or row.time == ANY_TIME:
            return Outcome.STUDENT_ERASED.value
    if is_amendment(wide(given.kind)):
        return _amendment_outcome(student, fields, given)
    if given.kind != Kind.ANSWER.value:
        return Outcome.APPLIED.value
    if NO_TIME < given.time < student.head.unchecked_until:
        return Outcome.BEFORE_HISTORY.value
    return Outcome.RETRY.value if given.flags & RETRY else Outcome.COUNTED.value


@kernel
def is_within_limits(work: Workspace, student: Student, fields: Fields, kind: int) -> bool:
    """Whether the student can hold one more record, whose skills are in hand."""
    head, counts = student.head, student.head.counts
    fits = head.records < MAX_RECORDS_PER_STUDENT and counts[LABELS] < MAX_NAMES_PER_STUDENT
    if counts[SKILLS] + work.scratch[0].skill_count > MAX_SKILLS_PER_STUDENT:
        fits &= counts[SKILLS] + locate_skills(work, student) <= MAX_SKILLS_PER_STUDENT
    if counts[COURSES] >= MAX_COURSES_PER_STUDENT and len(fields.course):
        fits &= find_label(student, key_of(fields.course, wide(0), len(fields.course))) != NO_LABEL
    if counts[GROUPS] >= MAX_GROUPS_PER_STUDENT and is_about_a_group(kind):
        fits &= find_group(student, fields.target_key) != ABSENT
    if counts[GOALS] >= MAX_GOALS_PER_STUDENT and is_about_a_goal(kind):
        fits &= kind == Kind.GOAL_CLEARED.value and goal_named(student, fields.note) != ABSENT
    return fits
