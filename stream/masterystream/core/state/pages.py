"""Students as stored records: a head, and the full pages of each section.

A record's key is a tag, a three-byte page number and the student's id. A section's unfinished page
travels inside the head, so an answer usually writes the head alone, or the head and one page of skills.
"""

import struct
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array, Record, entry_point, kernel, wide
from masterystream.core.state.arena import (
    HEAD_BYTES,
    NOBODY,
    Memory,
    head_at,
    make_room,
    section_bytes,
    student_at,
)
from masterystream.core.state.layout import COURSES, HEAD, SECTION_COUNT, SECTIONS, SKILLS, STATE_VERSION
from masterystream.core.state.students import Students
from masterystream.core.text import copy_bytes, end_of

HEAD_TAG = ord("H")
ENROLMENT_TAG = ord("E")
"""An enrolment record's value is a course id. It is for indexes, and loading does not need it."""

_LABEL_BYTES = 4
_HEAD_LABEL = bytes([HEAD_TAG, 0, 0, 0])
_CHANGE = np.dtype([("slot", "i8"), ("end", "i8"), ("label", "u4"), ("deleted", "?")], align=True)
_SHAPES = SECTIONS.tolist()
_read_counts = struct.Struct(f"<{HEAD.fields['counts'][1]}x{SECTION_COUNT}I").unpack_from  # type: ignore[index]


def head_key(student_id: str) -> bytes:
    return _HEAD_LABEL + student_id.encode()


def student_of(key: bytes) -> str:
    return key[_LABEL_BYTES:].decode()


