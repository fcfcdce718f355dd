"""Students to and from stored records, whose keys are described in `keys`."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from masterystream.core.jit import Array, entry_point, kernel, wide
from masterystream.core.models.state import Head
from masterystream.core.state.arena import (
    NOBODY,
    Arena,
    Block,
    head_at,
    make_room,
    reserve,
    section_bytes,
    student_at,
)
from masterystream.core.state.history.labels import label_span, label_text
from masterystream.core.state.keys import (
    ENROLMENT_TAG,
    HEAD_TAG,
    ITEM_TAG,
    MEMBERSHIP_TAG,
    PREFIX_BYTES,
    damaged,
    is_current,
    is_up_to_date,
    item_key,
    page_keys,
    student_of,
)
from masterystream.core.state.layout import (
    COURSES,
    FIRST_BELIEFS,
    GROUPS,
    HISTORY,
    LASTING_HEAD,
    LASTING_HEAD_BYTES,
    NOTICES,
    SECTIONS,
    SKILLS,
    START,
    STORED_HEAD_BYTES,
    STORED_SECTIONS,
    SUBJECTS,
    Student,
)
from masterystream.core.state.migrations.upgrading import upgraded
from masterystream.core.state.students import Students
from masterystream.core.text import copy_bytes

_CHANGE = np.dtype([("slot", "i8"), ("end", "i8"), ("prefix", "u4"), ("deleted", "?")], align=True)
_WHOLE, _BRIEF, _UPGRADED = range(3)


def load(students: Students, records: Mapping[bytes, bytes], brief_for: int | None = None) -> None:
    """Take in every student whose head is among `records`, with the pages that `page_keys` names."""
    student_ids, states, forms, obsolete = [], [], [], {}
    for key, head in records.items():
        if key[0] == ITEM_TAG:
            students.item_names.loaded[int(key[PREFIX_BYTES:], 16)] = head.decode()
        elif key[0] == HEAD_TAG:
            student_ids.append(student_id := student_of(key))
            keys = page_keys(key, head, brief_for)
            found = [records.get(page) or b"" for page in keys]
            if is_current(head):
                states.append(b"".join([head, *found]))
                forms.append(_BRIEF if is_up_to_date(head, brief_for) else _WHOLE)
                continue
            try:
                states.append(upgraded(head, found))
            except (ValueError, IndexError):
                raise damaged(student_id) from None
            forms.append(_UPGRADED)
            obsolete[student_id] = keys
    stored, kinds = np.frombuffer(b"".join(states), np.uint8), np.array(forms, np.int64)
    bounds = np.cumsum([0, *map(len, states)])
    if (first := _first_damaged(stored, bounds, kinds)) != NOBODY:
        raise damaged(student_ids[first])
    students.obsolete |= obsolete
    slots, done = students.slots(student_ids), 0
    while (done := _install(students.arena, slots, stored, bounds, kinds, done)) < len(slots):
        students.enlarge()


def changes(students: Students) -> tuple[list[bytes], list[bytes | None]]:
    """The keys and values of the records changed since the last call. None deletes a record."""
    keys, values = _changed_students(students)
    names = students.item_names.unstored()
    students.item_names.mark_stored()
    return [*keys, *map(item_key, names)], [*values, *map(str.encode, names.values())]


def everything(students: Students) -> dict[bytes, bytes]:
    """Every record of every student held. They then count as stored."""
    blocks = students.arena.blocks[: len(students)]
    blocks["stored"] = blocks["stored_applied"] = 0
    blocks["changed"] = True
    blocks["next_changed"] = np.arange(len(blocks)) - 1
    students.arena.ledger["first_changed"] = len(blocks) - 1
    records = {
        key: value for key, value in zip(*_changed_students(students), strict=True) if value is not None
    }
    return records | {item_key(key): name.encode() for key, name in students.item_names.all().items()}


def _changed_students(students: Students) -> tuple[list[bytes], list[bytes | None]]:
    count, size = _collect(students.arena, np.empty(0, _CHANGE), np.empty(0, np.uint8), False)
    listed, buffer = np.empty(count, _CHANGE), np.empty(size, np.uint8)
    _collect(students.arena, listed, buffer, True)
    ids, data, slots = students.ids_by_slot(), buffer.tobytes(), listed["slot"].tolist()
    prefixes = listed["prefix"].astype("<u4").view(f"V{PREFIX_BYTES}").tolist()
    keys = [prefix + ids[slot].encode() for prefix, slot in zip(prefixes, slots, strict=True)]
    values: list[bytes | None] = [data[start:end] for start, end in pairwise([0, *listed["end"].tolist()])]
    for deleted in np.flatnonzero(listed["deleted"]).tolist():
        values[deleted] = None
    if students.obsolete:  # pages of an earlier format, which go when their student is first written
        written = set(keys)
        old = [
            key
            for slot in dict.fromkeys(slots)
            for key in students.obsolete.pop(ids[slot], ())
            if key not in written
        ]
        return [*keys, *old], [*values, *[None] * len(old)]
    return keys, values


@kernel
def _page_bytes(section: int) -> int:
    return SECTIONS[section].page_rows * SECTIONS[section].row_bytes


@kernel
def _split(section: int, count: int) -> tuple[int, int]:
    """Where a section's full pages end, and where its unfinished page does, in bytes."""
    shape = SECTIONS[section]
    return (count - count % shape.page_rows) * shape.row_bytes, count * shape.row_bytes


