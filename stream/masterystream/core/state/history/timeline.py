"""The timeline: a student's history in time order, with corrections applied and voided answers left out.

Ties keep their order of arrival. An undated row takes the latest time that had arrived before it. So does a
row with a wild date, which is one that lay in the future when it was sent, if either

- a later row shows a right clock, by being dated when it was sent; or
- it lay over a year ahead, and is also over a year after the student's other rows.
"""

from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.inputs.kinds import HAS_PLACE
from masterystream.core.jit import Array, Record, kernel, routine, wide
from masterystream.core.models.state import Head
from masterystream.core.state.history.rows import find_id, is_amendment
from masterystream.core.state.layout import AHEAD, FAR_AHEAD, HISTORY, PROMPT, HistoryRow, Student
from masterystream.core.text import ABSENT

HOUR = 3_600 * 1_000_000
DAY = 24 * HOUR
YEAR = 366 * DAY
NEVER = 2**63 - 1
NOWHERE = -1
_LEFT_OUT = 2**32 - 1


@kernel
def dating_flags(head: Head, time: int, published: int) -> int:
    """What the time at which a record was sent says about its own date."""
    if time == NO_TIME or published == NO_TIME:
        return 0
    if time > published + DAY:
        return AHEAD | FAR_AHEAD if time > published + YEAR else AHEAD
    return PROMPT if head.ahead > 0 and abs(time - published) < HOUR else 0


@kernel
def _is_dated(row: HistoryRow) -> bool:
    """Carried rows come first whatever their dates, since what was carried cannot be recomputed."""
    return row.time != NO_TIME and row.kind < Kind.READ.value


@kernel
def place(student: Student, number: int, amended: bool) -> int:
    """Put a new history row on the timeline. Gives the first position that changed, or NOWHERE."""
    head, row = student.head, student.history[number]
    if is_amendment(wide(row.kind)):
        return NOWHERE if find_id(student, row.target)[0] == ABSENT else resolve(student)
    if not HAS_PLACE[row.kind]:
        return NOWHERE
    if amended:
        return resolve(student)
    time = row.time
    if time == NO_TIME:
        time = head.latest
    elif row.flags & FAR_AHEAD and head.latest != NO_TIME and time > head.latest + YEAR:
        time, head.wild_from = head.latest, min(head.wild_from, time)
    elif time + YEAR >= head.wild_from or (time < head.latest and (head.ahead > 0 or row.flags & AHEAD)):
        return resolve(student)  # it may change which dates are believed
    else:
        head.latest = max(head.latest, time)
        head.ahead += row.flags & AHEAD != 0

    position = wide(head.timeline)
    while position > 0 and student.timeline[position - 1].time > time:
        student.timeline[position] = student.timeline[position - 1]
        position -= 1
    placed = student.timeline[position]
    placed.time, placed.row, placed.score = time, number, row.score
    head.timeline += 1
    return position


@routine
def resolve(student: Student) -> int:
    """Build the timeline anew. Gives 0, as the first position that may have changed."""
    head, count = student.head, wide(student.head.counts[HISTORY])
    history, timeline = student.history[:count], student.timeline[:count]
    _amend(student, history, timeline)
    _date(history, timeline)
    believed_until = _end_of_chain(history, timeline)

    head.latest, head.wild_from, head.ahead, head.timeline = NO_TIME, NEVER, 0, 0
    in_order = True
    for number in range(count):
        time, score = timeline[number].time, timeline[number].score
        if timeline[number].row == _LEFT_OUT:
            continue
        if time > believed_until:
            time, head.wild_from = NO_TIME, min(head.wild_from, time)
        head.ahead += time != NO_TIME and history[number].flags & AHEAD != 0
        in_order &= time == NO_TIME or time >= head.latest
        head.latest = max(head.latest, time)
        placed = timeline[head.timeline]
        placed.time, placed.row, placed.score = head.latest if time == NO_TIME else time, number, score
        head.timeline += 1
    if not in_order:
        _sort(timeline[: head.timeline])
    return 0


@kernel
def _amend(student: Student, history: Array, timeline: Array) -> None:
    """Give each row its standing score, or leave it out. Meanwhile `time` is that of its last correction."""
    for number in range(len(history)):
        placed = timeline[number]
        placed.time, placed.score = NO_TIME, history[number].score
        placed.row = number if HAS_PLACE[history[number].kind] else _LEFT_OUT
    for number in range(len(history) if student.head.amendments else 0):
        amendment = history[number]
        answer = find_id(student, amendment.target)[0] if is_amendment(wide(amendment.kind)) else ABSENT
        if answer == ABSENT or history[answer].kind != Kind.ANSWER.value:
            continue
        placed = timeline[answer]
        if amendment.kind == Kind.VOID.value:
            placed.row = _LEFT_OUT
        elif amendment.time == NO_TIME or amendment.flags & AHEAD:
            placed.score = amendment.score
        elif amendment.time >= placed.time:
            placed.time, placed.score = amendment.time, amendment.score


@kernel
def _date(history: Array, timeline: Array) -> None:
    """Give each row its own date, unless a later row's right clock shows that it lay in the future."""
    right_clock = NEVER
    for number in range(len(history) - 1, -1, -1):
        row = history[number]
        refuted = row.flags & AHEAD != 0 and row.time > right_clock
        timeline[number].time = row.time if _is_dated(row) and not refuted else NO_TIME
        if row.flags & PROMPT and timeline[number].row != _LEFT_OUT:
            right_clock = min(right_clock, row.time)


@kernel
def _end_of_chain(history: Array, timeline: Array) -> int:
    """The last time reached in steps of a year or less from the sound dates, or else from the earliest."""
    end, earliest = NO_TIME, NEVER
    for number in range(len(history)):
        if timeline[number].row != _LEFT_OUT and timeline[number].time != NO_TIME:
            if history[number].flags & FAR_AHEAD:
                earliest = min(earliest, timeline[number].time)
            else:
                end = max(end, timeline[number].time)
    if earliest == NEVER:
        return end
    reached, end = NO_TIME, earliest if end == NO_TIME else end
    while reached != end:
        reached = end
        for number in range(len(history)):
            if timeline[number].row != _LEFT_OUT and end < timeline[number].time <= end + YEAR:
                end = timeline[number].time
    return end


@kernel
def _is_before(first: Record, second: Record) -> bool:
    return first.time < second.time or (first.time == second.time and first.row < second.row)


@kernel
def _swap(first: Record, second: Record) -> None:
    first.time, second.time = second.time, first.time
    first.row, second.row = second.row, first.row
    first.score, second.score = second.score, first.score


@kernel
def _sort(rows: Array) -> None:
    """Heapsort, since kernels cannot allocate and numba's own sorts do."""
    unheaped, end = len(rows) // 2, len(rows)
    while end > 1:
        if unheaped > 0:
            unheaped -= 1
        else:
            end -= 1
            _swap(rows[0], rows[end])
        parent = unheaped
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            child += child + 1 < end and _is_before(rows[child], rows[child + 1])
            if not _is_before(rows[parent], rows[child]):
                break
            _swap(rows[parent], rows[child])
            parent = child
