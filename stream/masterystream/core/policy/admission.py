"""Whether an answer counts: the memory of ids, erasure, backfill, and the student's clock."""

from typing import Any

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY
from masterystream.core.jit import Array, Record, kernel, wide
from masterystream.core.results import Outcome
from masterystream.core.state.layout import ID_BLOCK, ID_BLOCKS, IDS, IDS_REMEMBERED, Student

_ID_RING = ID_BLOCK * ID_BLOCKS
_WILD_JUMP = 366 * 86_400 * 1_000_000


@kernel
def remembers(ids: Array, count: int, key: Any) -> bool:
    found = False
    for at in range(min(count, len(ids))):  # no early exit, so that it vectorises
        found |= ids[at] == key
    return found


@kernel
def remember(student: Student, key: Any, time: int) -> None:
    head = student.head
    count = wide(head.counts[IDS])
    block = count // ID_BLOCK % ID_BLOCKS
    if count % ID_BLOCK == 0 or head.earliest[block] == NO_TIME:
        head.earliest[block] = time
    elif time != NO_TIME:
        head.earliest[block] = min(head.earliest[block], time)
    student.ids[count % _ID_RING] = key
    head.counts[IDS] += 1


@kernel
def _horizon(head: Record) -> int:
    """The earliest date in a full memory of ids. NO_TIME while it is not full, or a block is undated.

    Taking the earliest of thousands means that no single wild date can shut later answers out.
    """
    count = wide(head.counts[IDS])
    if count < IDS_REMEMBERED:
        return NO_TIME
    newest = count // ID_BLOCK
    horizon = head.earliest[(newest - 1) % ID_BLOCKS]
    for block in range(newest - ID_BLOCKS + 1, newest):
        horizon = min(horizon, head.earliest[block % ID_BLOCKS])
    if count % ID_BLOCK > 0 and head.earliest[newest % ID_BLOCKS] != NO_TIME:
        horizon = min(horizon, head.earliest[newest % ID_BLOCKS])
    return horizon


@kernel
def bar_for(head: Record, erased_at: int) -> int:
    """The last date refused after an erasure. A fast clock may have dated answers after the erasure."""
    latest = head.latest if _is_near(head.latest, head.clock) else head.clock
    return max(erased_at, latest, head.barred_until)


@kernel
def _is_barred(head: Record, time: int) -> bool:
    if head.generation == 0:
        return False
    return time <= head.barred_until or time == head.barred_wild  # NO_TIME is the least


@kernel
def admit(student: Student, key: Any, time: int, flags: int) -> int:
    """The Outcome that an answer is due."""
    head = student.head
    if _is_barred(head, time):
        return Outcome.STUDENT_ERASED.value
    if remembers(student.ids, min(wide(head.counts[IDS]), _ID_RING), key):
        return Outcome.DUPLICATE.value
    if time != NO_TIME and time < _horizon(head):
        return Outcome.TOO_LATE.value
    if flags & BACKFILL and head.live and (head.live_time == NO_TIME or time < head.live_time):
        return Outcome.STALE_BACKFILL.value
    return Outcome.RETRY.value if flags & RETRY else Outcome.COUNTED.value


@kernel
def _is_near(time: int, other: int) -> bool:
    return other != NO_TIME and abs(time - other) <= _WILD_JUMP


@kernel
def believable_time(head: Record, time: int) -> int:
    """The student's clock after an answer. A step back, or of over a year, waits to be confirmed."""
    if time == NO_TIME:
        return head.clock
    usual = head.clock == NO_TIME or 0 <= time - head.clock <= _WILD_JUMP
    confirmed = head.last_time != head.clock and _is_near(time, head.last_time)
    return time if usual or confirmed else head.clock