@kernel
def _is_left_out(section: int, form: int) -> bool:
    return form == _BRIEF and (section == HISTORY or section == NOTICES or section == START)  # noqa: SIM109


@kernel
def _stored_head(stored: Array, start: int) -> Head:
    return stored[start : start + LASTING_HEAD_BYTES].view(LASTING_HEAD)[0]


@entry_point
def _first_damaged(stored: Array, bounds: Array, forms: Array) -> int:
    for student in range(len(forms)):
        counts, size = _stored_head(stored, bounds[student]).counts, STORED_HEAD_BYTES
        for section in range(STORED_SECTIONS):
            pages_end, end = _split(section, wide(counts[section]))
            size += end - pages_end if _is_left_out(section, forms[student]) else end
        if size != bounds[student + 1] - bounds[student]:
            return student
    return NOBODY


@entry_point
def _install(arena: Arena, slots: Array, stored: Array, bounds: Array, forms: Array, first: int) -> int:
    """Copy stored students into memory, and give the number done when it is full."""
    for student in range(first, len(slots)):
        block, counts, form = (
            arena.blocks[slots[student]],
            _stored_head(stored, bounds[student]).counts,
            forms[student],
        )
        for section in range(STORED_SECTIONS):
            reserve(
                arena,
                block,
                section,
                0 if _is_left_out(section, form) else counts[section] + (section == SUBJECTS),
            )
        if not make_room(arena, block):
            return student
        state, head = stored[bounds[student] : bounds[student + 1]], head_at(arena.buffer, block.offset)
        copy_bytes(state[:STORED_HEAD_BYTES], arena.buffer[block.offset :])
        tail_at = pages_at = STORED_HEAD_BYTES
        for section in range(STORED_SECTIONS):
            pages_end, end = _split(section, wide(counts[section]))
            pages_at += end - pages_end
        for section in range(STORED_SECTIONS):
            pages_end, end = _split(section, wide(counts[section]))
            if not _is_left_out(section, form):
                rows = section_bytes(arena.buffer, block, section)
                copy_bytes(state[pages_at : pages_at + pages_end], rows)
                copy_bytes(state[tail_at : tail_at + end - pages_end], rows[pages_end:])
                pages_at += pages_end
            tail_at += end - pages_end
            block.stored[section] = counts[section]
        block.stored_applied, block.used = head.applied, arena.ledger[0].tick
        head.is_open = head.is_rewound = head.is_rewritten = False
        head.is_brief, head.is_wiped, head.snapshot_at = form == _BRIEF, form == _UPGRADED, 0
    return len(slots)


