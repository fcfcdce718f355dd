"""Where students live in memory: one block each in a shared buffer, moved to its end when it must grow."""

from typing import NamedTuple, TypeAlias

import numpy as np

from masterystream.core.jit import Array, Record, entry_point, inlined, kernel, routine
from masterystream.core.jit.references import sections_of
from masterystream.core.models.state import Head
from masterystream.core.state.layout import (
    HEAD,
    HISTORY,
    INDEX,
    LABELS,
    NOTICES,
    RECENT,
    ROWS,
    SECTION_COUNT,
    SECTIONS,
    SKILLS,
    SNAPSHOT,
    STORED_SECTIONS,
    TEXT,
    TIMELINE,
    Student,
)
from masterystream.core.text import copy_bytes, zero_bytes

HEAD_BYTES = HEAD.itemsize
NOBODY = -1
_CACHE_LINE, _FETCHED_BYTES = 64, 512

# Any section that fills up moves the whole block, so each gets some rows to spare.
_SPARE_ROWS = np.zeros(SECTION_COUNT, np.int64)
_SPARE_ROWS[[HISTORY, LABELS, TEXT, NOTICES, SKILLS]] = 8, 4, 32, 2, 1
_SPARE_ROWS[[TIMELINE, RECENT, INDEX, SNAPSHOT]] = 8, 8, 16, 1
_GROWS = _SPARE_ROWS > 0
_ROWS_PER_STEP = 8 // np.gcd(SECTIONS["row_bytes"], 8)

BLOCK = np.dtype(
    [
        ("offset", "i8"),
        ("used", "i8"),  # the ledger's tick when the student was last touched
        ("size", "i4"),  # zero until the student has a block
        ("ends", "i4", (SECTION_COUNT,)),  # where each section ends within the block
        ("stored", "u4", (STORED_SECTIONS,)),  # the head's counts when it was last stored
        ("stored_applied", "u4"),
        ("next_changed", "i4"),
        ("changed", "?"),
    ],
    align=True,
)
Block: TypeAlias = Record

LEDGER = np.dtype(
    [
        ("top", "i8"),
        ("live", "i8"),
        ("tick", "i8"),
        ("first_changed", "i8"),
        ("wanted", "i8"),  # the size of a block that did not fit
        ("sink", "i8"),
        ("rows", "i8", (SECTION_COUNT,)),  # what `make_room` is asked for
    ]
)


class Arena(NamedTuple):
    buffer: Array
    blocks: Array  # a BLOCK for each student's slot
    ledger: Array  # one row


@inlined
def section_bytes(buffer: Array, block: Block, section: int) -> Array:
    start = block.ends[section - 1] if section > 0 else HEAD_BYTES
    return buffer[block.offset + start : block.offset + block.ends[section]]


@kernel
def head_at(buffer: Array, offset: int) -> Head:
    return buffer[offset : offset + HEAD_BYTES].view(HEAD)[0]


student_at = sections_of(Student, (HEAD, *ROWS))
"""`student_at(buffer, block)`. A row or an array taken from it lasts only until the next `make_room`."""


@kernel
def _bytes_for(section: int, rows: int) -> int:
    """A whole number of rows, and of eight-byte words."""
    step = _ROWS_PER_STEP[section]
    return (min(rows, SECTIONS[section].most_rows) + step - 1) // step * step * SECTIONS[section].row_bytes


@kernel
def reserve(arena: Arena, block: Block, section: int, rows: int) -> None:
    """Ask the next `make_room` to let a section hold this many rows."""
    held = block.ends[section] - (block.ends[section - 1] if section > 0 else HEAD_BYTES)
    if block.size == 0 or held < min(rows, SECTIONS[section].most_rows) * SECTIONS[section].row_bytes:
        arena.ledger[0].rows[section] = rows
        arena.ledger[0].wanted = HEAD_BYTES


@kernel
def make_room(arena: Arena, block: Block) -> bool:
    """Give what was reserved. False if the buffer is full: `ledger.wanted` then says by how much."""
    return arena.ledger[0].wanted == 0 or _move(arena, block)


@routine
def _move(arena: Arena, block: Block) -> bool:
    buffer, ledger = arena.buffer, arena.ledger[0]
    sizes, size, start = ledger.rows, HEAD_BYTES, HEAD_BYTES
    for section in range(SECTION_COUNT):
        rows, held = sizes[section], max(0, block.ends[section] - start)
        start = block.ends[section]
        if _GROWS[section]:
            rows += rows // 2 + min(_SPARE_ROWS[section], 3 * rows)  # little for one who may never come back
        sizes[section] = max(held, _bytes_for(section, rows))
        size += sizes[section]
    fits = ledger.top + size <= len(buffer)
    if fits:
        old, new = buffer[block.offset : block.offset + block.size], buffer[ledger.top : ledger.top + size]
        zero_bytes(new)
        copy_bytes(old[:HEAD_BYTES], new)
        old_start = new_start = HEAD_BYTES
        for section in range(SECTION_COUNT):
            copy_bytes(old[old_start : block.ends[section]], new[new_start:])
            old_start = block.ends[section]
            new_start += sizes[section]
            block.ends[section] = new_start
        ledger.live += size - block.size
        block.offset, block.size = ledger.top, size
        ledger.top += size
    for section in range(SECTION_COUNT):
        sizes[section] = 0
    ledger.wanted = 0 if fits else size
    return fits


@kernel
def fetch(arena: Arena, slots: Array) -> None:
    """Touch the start of these students' blocks, so that the processor waits for them all at once."""
    touched = 0
    for slot in slots:
        block = arena.blocks[slot]
        for at in range(0, min(block.size, _FETCHED_BYTES), _CACHE_LINE):
            touched += arena.buffer[block.offset + at]
    arena.ledger[0].sink = touched  # or the compiler would drop the reads


@kernel
def mark_changed(arena: Arena, slot: int) -> None:
    block, ledger = arena.blocks[slot], arena.ledger[0]
    if not block.changed:
        block.changed = True
        block.next_changed = ledger.first_changed
        ledger.first_changed = slot


@entry_point
def repack(arena: Arena, slots: Array, target: Array) -> None:
    """Copy blocks end to end into `target`, which may be where they are now if they go in order of offset."""
    top = 0
    for slot in slots:
        block = arena.blocks[slot]
        copy_bytes(arena.buffer[block.offset : block.offset + block.size], target[top:])
        block.offset = top
        top += block.size
    arena.ledger[0].top = arena.ledger[0].live = top
    arena.ledger[0].wanted = 0


@entry_point
def count_skills(arena: Arena, student_count: int, status: int) -> int:
    count = 0
    for slot in range(student_count):
        if arena.blocks[slot].size > 0:
            student = student_at(arena.buffer, arena.blocks[slot])
            for position in range(student.head.counts[SKILLS]):
                count += student.skills[position].status & status != 0
    return count
