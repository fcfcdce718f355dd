"""A student's state: a head and a few sections of fixed-size rows, the same in memory and when stored.

Changing a row or a section here, or in `models/state.py`, changes the stored format.
"""

from typing import NamedTuple

import numpy as np

from masterystream.core.jit import Array, Record
from masterystream.core.models.state import SKILL_FIELDS, STUDENT_FIELDS

STATE_VERSION = 1

IDS_REMEMBERED = 4096
ID_BLOCK = 1024  # ids are forgotten a block at a time, so that one date a block tells what is too late
ID_BLOCKS = IDS_REMEMBERED // ID_BLOCK + 1
RECENT_ANSWERS = 256
TRAIL_POINTS = 12
LABEL_BYTES = 16
NO_SKILL = 0xFFFF

SKILLS, IDS, RECENT, TEXT, NOTICES, COURSES, GRID = range(7)
SECTION_COUNT = 7

HEAD = np.dtype(
    [
        ("version", "u1"),
        ("model_kind", "u1"),
        ("live", "?"),  # whether any answer came live, not as backfill
        ("course", "<u2"),  # position in COURSES of the course last named
        ("generation", "<u4"),  # erasures so far
        ("counts", "<u4", (SECTION_COUNT,)),  # rows ever added to each section
        ("sequence", "<u4"),  # answers counted
        ("retries", "<u4"),  # since the last of them
        ("clock", "<i8"),  # the last plausible time
        ("last_time", "<i8"),  # the last time as it came
        ("latest", "<i8"),  # the furthest that the clock has been
        ("wildest", "<i8"),  # the furthest time as it came
        ("live_time", "<i8"),  # the time of the last live answer
        ("erased_at", "<i8"),
        ("barred_until", "<i8"),  # answers dated up to here belong to an erased past
        ("barred_wild", "<i8"),  # and so do those with this date, the wildest before the erasure
        ("earliest", "<i8", (ID_BLOCKS,)),  # the earliest date in each block of ids
        *STUDENT_FIELDS,
    ],
    align=True,
)

MASTERED, ANNOUNCED, STUCK, STUCK_ANNOUNCED, SET_ASIDE = 1, 2, 4, 8, 16

SKILL = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<i8"),  # the student's clock at the last answer on it
        ("attempts", "<u4"),
        ("sequence", "<u4"),  # the student's sequence at the last answer on it
        ("name_at", "<u4"),  # where its name starts in TEXT
        ("history", "<u2"),  # a bit an answer, set if right; the newest is lowest
        ("status", "u1"),
        ("stint", "u1"),  # answers since it was last set aside
        ("trail", "u1", (TRAIL_POINTS,)),  # a ring of p_skill in 255ths, by attempt
        *SKILL_FIELDS,
    ],
    align=True,
)

RECENT_ANSWER = np.dtype(
    [
        ("item", "<u8"),
        ("time", "<i8"),  # the student's clock
        ("score", "<f4"),
        ("p_correct", "<u2"),  # in 65,535ths
        ("skill", "<u2"),  # position in SKILLS of its first skill, or NO_SKILL
        ("label", "u1", (LABEL_BYTES,)),  # the end of the item's id, for items that no catalog names
    ]
)

REACHED, LOST, BECAME_STUCK = range(3)

# Mastery events are kept for a while, so that an answer sent twice over HTTP gets the same news.
NOTICE = np.dtype(
    [
        ("answer", "<u8"),
        ("sequence", "<u4"),
        ("attempts", "<u4"),
        ("p_skill", "<f4"),
        ("low", "<f4"),
        ("high", "<f4"),
        ("skill", "<u2"),
        ("kind", "<u2"),
    ]
)

COURSE = np.dtype([("key", "<u8"), ("name_at", "<u4"), ("unused", "<u4")])

ROWS = (SKILL, np.dtype("<u8"), RECENT_ANSWER, np.dtype("u1"), NOTICE, COURSE, np.dtype("<f4"))
UNBOUNDED = 2**32

# Row n of a section lives at n % ring. Full pages are stored apart; the rest travels with the head.
SECTIONS = np.array(
    [
        (ord("S"), ROWS[SKILLS].itemsize, 4, UNBOUNDED),
        (ord("I"), ROWS[IDS].itemsize, 32, ID_BLOCK * ID_BLOCKS),
        (ord("R"), ROWS[RECENT].itemsize, 8, RECENT_ANSWERS),
        (ord("T"), ROWS[TEXT].itemsize, 128, UNBOUNDED),
        (ord("N"), ROWS[NOTICES].itemsize, 4, 128),
        (ord("C"), ROWS[COURSES].itemsize, 8, UNBOUNDED),
        (ord("G"), ROWS[GRID].itemsize, 256, 256),
    ],
    dtype=[("tag", "i8"), ("row_bytes", "i8"), ("page_rows", "i8"), ("ring", "i8")],
)


class Student(NamedTuple):
    """Views of one student's memory. Each may be longer than `head.counts` says is in use."""

    head: Record
    skills: Array
    ids: Array
    recent: Array
    text: Array  # names of skills and courses, each ended by a zero
    notices: Array
    courses: Array
    grid: Array  # float32 working values, for a model that needs more than the head holds
