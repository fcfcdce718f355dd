"""Writing an admitted record into the student's history."""

from masterystream.core.batch import Fields
from masterystream.core.inputs.entry import BACKFILL, EXPECTS_ANSWER, RETRY, Kind
from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.state.arena import Arena, Block, make_room, reserve, student_at
from masterystream.core.state.assignments import assign, is_about_a_goal, is_about_a_group
from masterystream.core.state.history.labels import label_for
from masterystream.core.state.history.rewinding import rewind
from masterystream.core.state.history.rows import append_row, blank_row, find_id, reserve_rows, rows_held
from masterystream.core.state.history.timeline import NOWHERE, dating_flags, place
from masterystream.core.state.layout import FROM_CATALOG, GOALS, GROUPS, LABELS, NO_LABEL, TEXT, Student
from masterystream.core.state.workspace import Workspace
from masterystream.core.text import ABSENT

_KEPT_FLAGS = RETRY | BACKFILL | EXPECTS_ANSWER


@kernel
def _label(student: Student, text: Array) -> int:
    return label_for(student, text) if len(text) else NO_LABEL


@kernel
def record(work: Workspace, arena: Arena, block: Block, fields: Fields, given: Record) -> int:
    """Add a record whose skills are in hand, and rewind the beliefs to its place.

    Gives its row's number, or ABSENT if the arena is full.
    """
    head, scratch = student_at(arena.buffer, block).head, work.scratch[0]
    from_catalog = given.kind == Kind.ANSWER.value and not len(fields.skills)
    skills = scratch.names[: max(0, scratch.name_bytes - 1)] if from_catalog else fields.skills
    reserve_rows(arena, block, rows_held(head) + 2)
    reserve(arena, block, wide(LABELS), head.counts[LABELS] + 3)
    text = len(skills) + len(fields.course) + len(fields.note) + len(fields.target) + 3
    reserve(arena, block, wide(TEXT), head.counts[TEXT] + text)
    assigns = is_about_a_group(wide(given.kind)) or is_about_a_goal(wide(given.kind))
    if assigns:
        section = wide(GROUPS if is_about_a_group(wide(given.kind)) else GOALS)
        reserve(arena, block, section, head.counts[section] + 1)
    if not make_room(arena, block):
        return ABSENT

    student = student_at(arena.buffer, block)
    row, amended = blank_row(student, wide(given.kind)), find_id(student, fields.id_key)[1]
    row.id, row.target, row.time, row.score = fields.id_key, fields.target_key, given.time, given.score
    row.flags = given.flags & _KEPT_FLAGS | dating_flags(student.head, given.time, given.published)
    row.flags |= FROM_CATALOG if from_catalog else 0
    row.skills, row.course = _label(student, skills), _label(student, fields.course)
    row.note, row.choice = _label(student, fields.note), given.choice
    student.head.records += 1
    number = append_row(student)
    if assigns:
        assign(student, row, fields.target)
    position = place(student, number, amended)
    if position != NOWHERE and position < student.head.applied:
        rewind(arena.buffer, block, position)
    return number