def page_keys(key: bytes, head: bytes) -> list[bytes]:
    """The keys of the pages that belong with a stored head."""
    if head[:1] != bytes([STATE_VERSION]) or len(head) < HEAD_BYTES:
        raise MasteryError(
            f"The state of student {student_of(key)!r} is damaged or from a newer release: this one reads "
            f"format {STATE_VERSION}, and it begins {head[:1].hex() or 'empty'}. Upgrade masterystream."
        )
    student = key[_LABEL_BYTES:]
    return [
        (tag | page << 8).to_bytes(_LABEL_BYTES, "little") + student
        for (tag, _, page_rows, ring), count in zip(_SHAPES, _read_counts(head), strict=True)
        if count >= page_rows
        for page in range(min(count, ring) // page_rows)
    ]


def blanks(sections: Iterable[int]) -> dict[int, bytes]:
    """A page of zeros for each of these sections, by the first byte of its pages' keys."""
    return {tag: bytes(row_bytes * rows) for tag, row_bytes, rows, _ in map(_SHAPES.__getitem__, sections)}


def model_kind_of(head: bytes) -> int:
    return head[1]


def load(students: Students, records: Mapping[bytes, bytes]) -> None:
    """Take in every student whose head is among `records`, with the pages that it names."""
    student_ids, states = [], []
    for key, head in records.items():
        if key[0] != HEAD_TAG:
            continue
        student_ids.append(student_of(key))
        states.append(b"".join([head, *[records.get(page) or b"" for page in page_keys(key, head)]]))
        if model_kind_of(head) != students.model_kind:
            raise MasteryError(
                f"The state of student {student_ids[-1]!r} was made by another kind of model. "
                "Use that kind, or replay the answers into new state."
            )
    stored = np.frombuffer(b"".join(states), np.uint8)
    bounds = np.cumsum([0, *map(len, states)])
    if (damaged := _first_damaged(stored, bounds)) != NOBODY:
        raise MasteryError(
            f"The state of student {student_ids[damaged]!r} is damaged: a page is missing or cut short. "
            "Restore it, or replay the answers into new state."
        )
    slots, rows = students.slots(student_ids), np.empty(SECTION_COUNT, np.int64)
    done = 0
    while (done := _install(students.memory, slots, stored, bounds, rows, done)) < len(slots):
        students.enlarge()


def changes(students: Students) -> tuple[list[bytes], list[bytes | None]]:
    """The keys and values of the records changed since the last call. None deletes a record."""
    count, size = _collect(students.memory, np.empty(0, _CHANGE), np.empty(0, np.uint8), False)
    listed, buffer = np.empty(count, _CHANGE), np.empty(size, np.uint8)
    _collect(students.memory, listed, buffer, True)
    ids, data = students.ids_by_slot(), buffer.tobytes()
    labels = listed["label"].astype("<u4").view(f"V{_LABEL_BYTES}").tolist()
    keys = [label + ids[slot].encode() for label, slot in zip(labels, listed["slot"].tolist(), strict=True)]
    values: list[bytes | None] = [data[start:end] for start, end in pairwise([0, *listed["end"].tolist()])]
    for deleted in np.flatnonzero(listed["deleted"]).tolist():
        values[deleted] = None
    return keys, values


def everything(students: Students) -> dict[bytes, bytes]:
    """Every record of every student held. They then count as stored."""
    places = students.memory.places[: len(students)]
    places["stored"] = places["stored_sequence"] = 0
    places["changed"] = True
    places["next_changed"] = np.arange(len(places)) - 1
    students.memory.ledger["first_changed"] = len(places) - 1
    return {key: value for key, value in zip(*changes(students), strict=True) if value is not None}


@kernel
def _full_pages(section: int, count: int) -> int:
    return min(count, SECTIONS[section].ring) // SECTIONS[section].page_rows


@kernel
def _page_bytes(section: int) -> int:
    return SECTIONS[section].page_rows * SECTIONS[section].row_bytes


@kernel
def _unfinished_page(section: int, count: int) -> tuple[int, int]:
    """Where the rows that fill no page yet start and end among the section's bytes."""
    shape = SECTIONS[section]
    end = count % shape.ring
    return (end - end % shape.page_rows) * shape.row_bytes, end * shape.row_bytes


@entry_point
def _first_damaged(stored: Array, bounds: Array) -> int:
    for student in range(len(bounds) - 1):
        counts, size = head_at(stored, bounds[student]).counts, HEAD_BYTES
        for section in range(SECTION_COUNT):
            start, end = _unfinished_page(section, counts[section])
            size += end - start + _full_pages(section, counts[section]) * _page_bytes(section)
        if size != bounds[student + 1] - bounds[student]:
            return student
    return NOBODY


@entry_point
def _install(memory: Memory, slots: Array, stored: Array, bounds: Array, rows: Array, first: int) -> int:
    """Copy stored students into memory, and give the number done when it is full."""
    for student in range(first, len(slots)):
        place, head = memory.places[slots[student]], head_at(stored, bounds[student])
        for section in range(SECTION_COUNT):
            rows[section] = place.stored[section] = head.counts[section]
        place.stored_sequence, place.used = head.sequence, memory.ledger[0].tick
        if not make_room(memory, place, rows):
            return student
        state = stored[bounds[student] : bounds[student + 1]]
        copy_bytes(state[:HEAD_BYTES], memory.blocks[place.offset :])
        pages_end = len(state)
        for section in range(SECTION_COUNT - 1, -1, -1):
            pages_start = pages_end - _full_pages(section, rows[section]) * _page_bytes(section)
            copy_bytes(state[pages_start:pages_end], section_bytes(memory.blocks, place, section))
            pages_end = pages_start
        # In a ring that has wrapped, the newest rows cover part of the oldest page, so they go last.
        at = HEAD_BYTES
        for section in range(SECTION_COUNT):
            start, end = _unfinished_page(section, rows[section])
            copy_bytes(state[at : at + end - start], section_bytes(memory.blocks, place, section)[start:])
            at += end - start
    return len(slots)


@kernel
def _append(buffer: Array, size: int, value: Array) -> int:
    if len(buffer):
        copy_bytes(value, buffer[size:])
    return size + len(value)


@kernel
def _list(listed: Array, count: int, slot: int, label: int, end: int, deleted: bool) -> int:
    if len(listed):
        change = listed[count]
        change.slot, change.label, change.end, change.deleted = slot, label, end, deleted
    return count + 1


@kernel
def _skills_changed(skills: Array, place: Record) -> bool:
    newest = 0
    for position in range(len(skills)):
        newest = max(newest, skills[position].sequence)
    return newest > place.stored_sequence


@kernel
def _collect_student(
    blocks: Array, place: Record, slot: int, listed: Array, buffer: Array, count: int, size: int
) -> tuple[int, int]:
    student = student_at(blocks, place)
    counts = student.head.counts
    size = _append(buffer, size, blocks[place.offset : place.offset + HEAD_BYTES])
    for section in range(SECTION_COUNT):
        start, end = _unfinished_page(section, counts[section])
        size = _append(buffer, size, section_bytes(blocks, place, section)[start:end])
    count = _list(listed, count, slot, HEAD_TAG, size, False)

    for section in range(SECTION_COUNT):
        shape, page_bytes = SECTIONS[section], _page_bytes(section)
        full = counts[section] // shape.page_rows
        known = 0 if place.wiped else place.stored[section] // shape.page_rows
        pages = shape.ring // shape.page_rows
        for number in range(0 if section == SKILLS else max(known, full - pages), full):
            first_row = number * shape.page_rows
            if number >= known or _skills_changed(student.skills[first_row:][: shape.page_rows], place):
                page = number % pages
                value = section_bytes(blocks, place, section)[page * page_bytes :][:page_bytes]
                size = _append(buffer, size, value)
                count = _list(listed, count, slot, shape.tag | page << 8, size, False)
        for page in range(_full_pages(section, counts[section]), _full_pages(section, place.stored[section])):
            count = _list(listed, count, slot, shape.tag | page << 8, size, True)

    for course in range(0 if place.wiped else place.stored[COURSES], counts[COURSES]):
        start = wide(student.courses[course].name_at)
        size = _append(buffer, size, student.text[start : end_of(student.text, start)])
        count = _list(listed, count, slot, ENROLMENT_TAG | course << 8, size, False)
    for course in range(counts[COURSES], place.stored[COURSES]):
        count = _list(listed, count, slot, ENROLMENT_TAG | course << 8, size, True)
    return count, size


@entry_point
def _collect(memory: Memory, listed: Array, buffer: Array, write: bool) -> tuple[int, int]:
    """Count the changed records and their bytes; with `write`, also copy them out and mark them stored."""
    count = size = 0
    slot = memory.ledger[0].first_changed
    while slot != NOBODY:
        place = memory.places[slot]
        if place.size > 0:
            count, size = _collect_student(memory.blocks, place, slot, listed, buffer, count, size)
            if write:
                head = head_at(memory.blocks, place.offset)
                for section in range(SECTION_COUNT):
                    place.stored[section] = head.counts[section]
                place.stored_sequence = head.sequence
        if write:
            place.changed = place.wiped = False
        slot = place.next_changed
    if write:
        memory.ledger[0].first_changed = NOBODY
    return count, size
