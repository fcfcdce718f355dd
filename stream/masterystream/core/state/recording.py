"""Writing an answer into a student's state, apart from what the models keep."""

from typing import Any

import numpy as np

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.models.interface import begin_student
from masterystream.core.policy.admission import bar_for
from masterystream.core.state.arena import student_at
from masterystream.core.state.layout import (
    BECAME_STUCK,
    COURSES,
    GRID,
    LABEL_BYTES,
    NO_SKILL,
    NOTICES,
    RECENT,
    RECENT_ANSWERS,
    SKILLS,
    STATE_VERSION,
    TEXT,
    Student,
)
from masterystream.core.state.workspace import Workspace
from masterystream.core.text import ABSENT, copy_name, zero_bytes


@kernel
def begin_life(params: Any, blocks: Array, place: Record, model_kind: int, grid_rows: int) -> None:
    """Make a block that of a student who has answered nothing."""
    zero_bytes(blocks[place.offset : place.offset + place.size])
    student = student_at(blocks, place)
    head = student.head
    head.version, head.model_kind, head.counts[GRID] = STATE_VERSION, model_kind, grid_rows
    head.clock = head.last_time = head.latest = head.wildest = NO_TIME
    head.live_time = head.erased_at = head.barred_until = head.barred_wild = NO_TIME
    begin_student(params, student)


@kernel
def erase(params: Any, blocks: Array, place: Record, time: int) -> bool:
    """Leave only a marker. False if this erasure was carried out before."""
    head = student_at(blocks, place).head
    if time != NO_TIME and time <= head.erased_at:
        return False
    generation, erased_at = head.generation + 1, max(time, head.erased_at)
    barred_until, wildest = bar_for(head, time), max(head.wildest, head.barred_wild)
    begin_life(params, blocks, place, wide(head.model_kind), wide(head.counts[GRID]))
    head.generation, head.erased_at, head.barred_until = generation, erased_at, barred_until
    head.barred_wild = wildest
    place.wiped = True
    return True


@kernel
def _keep_name(student: Student, source: Array) -> int:
    start = wide(student.head.counts[TEXT])
    student.head.counts[TEXT] = copy_name(source, student.text, start)
    return start


@kernel
def find_course(student: Student, key: Any) -> int:
    for position in range(wide(student.head.counts[COURSES])):
        if student.courses[position].key == key:
            return position
    return ABSENT


@kernel
def enrol(student: Student, key: Any, name: Array) -> None:
    position = find_course(student, key)
    if position == ABSENT:
        position = student.head.counts[COURSES]
        student.head.counts[COURSES] += 1
        student.courses[position].key, student.courses[position].name_at = key, _keep_name(student, name)
    student.head.course = position


@kernel
def keep_skills(student: Student, work: Workspace) -> None:
    """Write the working copies of the skills in hand back."""
    scratch, head = work.scratch[0], student.head
    for place in range(scratch.skill_count):
        reference = work.references[place]
        if reference.position == ABSENT:
            reference.position = head.counts[SKILLS]
            head.counts[SKILLS] += 1
            work.skills[place].name_at = _keep_name(student, scratch.names[reference.name_at :])
        student.skills[reference.position] = work.skills[place]


@kernel
def keep_recent(student: Student, work: Workspace, item_key: Any, item: Array, result: Record) -> None:
    head = student.head
    recent = student.recent[head.counts[RECENT] % RECENT_ANSWERS]
    head.counts[RECENT] += 1
    recent.item, recent.time, recent.score = item_key, head.clock, result.score
    recent.p_correct = np.uint16(np.rint(result.p_correct * 65_535))
    recent.skill = work.references[0].position if work.scratch[0].skill_count else NO_SKILL
    cut = max(0, len(item) - LABEL_BYTES)
    for at in range(LABEL_BYTES):
        recent.label[at] = item[cut + at] if at < len(item) else 0


@kernel
def keep_notices(student: Student, answer_key: Any, position: int, described: Record) -> None:
    for kind in range(BECAME_STUCK + 1):
        if described.news & 1 << kind:
            # Until the ring is full its room exceeds its count, so this is the ring's own modulus.
            notice = student.notices[student.head.counts[NOTICES] % len(student.notices)]
            student.head.counts[NOTICES] += 1
            notice.answer, notice.sequence, notice.skill = answer_key, student.head.sequence, position
            notice.kind, notice.attempts = kind, described.attempts
            notice.p_skill, notice.low, notice.high = described.p_skill, described.low, described.high
