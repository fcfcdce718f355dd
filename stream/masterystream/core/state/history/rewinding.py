"""Taking a student's beliefs back to an earlier place on the timeline, for the step to run on from."""

import numpy as np

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array, kernel, routine, wide
from masterystream.core.models.state import Head
from masterystream.core.state.arena import (
    HEAD_BYTES,
    Arena,
    Block,
    head_at,
    make_room,
    reserve,
    section_bytes,
)
from masterystream.core.state.layout import (
    GRID,
    LASTING_HEAD_BYTES,
    NO_LABEL,
    RECENT,
    SECTIONS,
    SKILLS,
    SNAPSHOT,
    STORED_HEAD_BYTES,
    SUBJECTS,
)
from masterystream.core.text import copy_bytes, zero_bytes

_IN_A_SNAPSHOT = np.array([SKILLS, SUBJECTS, GRID, RECENT])


@routine
def rewind(buffer: Array, block: Block, position: int) -> None:
    """Go back to the snapshot if it is from before `position`, and else to the start."""
    head = head_at(buffer, block.offset)
    beliefs = buffer[block.offset + LASTING_HEAD_BYTES : block.offset + STORED_HEAD_BYTES]
    head.is_rewound = head.is_rewritten = True
    if 0 < head.snapshot_at <= position:
        snapshot = section_bytes(buffer, block, wide(SNAPSHOT))
        copy_bytes(snapshot[LASTING_HEAD_BYTES:STORED_HEAD_BYTES], beliefs)
        for section in (SKILLS, SUBJECTS):
            head.counts[section] = head_at(snapshot, wide(0)).counts[section]
        at = HEAD_BYTES
        for section in _IN_A_SNAPSHOT:
            size = _bytes_in_use(head, section)
            copy_bytes(snapshot[at : at + size], section_bytes(buffer, block, section))
            at += size
    else:
        zero_bytes(beliefs)
        zero_bytes(section_bytes(buffer, block, wide(GRID)))
        head.clock, head.course = NO_TIME, NO_LABEL
        head.counts[SKILLS] = head.counts[SUBJECTS] = head.snapshot_at = 0


@kernel
def _bytes_in_use(head: Head, section: int) -> int:
    rows = head.sequence if section == RECENT else head.counts[section]
    return min(rows, SECTIONS[section].most_rows) * SECTIONS[section].row_bytes


@routine
def take_snapshot(arena: Arena, block: Block) -> bool:
    """Keep the beliefs as they stand after a late record, or a backfill would take quadratic time."""
    size = HEAD_BYTES
    for section in _IN_A_SNAPSHOT:
        size += _bytes_in_use(head_at(arena.buffer, block.offset), section)
    reserve(arena, block, wide(SNAPSHOT), size)
    if not make_room(arena, block):
        return False
    head, snapshot = head_at(arena.buffer, block.offset), section_bytes(arena.buffer, block, wide(SNAPSHOT))
    copy_bytes(arena.buffer[block.offset : block.offset + HEAD_BYTES], snapshot)
    at = HEAD_BYTES
    for section in _IN_A_SNAPSHOT:
        size = _bytes_in_use(head, section)
        copy_bytes(section_bytes(arena.buffer, block, section)[:size], snapshot[at:])
        at += size
    head.snapshot_at = head.applied
    return True
