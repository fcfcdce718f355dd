"""A student's state: a head and some sections of fixed-size rows, the same in memory and when stored.

It has three parts.

- The history lasts: rows are only ever added to its sections, and only those of groups and goals change.
  Changing its layout changes the stored format.
- The beliefs are a cache of the history. They may change freely, since a student whose beliefs have another
  layout is recomputed. Raise BELIEFS_VERSION for a change of behaviour that leaves the layout as it is.
- The indexes are rebuilt when a student is loaded, and never stored.
"""

import zlib
from typing import NamedTuple, TypeAlias

import numpy as np

from masterystream.core.jit import Array, Record
from masterystream.core.models.state import SKILL_FIELDS, SUBJECT_FIELDS, Head

STATE_VERSION = 2
BELIEFS_VERSION = 1

RECENT_ANSWERS = 256
TRAIL_POINTS = 12
NO_SKILL = NO_LABEL = 0xFFFF

HISTORY, LABELS, TEXT, NOTICES, COURSES, START, GROUPS, GOALS = range(8)
SKILLS, SUBJECTS, GRID = range(8, 11)
TIMELINE, RECENT, INDEX, SNAPSHOT = range(11, 15)
FIRST_BELIEFS, STORED_SECTIONS, SECTION_COUNT = SKILLS, TIMELINE, 15

_LASTING_FIELDS = [
    ("version", "u1"),
    ("reconfigured", "?"),  # recomputed under a new configuration, which is not announced yet
    ("size", "<u2"),  # the bytes of this head, as stored
    ("layout", "<u4"),  # of the beliefs
    ("config", "<u8"),  # the configuration that the beliefs were computed under
    ("generation", "<u4"),  # erasures so far
    ("records", "<u4"),  # taken since the last of them
    ("erased_at", "<i8"),
    ("barred_until", "<i8"),  # records dated up to here belong to an erased past
    ("barred_date", "<i8"),  # and so do those with this date, in a marker of format 1
    ("unchecked_until", "<i8"),  # format 1 forgot the ids of answers dated before this
    ("counts", "<u4", (12,)),  # the rows of each stored section, with room for more sections
]
_BELIEF_FIELDS = [
    ("clock", "<i8"),  # the student's present: the time of the last answer
    ("applied", "<u4"),  # how much of the timeline the beliefs have taken in
    ("sequence", "<u4"),  # answers counted
    ("retries", "<u4"),  # since the last of them
    ("signed_error", "<f4"),  # a recent mean of score minus prediction
    ("course", "<u2"),  # the label of the student's course
    ("dated", "?"),  # whether the last answer had a time of its own
]
_UNSTORED_FIELDS = [
    ("latest", "<i8"),  # the latest time on the timeline
    ("wild_from", "<i8"),  # the earliest time that is set aside as years ahead
    ("timeline", "<u4"),  # its rows
    ("ahead", "<u4"),  # those of them that are dated after they were sent, and believed
    ("amendments", "<u4"),  # corrections and voids in the history
    ("index_size", "<u4"),  # the slots that the index was built for
    ("snapshot_at", "<u4"),  # `applied` when the snapshot was taken; 0 for none
    ("is_open", "?"),  # whether the indexes are built
    ("is_brief", "?"),  # loaded without the history, and so only to be read
    ("is_rewound", "?"),  # being recomputed
    ("is_rewritten", "?"),  # since it was last stored, any row of the beliefs may have changed
    ("is_wiped", "?"),  # and so may any row of the history
]
HEAD = np.dtype([*_LASTING_FIELDS, *_BELIEF_FIELDS, *_UNSTORED_FIELDS], align=True)
LASTING_HEAD = np.dtype(_LASTING_FIELDS, align=True)
LASTING_HEAD_BYTES = LASTING_HEAD.itemsize
STORED_HEAD_BYTES = np.dtype([*_LASTING_FIELDS, *_BELIEF_FIELDS], align=True).itemsize

