"""Erasing a student: all that is left is a marker, which keeps the erased records from coming back."""

from masterystream.core.inputs.entry import ANY_TIME, NO_TIME, Kind
from masterystream.core.jit import Array, Record, routine, wide
from masterystream.core.results import Outcome
from masterystream.core.state.arena import HEAD_BYTES, Block, student_at
from masterystream.core.state.history.rows import blank_row, has_id
from masterystream.core.state.layout import AHEAD, GRID, HISTORY, HISTORY_ROW
from masterystream.core.state.opening import begin_head
from masterystream.core.text import zero_bytes

_ROW_BYTES = HISTORY_ROW.itemsize


@routine
def erase(buffer: Array, block: Block, given: Record) -> int:
    """Gives the Outcome. A `choice` above 0 is how many records the student must have for it to go ahead.

    Records dated up to the erasure are barred by their dates. Any that a fast clock dated later are barred by
    their ids and dates, so that a record with a right date always counts. So are undated records other than
    answers, as a student who has come back may send those.
    """
    student = student_at(buffer, block)
    head, count = student.head, wide(student.head.counts[HISTORY])
    if given.time != NO_TIME and given.time <= head.erased_at:
        return Outcome.DUPLICATE.value
    if given.choice and given.choice != head.records:
        return Outcome.HISTORY_CHANGED.value
    bar = max(given.time, head.barred_until)
    for number in range(count if given.time == NO_TIME else 0):
        row = student.history[number]
        bar = bar if row.flags & AHEAD or row.kind == Kind.ERASED_ID.value else max(bar, row.time)

    head.counts[HISTORY] = 0
    for number in range(count):
        row = student.history[number]
        key, time, kind = row.id, row.time, wide(row.kind)
        is_answer = kind == Kind.ANSWER.value or kind == Kind.CARRIED_ID.value
        if has_id(kind) and (time > bar or (time == NO_TIME and not is_answer)):
            row = blank_row(student, Kind.ERASED_ID.value)
            row.id, row.time = key, ANY_TIME if kind == Kind.CARRIED_ID.value else time
            head.counts[HISTORY] += 1

    kept, grid_rows, config = head.counts[HISTORY], head.counts[GRID], head.config
    generation, erased_at, barred_date = (
        head.generation + 1,
        max(given.time, head.erased_at),
        head.barred_date,
    )
    zero_bytes(buffer[block.offset : block.offset + HEAD_BYTES])
    zero_bytes(buffer[block.offset + HEAD_BYTES + kept * _ROW_BYTES : block.offset + block.size])
    begin_head(head)
    head.counts[HISTORY], head.counts[GRID], head.config = kept, grid_rows, config
    head.generation, head.erased_at, head.barred_until, head.barred_date = (
        generation,
        erased_at,
        bar,
        barred_date,
    )
    head.is_wiped = head.is_rewritten = True
    return Outcome.ERASURE.value
