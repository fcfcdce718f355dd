"""Making a student ready for the step: a block for a new one, and the indexes of one just loaded."""

from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import NO_TIME, RETRY, Kind
from masterystream.core.jit import kernel, routine, wide
from masterystream.core.models.state import Head
from masterystream.core.state.arena import Arena, Block, head_at, make_room, reserve, student_at
from masterystream.core.state.beliefs import keep_recent
from masterystream.core.state.history.rows import build_index, is_amendment, reserve_rows, rows_held
from masterystream.core.state.history.timeline import resolve
from masterystream.core.state.layout import (
    BELIEFS_LAYOUT,
    GRID,
    HISTORY,
    NO_LABEL,
    RECENT,
    RECENT_ANSWERS,
    STATE_VERSION,
    STORED_HEAD_BYTES,
    SUBJECTS,
    HistoryRow,
    Student,
)
from masterystream.core.state.migrations.carrying import start_clock
from masterystream.core.state.workspace import Workspace, item_row_of, locate_skills, take_row_skills


@kernel
def begin_head(head: Head) -> None:
    """Make a zeroed head that of a student who has sent nothing."""
    head.version, head.size, head.layout = STATE_VERSION, STORED_HEAD_BYTES, BELIEFS_LAYOUT
    head.erased_at = head.barred_until = head.barred_date = head.unchecked_until = head.clock = NO_TIME
    head.course = NO_LABEL


@kernel
def is_evidence(tables: CatalogTables, row: HistoryRow, item_row: int) -> bool:
    return row.kind == Kind.ANSWER.value and not row.flags & RETRY and not tables.items[item_row].void


@routine
def open_student(arena: Arena, block: Block, grid_rows: int) -> bool:
    """Build the index and the timeline. False if the arena is full."""
    if block.size == 0:
        reserve(arena, block, wide(SUBJECTS), wide(2))
        reserve(arena, block, wide(GRID), grid_rows)
        reserve_rows(arena, block, wide(1))
        if not make_room(arena, block):
            return False
        begin_head(head_at(arena.buffer, block.offset))
    student = student_at(arena.buffer, block)
    head = student.head
    head.amendments = 0
    for number in range(head.counts[HISTORY]):
        head.amendments += is_amendment(wide(student.history[number].kind))
    reserve_rows(arena, block, rows_held(head) + 1)
    reserve(arena, block, wide(RECENT), head.sequence + 1)
    reserve(arena, block, wide(SUBJECTS), head.counts[SUBJECTS] + 2)
    if not make_room(arena, block):
        return False
    student = student_at(arena.buffer, block)
    build_index(student)
    resolve(student)
    student.head.is_open = True
    return True


@kernel
def recall_recent(tables: CatalogTables, work: Workspace, student: Student) -> None:
    """Fill the ring of recent answers from the timeline, for beliefs that were loaded and are up to date."""
    sequence, position = wide(student.head.sequence), wide(student.head.timeline)
    while position > 0 and sequence > max(0, student.head.sequence - RECENT_ANSWERS):
        position -= 1
        placed = student.timeline[position]
        row = student.history[placed.row]
        item_row, carried = item_row_of(tables, row.target), row.kind == Kind.CARRIED_ANSWER.value
        if carried or is_evidence(tables, row, item_row):
            clock = start_clock(student) if placed.time == NO_TIME else placed.time
            take_row_skills(work, tables, student, row, item_row)
            locate_skills(work, student)
            keep_recent(
                work, student, sequence, row.target, row.time if carried else clock, float(placed.score)
            )
            sequence -= 1