# A history row's flags, beside an entry's own.
FROM_CATALOG = 16  # it named no skills
AHEAD, FAR_AHEAD = 32, 64  # dated over a day, or over a year, after it was sent
PROMPT = 128  # dated when it was sent, while the history held rows that were AHEAD

HISTORY_ROW = np.dtype(
    [
        ("id", "<u8"),
        ("target", "<u8"),  # an answer's item, the answer that is amended, a group, or a goal's due time
        ("time", "<i8"),  # as it came
        ("score", "<f4"),  # as it came
        ("p_correct", "<u2"),  # as first predicted, in 65,535ths
        ("skills", "<u2"),  # these three are labels
        ("course", "<u2"),
        ("note", "<u2"),
        ("kind", "u1"),
        ("flags", "u1"),
        ("choice", "<u2"),
    ]
)

LABEL = np.dtype([("key", "<u8"), ("text_at", "<u4")])
"""A name, or a list of skills, that a student keeps once however many rows use it."""

REACHED, LOST, BECAME_STUCK, BECAME_PLATEAUED, WITHDRAWN = range(5)

NOTICE = np.dtype(
    [
        ("record", "<u8"),  # the id of the record that caused it
        ("sequence", "<u4"),
        ("attempts", "<u4"),
        ("p_skill", "<f4"),
        ("low", "<f4"),
        ("high", "<f4"),
        ("criterion", "<f4"),
        ("skill", "<u2"),  # a label
        ("kind", "u1"),
        ("cause", "u1"),
    ]
)
"""What the platform was told about a skill, which is kept apart from what is true of it."""

START_ROW = np.dtype([("bytes", "u1", (128,))])

GROUP = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<i8"),  # of the latest record about it
        ("touched", "<u4"),  # the history's rows at its last change
        ("name", "<u2"),  # these two are labels
        ("student_name", "<u2"),  # the same in each of a student's groups
        ("is_member", "?"),
    ]
)

GOAL = np.dtype(
    [
        ("time", "<i8"),  # of the latest record about it
        ("due", "<i8"),
        ("completed_time", "<i8"),  # of the record that completed it
        ("touched", "<u4"),  # the history's rows at its last change
        ("set_at", "<u4"),  # and when it was set
        ("completed_by", "<u4"),  # a row of the history
        ("sequence", "<u4"),  # the student's, when it was completed
        ("name", "<u2"),  # these three are labels
        ("skills", "<u2"),
        ("results", "<u2"),  # a letter for each skill, once it is completed
        ("answers", "<u2"),  # that a placement test has counted
        ("policy", "u1"),
        ("is_set", "?"),  # and neither cleared nor replaced since
        ("is_completed", "?"),  # as the platform was told
    ]
)
UNFINISHED, ENDED_MASTERED, ENDED_PLATEAUED, ENDED_PLACED = b"-MLP"

# A skill's status. SET_ASIDE rests it; PASSED locks nothing; KEPT is mastery under an earlier configuration.
MASTERED, STUCK, PLATEAUED, SET_ASIDE, PASSED, KEPT = 1, 2, 4, 8, 16, 32
RECONFIGURED = 128  # in `announced`: a new configuration made the difference that is yet to be announced

RESULT_BY_STATUS = np.full(256, UNFINISHED, np.uint8)  # what a skill's status makes of it in a goal
RESULT_BY_STATUS[np.arange(256) & PLATEAUED > 0] = ENDED_PLATEAUED
RESULT_BY_STATUS[np.arange(256) & MASTERED > 0] = ENDED_MASTERED

