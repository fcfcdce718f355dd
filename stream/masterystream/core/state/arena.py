"""Where students live in memory: one block each in a shared buffer, moved to its end when it must grow."""

from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array, Record, entry_point, inlined, kernel
from masterystream.core.state.layout import (
    COURSE,
    COURSES,
    GRID,
    HEAD,
    IDS,
    NOTICE,
    NOTICES,
    RECENT,
    RECENT_ANSWER,
    SECTION_COUNT,
    SECTIONS,
    SKILL,
    SKILLS,
    TEXT,
    Student,
)
from masterystream.core.text import copy_bytes, zero_bytes

HEAD_BYTES = HEAD.itemsize
NOBODY = -1
_CACHE_LINE, _FETCHED_BYTES = 64, 1024
_SPARE_ROWS = np.array([1, 16, 8, 32, 2, 0, 0])  # by section: each that fills up moves the whole block

PLACE = np.dtype(
    [
        ("offset", "i8"),
        ("used", "i8"),  # the ledger's tick when the student was last touched
        ("size", "i4"),  # zero until the student has a block
        ("ends", "i4", (SECTION_COUNT,)),  # where each section ends within the block
        ("stored", "u4", (SECTION_COUNT,)),  # the head's counts when it was last stored
        ("stored_sequence", "u4"),
        ("next_changed", "i4"),
        ("changed", "?"),
        ("wiped", "?"),  # erased since it was last stored
    ],
    align=True,
)

LEDGER = np.dtype(
    [("top", "i8"), ("live", "i8"), ("tick", "i8"), ("first_changed", "i8"), ("wanted", "i8"), ("sink", "i8")]
)


class Memory(NamedTuple):
    blocks: Array
    places: Array
    ledger: Array  # one row


@inlined
def section_bytes(blocks: Array, place: Record, section: int) -> Array:
    start = place.ends[section - 1] if section > 0 else HEAD_BYTES
    return blocks[place.offset + start : place.offset + place.ends[section]]


@kernel
def head_at(blocks: Array, offset: int) -> Record:
    return blocks[offset : offset + HEAD_BYTES].view(HEAD)[0]


@inlined
def student_at(blocks: Array, place: Record) -> Student:
    skills, ids, recent, text, notices, courses, grid = _sections_at(blocks, place)
    return Student(head_at(blocks, place.offset), skills, ids, recent, text, notices, courses, grid)


@kernel
def _sections_at(blocks: Array, place: Record) -> tuple[Array, ...]:
    at, ends = place.offset, place.ends
    return (
        blocks[at + HEAD_BYTES : at + ends[SKILLS]].view(SKILL),
        blocks[at + ends[SKILLS] : at + ends[IDS]].view(np.uint64),
        blocks[at + ends[IDS] : at + ends[RECENT]].view(RECENT_ANSWER),
        blocks[at + ends[RECENT] : at + ends[TEXT]],
        blocks[at + ends[TEXT] : at + ends[NOTICES]].view(NOTICE),
        blocks[at + ends[NOTICES] : at + ends[COURSES]].view(COURSE),
        blocks[at + ends[COURSES] : at + ends[GRID]].view(np.float32),
    )


@kernel
def _bytes_for(section: int, rows: int) -> int:
    shape = SECTIONS[section]
    return (min(rows, shape.ring) * shape.row_bytes + 7) // 8 * 8


@kernel
def make_room(memory: Memory, place: Record, rows: Array) -> bool:
    """Let each section hold `rows`. False if the buffer is full: `ledger.wanted` then says by how much."""
    start, fits = HEAD_BYTES, place.size > 0
    for section in range(SECTION_COUNT):
        fits &= place.ends[section] - start >= _bytes_for(section, rows[section])
        start = place.ends[section]
    return fits or _move(memory, place, rows)


@kernel
def _roomy_bytes(section: int, rows: int) -> int:
    spare = rows // 2 + min(_SPARE_ROWS[section], 3 * rows + 1)  # little for one who may never come back
    return _bytes_for(section, rows if section == GRID else rows + spare)


@kernel
def _move(memory: Memory, place: Record, rows: Array) -> bool:
    blocks, ledger = memory.blocks, memory.ledger[0]
    size = HEAD_BYTES
    for section in range(SECTION_COUNT):
        size += _roomy_bytes(section, rows[section])
    if ledger.top + size > len(blocks):
        ledger.wanted = size
        return False
    old, new = blocks[place.offset : place.offset + place.size], blocks[ledger.top : ledger.top + size]
    zero_bytes(new)
    copy_bytes(old[:HEAD_BYTES], new)
    old_start = new_start = HEAD_BYTES
    for section in range(SECTION_COUNT):
        room = _roomy_bytes(section, rows[section])
        copy_bytes(old[old_start : min(place.ends[section], old_start + room)], new[new_start:])
        old_start = place.ends[section]
        new_start += room
        place.ends[section] = new_start
    ledger.live += size - place.size
    place.offset, place.size = ledger.top, size
    ledger.top += size
    return True


@kernel
def fetch(memory: Memory, slots: Array) -> None:
    """Touch the start of these students' blocks, so that the processor waits for them all at once."""
    touched = 0
    for slot in slots:
        place = memory.places[slot]
        for at in range(0, min(place.size, _FETCHED_BYTES), _CACHE_LINE):
            touched += memory.blocks[place.offset + at]
    memory.ledger[0].sink = touched  # or the compiler would drop the reads


@kernel
def mark_changed(memory: Memory, slot: int) -> None:
    place, ledger = memory.places[slot], memory.ledger[0]
    if not place.changed:
        place.changed = True
        place.next_changed = ledger.first_changed
        ledger.first_changed = slot


@entry_point
def repack(memory: Memory, slots: Array, target: Array) -> None:
    """Copy blocks end to end into `target`, which may be where they are now if they go in order of offset."""
    top = 0
    for slot in slots:
        place = memory.places[slot]
        copy_bytes(memory.blocks[place.offset : place.offset + place.size], target[top:])
        place.offset = top
        top += place.size
    memory.ledger[0].top = memory.ledger[0].live = top


@entry_point
def count_skills(memory: Memory, student_count: int, status: int) -> int:
    count = 0
    for slot in range(student_count):
        if memory.places[slot].size > 0:
            student = student_at(memory.blocks, memory.places[slot])
            for position in range(student.head.counts[SKILLS]):
                count += student.skills[position].status & status != 0
    return count
