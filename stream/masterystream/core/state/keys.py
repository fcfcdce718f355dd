"""The keys of stored records, and which of them make up a student.

A key is a tag, a three-byte page number and the student's id. A student is a head record and the full pages
of each section. A section's unfinished page travels inside the head, so an answer writes little else.
"""

import struct
from collections.abc import Iterator

from masterystream.core.errors import MasteryError
from masterystream.core.state.layout import (
    BELIEFS_LAYOUT,
    HISTORY,
    LASTING_HEAD,
    NOTICES,
    SECTIONS,
    START,
    STATE_VERSION,
    STORED_SECTIONS,
)
from masterystream.core.state.migrations import format_1

HEAD_TAG = ord("H")
ENROLMENT_TAG = ord("E")
"""An enrolment record's value is a course id. It is for indexes, and loading does not need it."""
MEMBERSHIP_TAG = ord("J")
"""So is a membership record: a group's id, a zero and the student's name. Leaving deletes it."""
ITEM_TAG = ord("M")
"""An item record gives the id of the item whose key follows. It is no one student's."""

NO_STUDENT = ""  # the owner of an item record
PREFIX_BYTES = 4
NOT_IN_BRIEF = (HISTORY, NOTICES, START)

_PAGES = [(tag, page_rows) for tag, _, page_rows, _ in SECTIONS[:STORED_SECTIONS].tolist()]
_read_stamp = struct.Struct("<4xIQ").unpack_from
read_counts = struct.Struct(f"<{LASTING_HEAD.fields['counts'][1]}x{STORED_SECTIONS}I").unpack_from  # type: ignore[index]
_read_old_counts = struct.Struct("<12x7I").unpack_from


def page_key(tag: int, page: int, student: bytes) -> bytes:
    return (tag | page << 8).to_bytes(PREFIX_BYTES, "little") + student


def head_key(student_id: str) -> bytes:
    return page_key(HEAD_TAG, 0, student_id.encode())


def item_key(key: int) -> bytes:
    return page_key(ITEM_TAG, 0, b"%016x" % key)


def student_of(key: bytes) -> str:
    return NO_STUDENT if key[0] == ITEM_TAG else key[PREFIX_BYTES:].decode()


def is_current(head: bytes) -> bool:
    """Whether a stored head is in this release's format, with beliefs of this release's layout."""
    return head[0] == STATE_VERSION and _read_stamp(head)[0] == BELIEFS_LAYOUT


def generation_of(head: bytes) -> int:
    """How often the student of a stored head, of any format, has been erased."""
    offset = (format_1.HEAD if head[0] == 1 else LASTING_HEAD).fields["generation"][1]  # type: ignore[index]
    return int.from_bytes(head[offset : offset + 4], "little")


def is_up_to_date(head: bytes, config: int | None) -> bool:
    """Whether the stored beliefs hold under `config`, so that reading them needs no history."""
    return head[0] == STATE_VERSION and _read_stamp(head) == (BELIEFS_LAYOUT, config)


def page_keys(key: bytes, head: bytes, brief_for: int | None = None) -> list[bytes]:
    """The keys of the pages that belong with a stored head, section by section.

    With `brief_for`, a configuration's key, the history's pages are left out if the beliefs are up to date.
    """
    student = key[PREFIX_BYTES:]
    return [
        page_key(tag, page, student)
        for tag, count in _page_counts(key, head, brief_for)
        for page in range(count)
    ]


def _page_counts(key: bytes, head: bytes, brief_for: int | None) -> Iterator[tuple[int, int]]:
    if head[:1] == b"\x01" and len(head) >= format_1.HEAD.itemsize:
        for (name, _, page_rows, ring), count in zip(format_1.SECTIONS, _read_old_counts(head), strict=True):
            yield ord(name), min(count, ring) // page_rows
    elif head[:1] == bytes([STATE_VERSION]) and len(head) >= LASTING_HEAD.itemsize:
        left_out = NOT_IN_BRIEF if is_up_to_date(head, brief_for) else ()
        for section, count in enumerate(read_counts(head)):
            if count >= _PAGES[section][1] and section not in left_out:
                yield _PAGES[section][0], count // _PAGES[section][1]
    else:
        raise MasteryError(
            f"The state of student {student_of(key)!r} is damaged or from a newer release: this one reads "
            f"formats up to {STATE_VERSION}, and it begins {head[:1].hex() or 'empty'}. "
            "Upgrade masterystream."
        )


def damaged(student_id: str) -> MasteryError:
    return MasteryError(
        f"The state of student {student_id!r} is damaged: a page is missing or cut short. "
        "Restore it, or replay the answers into new state."
    )