@kernel
def _append(buffer: Array, size: int, value: Array) -> int:
    if len(buffer):
        copy_bytes(value, buffer[size:])
    return size + len(value)


@kernel
def _list(listed: Array, count: int, slot: int, prefix: int, end: int, deleted: bool) -> int:
    if len(listed):
        change = listed[count]
        change.slot, change.prefix, change.end, change.deleted = slot, prefix, end, deleted
    return count + 1


@kernel
def _was_touched(student: Student, block: Block, section: int, page: int) -> bool:
    touched, rows = False, SECTIONS[section].page_rows
    for row in range(page * rows, (page + 1) * rows):
        if section < FIRST_BELIEFS:
            at = student.groups[row].touched if section == GROUPS else student.goals[row].touched
            touched |= at > block.stored[HISTORY]
        else:
            at = student.skills[row].touched if section == SKILLS else student.subjects[row].touched
            touched |= at > block.stored_applied
    return touched


@kernel
def _collect_student(
    memory: Array, block: Block, slot: int, listed: Array, buffer: Array, count: int, size: int
) -> tuple[int, int]:
    student = student_at(memory, block)
    head, counts = student.head, student.head.counts
    size = _append(buffer, size, memory[block.offset : block.offset + STORED_HEAD_BYTES])
    for section in range(STORED_SECTIONS):
        pages_end, end = _split(section, wide(counts[section]))
        size = _append(buffer, size, section_bytes(memory, block, section)[pages_end:end])
    count = _list(listed, count, slot, HEAD_TAG, size, False)

    for section in range(STORED_SECTIONS):
        shape, page_bytes, mutable = SECTIONS[section], _page_bytes(section), section >= GROUPS
        full, stored = counts[section] // shape.page_rows, block.stored[section] // shape.page_rows
        known = 0 if head.is_wiped or (section >= FIRST_BELIEFS and head.is_rewritten) else stored
        for page in range(0 if mutable else known, full):
            if page >= known or _was_touched(student, block, section, page):
                size = _append(
                    buffer, size, section_bytes(memory, block, section)[page * page_bytes :][:page_bytes]
                )
                count = _list(listed, count, slot, shape.tag | page << 8, size, False)
        for page in range(full, stored):
            count = _list(listed, count, slot, shape.tag | page << 8, size, True)

    for course in range(0 if head.is_wiped else block.stored[COURSES], counts[COURSES]):
        size = _append(buffer, size, label_text(student, student.courses[course]))
        count = _list(listed, count, slot, ENROLMENT_TAG | course << 8, size, False)
    for course in range(counts[COURSES], block.stored[COURSES]):
        count = _list(listed, count, slot, ENROLMENT_TAG | course << 8, size, True)

    for position in range(max(counts[GROUPS], block.stored[GROUPS])):
        is_member = position < counts[GROUPS] and student.groups[position].is_member
        if head.is_wiped or student.groups[position].touched > block.stored[HISTORY]:
            if is_member:
                group = student.groups[position]
                start, end = label_span(student, wide(group.name))
                size = _append(buffer, size, student.text[start : end + 1])
                size = _append(buffer, size, label_text(student, group.student_name))
            count = _list(listed, count, slot, MEMBERSHIP_TAG | position << 8, size, not is_member)
    return count, size


@entry_point
def _collect(arena: Arena, listed: Array, buffer: Array, write: bool) -> tuple[int, int]:
    """Count the changed records and their bytes; with `write`, also copy them out and mark them stored."""
    count = size = 0
    slot = arena.ledger[0].first_changed
    while slot != NOBODY:
        block = arena.blocks[slot]
        if block.size > 0:
            count, size = _collect_student(arena.buffer, block, slot, listed, buffer, count, size)
            if write:
                head = head_at(arena.buffer, block.offset)
                for section in range(STORED_SECTIONS):
                    block.stored[section] = head.counts[section]
                block.stored_applied, head.is_wiped, head.is_rewritten = head.applied, False, False
        block.changed &= not write
        slot = block.next_changed
    if write:
        arena.ledger[0].first_changed = NOBODY
    return count, size
