"""Compiled questions about students who are up to date. None of them changes what is known of a student."""

import numpy as np

from masterystream.core.buffers import Names, put_name
from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import Array, entry_point, kernel, wide
from masterystream.core.jit.references import by_reference
from masterystream.core.policy.eligibility import (
    begin_request,
    begin_round,
    course_named,
    course_of,
    situation_of,
)
from masterystream.core.policy.explanations import explain
from masterystream.core.policy.recommendation import recommend
from masterystream.core.policy.settings import is_blank
from masterystream.core.reporting import describe_skill
from masterystream.core.results import NO_NAME
from masterystream.core.state.arena import Arena, head_at, student_at
from masterystream.core.state.assignments import goal_named
from masterystream.core.state.history.labels import label_span
from masterystream.core.state.layout import NO_LABEL, SKILLS, TEXT, Student
from masterystream.core.state.opening import is_evidence
from masterystream.core.state.workspace import item_row_of, skill_row
from masterystream.core.step import Setup
from masterystream.core.text import ABSENT, end_of, key_of, mix

EVIDENCE = np.dtype(
    [("student", "i8"), ("row", "i8"), ("time", "i8"), ("score", "f4"), ("carried", "?")], align=True
)
"""A counted answer: its row of the history, its own time if that is believed, and its standing score."""


@kernel
def _is_up_to_date(setup: Setup, arena: Arena, slot: int) -> bool:
    block = arena.blocks[slot]
    return block.size > 0 and head_at(arena.buffer, block.offset).config == setup.config


@kernel
def _setters_bytes(student: Student) -> int:
    """A teacher's name is kept once, but written out for each skill that they set."""
    size = 0
    for skill in student.skills[: student.head.counts[SKILLS]]:
        if skill.set_by != NO_LABEL:
            start, end = label_span(student, wide(skill.set_by))
            size += end - start + 1
    return size


@entry_point
def measure(setup: Setup, arena: Arena, slots: Array, stale: Array) -> tuple[int, int, int]:
    """Mark the students who are not up to date, and count the others' skills, bytes of names and answers."""
    skills = size = answers = 0
    for number in range(len(slots)):
        stale[number] = not _is_up_to_date(setup, arena, slots[number])
        if not stale[number]:
            head = head_at(arena.buffer, arena.blocks[slots[number]].offset)
            skills, size, answers = (
                skills + head.counts[SKILLS],
                size
                + head.counts[TEXT]
                + _setters_bytes(student_at(arena.buffer, arena.blocks[slots[number]])),
                answers + head.sequence,
            )
    return skills, size, answers


@entry_point
def describe_skills(setup: Setup, arena: Arena, slots: Array, now: int, skills: Array, names: Names) -> int:
    setup, count = by_reference(setup), 0
    for number in range(len(slots)):
        student = student_at(arena.buffer, arena.blocks[slots[number]])
        when = student.head.clock if now == NO_TIME else now
        for position in range(student.head.counts[SKILLS]):
            skill, described = student.skills[position], skills[count]
            if not is_blank(skill):
                describe_skill(setup.params, setup.tables, student, skill, when, described)
                described.name = put_name(names, student.text[student.labels[skill.name].text_at :])
                described.answer, described.set_by = number, NO_NAME
                if skill.set_by != NO_LABEL:
                    described.set_by = put_name(names, student.text[student.labels[skill.set_by].text_at :])
                row = skill_row(setup.tables, skill.key)
                explain(setup.params, setup.work, student, skill, row, when, described)
                count += 1
    return count


@entry_point
def list_evidence(setup: Setup, arena: Arena, slots: Array, evidence: Array) -> int:
    """Each of these open students' counted answers, in time order."""
    count = 0
    for number in range(len(slots)):
        student = student_at(arena.buffer, arena.blocks[slots[number]])
        for placed in student.timeline[: student.head.timeline]:
            row = student.history[placed.row]
            carried = row.kind == Kind.CARRIED_ANSWER.value
            if carried or is_evidence(setup.tables, row, item_row_of(setup.tables, row.target)):
                answer = evidence[count]
                answer.student, answer.row, answer.score, answer.carried = (
                    number,
                    placed.row,
                    placed.score,
                    carried,
                )
                answer.time = row.time if carried or row.time == placed.time else NO_TIME
                count += 1
    return count


@entry_point
def list_tasks(
    setup: Setup,
    arena: Arena,
    slot: int,
    text: Array,
    asked: Array,
    policy: int,
    now: int,
    tasks: Array,
    names: Names,
) -> int:
    """Fill in `tasks`, and give how many: none until the student is open and up to date.

    `text` names the student, the course, the goal, a skill for each of `asked`, and any items to exclude.
    """
    setup = by_reference(setup)
    tables, request = setup.tables, setup.work.request[0]
    if not _is_up_to_date(setup, arena, slot) or not head_at(arena.buffer, arena.blocks[slot].offset).is_open:
        return 0
    student = student_at(arena.buffer, arena.blocks[slot])
    course_at = end_of(text, wide(0)) + 1
    life_key = mix(key_of(text, wide(0), course_at - 1), student.head.generation)
    end = end_of(text, course_at)
    course = (
        course_of(tables, student) if end == course_at else course_named(tables, key_of(text, course_at, end))
    )
    start, end = end + 1, end_of(text, end + 1)
    goal = goal_named(student, text[start:end])
    begin_request(request, goal, policy)
    for number in range(len(asked)):
        start, end = end + 1, end_of(text, end + 1)
        asked[number] = tables.skills[skill_row(tables, key_of(text, start, end))].key
    while end + 1 < len(text):
        start, end = end + 1, end_of(text, end + 1)
        request.taken[request.taken_count] = item_row_of(tables, key_of(text, start, end))
        request.taken_count += 1

    when = student.head.clock if now == NO_TIME else now
    here, count = situation_of(tables, setup.work, student, course, when), 0
    while count < len(tasks):
        if recommend(setup.params, here, life_key, when, setup.assess, asked, names, tasks[count]) != ABSENT:
            count += 1
        elif request.round_count:
            begin_round(request, goal)
        else:
            break
    return max(count, 1)  # with no item at all, the one task says why