SKILL = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<i8"),  # the student's clock at the last answer on it
        ("attempts", "<u4"),
        ("sequence", "<u4"),  # the student's sequence at the last answer on it
        ("touched", "<u4"),  # the head's `applied` at its last change
        ("name", "<u2"),  # a label
        ("set_by", "<u2"),  # the label of the teacher who last made a setting
        ("subject", "<u2"),  # its position in SUBJECTS
        ("history", "<u2"),  # a bit an answer, set if right; the newest is lowest
        ("status", "u1"),
        ("earned", "u1"),  # the status by the rules alone, while a teacher's setting stands
        ("setting", "u1"),
        ("announced", "u1"),  # the status as the platform knows it
        ("rule", "u1"),  # the one that last changed the status
        ("undecided", "u1"),  # answers that left it neither mastered nor stuck, since it was last mastered
        ("stint", "u1"),  # answers since it was last set aside
        ("trail", "u1", (TRAIL_POINTS,)),  # a ring of p_skill in 255ths, by attempt
        *SKILL_FIELDS,
    ],
    align=True,
)

SUBJECT = np.dtype([("key", "<u8"), ("touched", "<u4"), *SUBJECT_FIELDS], align=True)
"""What a model knows of the student across the skills of one subject."""

TIMELINE_ROW = np.dtype([("time", "<i8"), ("row", "<u4"), ("score", "<f4")])
"""A history row in its place: the time that it is taken to have, and its score after any correction."""

RECENT_ANSWER = np.dtype(
    [("item", "<u8"), ("time", "<i8"), ("score", "<f4"), ("skill", "<u4")]  # its first skill's position
)

UNBOUNDED = 2**32

# Each section's row, the tag of its stored pages, the rows in a page, and the most rows that it holds.
_SECTIONS = (
    (HISTORY_ROW, "A", 16, UNBOUNDED),
    (LABEL, "L", 8, UNBOUNDED),
    (np.dtype("u1"), "T", 128, UNBOUNDED),
    (NOTICE, "N", 4, UNBOUNDED),
    (np.dtype("<u2"), "C", 32, UNBOUNDED),
    (START_ROW, "B", 1, UNBOUNDED),
    (GROUP, "K", 4, UNBOUNDED),
    (GOAL, "O", 2, UNBOUNDED),
    (SKILL, "S", 2, UNBOUNDED),
    (SUBJECT, "U", 2, UNBOUNDED),
    (np.dtype("<f4"), "G", 256, 255),
    (TIMELINE_ROW, "-", 1, UNBOUNDED),
    (RECENT_ANSWER, "-", 1, RECENT_ANSWERS),
    (np.dtype("<u4"), "-", 1, UNBOUNDED),
    (np.dtype("u1"), "-", 1, UNBOUNDED),
)
ROWS = tuple(row for row, *_ in _SECTIONS)
SECTIONS = np.array(
    [(ord(tag), row.itemsize, page_rows, most) for row, tag, page_rows, most in _SECTIONS],
    dtype=[("tag", "i8"), ("row_bytes", "i8"), ("page_rows", "i8"), ("most_rows", "i8")],
)
BELIEFS_LAYOUT = zlib.crc32(repr((BELIEFS_VERSION, _BELIEF_FIELDS, SKILL.descr, SUBJECT.descr)).encode())

HistoryRow: TypeAlias = Record


class Student(NamedTuple):
    """Views of one student's memory. Each may be longer than the head says is in use."""

    head: Head
    history: Array  # in order of arrival
    labels: Array
    text: Array  # the labels' text, each ended by a zero
    notices: Array
    courses: Array  # the label of each course that the student has been in
    start: Array  # what format 1 knew, which the CARRIED rows of the history refer to
    groups: Array  # each that the student has joined or left
    goals: Array  # each that was set or cleared
    skills: Array
    subjects: Array  # with room for one more, which stands for a subject not yet begun
    grid: Array  # float32 working values, for a model that needs more than a subject's row holds
    timeline: Array  # the history in time order, less what is voided
    recent: Array  # a ring of the last counted answers, by sequence
    by_id: Array  # a hash table of the history's rows
    snapshot: Array  # the beliefs as they stood after the last late record
