"""A student's history: a row for each record in order of arrival, and an index of the rows by id."""

from typing import Any

import numpy as np

from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import kernel, routine, wide
from masterystream.core.models.state import Head
from masterystream.core.state.arena import Arena, Block, reserve
from masterystream.core.state.layout import HISTORY, INDEX, NO_LABEL, TIMELINE, HistoryRow, Student
from masterystream.core.text import ABSENT

_HALF = np.uint64(32)


@kernel
def is_amendment(kind: int) -> bool:
    """Whether a row changes an answer, and has no place in time of its own."""
    return kind == Kind.CORRECTION.value or kind == Kind.VOID.value


@kernel
def has_id(kind: int) -> bool:
    return kind < Kind.READ.value or kind == Kind.ERASED_ID.value or kind == Kind.CARRIED_ID.value


@kernel
def reserve_rows(arena: Arena, block: Block, rows: int) -> None:
    """`rows` counts an amendment twice, as the index does."""
    reserve(arena, block, wide(HISTORY), rows)
    reserve(arena, block, wide(TIMELINE), rows)
    reserve(arena, block, wide(INDEX), 2 * rows + 2)  # never much more than half full


@kernel
def rows_held(head: Head) -> int:
    return wide(head.counts[HISTORY]) + wide(head.amendments)


@kernel
def _first_slot(student: Student, key: Any) -> int:
    return wide((key >> _HALF) * np.uint64(student.head.index_size) >> _HALF)


@kernel
def _next_slot(student: Student, slot: int) -> int:
    return slot + 1 if slot + 1 < student.head.index_size else 0


@kernel
def _file(student: Student, key: Any, number: int) -> None:
    slot = _first_slot(student, key)
    while student.by_id[slot] != 0:
        slot = _next_slot(student, slot)
    student.by_id[slot] = number + 1


@kernel
def _index_row(student: Student, number: int) -> None:
    """An amendment is filed under its answer's id too, so that an answer finds one that waits for it."""
    row = student.history[number]
    if has_id(wide(row.kind)):
        _file(student, row.id, number)
    if is_amendment(wide(row.kind)):
        _file(student, row.target, number)


@routine
def build_index(student: Student) -> None:
    student.head.index_size = len(student.by_id)
    for slot in range(len(student.by_id)):
        student.by_id[slot] = 0
    for number in range(wide(student.head.counts[HISTORY])):
        _index_row(student, number)


@kernel
def find_id(student: Student, key: Any) -> tuple[int, bool]:
    """The number of the row with this id, or ABSENT; and whether any amendment names that id."""
    found, amended, slot = wide(ABSENT), False, _first_slot(student, key)
    while student.by_id[slot] != 0:
        number = wide(student.by_id[slot]) - 1
        row = student.history[number]
        found = number if row.id == key else found
        amended |= row.target == key and is_amendment(wide(row.kind))
        slot = _next_slot(student, slot)
    return found, amended


@kernel
def blank_row(student: Student, kind: int) -> HistoryRow:
    """The next row of the history, to fill in before `append_row`. The caller has made room."""
    row = student.history[student.head.counts[HISTORY]]
    row.kind, row.time = kind, NO_TIME
    row.id = row.target = row.score = row.p_correct = row.flags = row.choice = 0
    row.skills = row.course = row.note = NO_LABEL
    return row


@kernel
def append_row(student: Student) -> int:
    head = student.head
    number = wide(head.counts[HISTORY])
    head.counts[HISTORY] += 1
    head.amendments += is_amendment(wide(student.history[number].kind))
    if head.index_size == len(student.by_id):
        _index_row(student, number)
    else:
        build_index(student)
    return number
