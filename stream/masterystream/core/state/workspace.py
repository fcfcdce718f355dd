"""Scratch space for the step, and the skills "in hand": those of the record that it is working on."""

from typing import Any, NamedTuple

import numpy as np

from masterystream.core.catalog.tables import ITEM_NAMES, SKILL_NAMES, CatalogTables
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.jit import Array, kernel, routine, wide
from masterystream.core.limits import (
    MAX_EXCLUDED_ITEMS,
    MAX_ID_LENGTH,
    MAX_PLACEMENT_ANSWERS,
    MAX_SKILLS_PER_GOAL,
    MAX_SKILLS_PER_ITEM,
    MAX_TASKS_PER_REQUEST,
)
from masterystream.core.models.parameters import FEATURE_COUNT, ITEM_PARAMETERS
from masterystream.core.state.history.labels import label_text
from masterystream.core.state.layout import (
    FROM_CATALOG,
    GRID,
    NO_LABEL,
    RECENT_ANSWERS,
    SECTIONS,
    SKILL,
    SKILLS,
    SUBJECT,
    HistoryRow,
    Student,
)
from masterystream.core.text import ABSENT, copy_bytes, end_of, key_of, look_up

NAME_BYTES = 4 * MAX_ID_LENGTH + 1
SEEN_SLOTS = 4 * RECENT_ANSWERS
_SEPARATOR = ord(SKILL_SEPARATOR)

REFERENCE = np.dtype(
    [("key", "u8"), ("name_at", "i4"), ("name_end", "i4"), ("row", "i4"), ("position", "i4")]
)
"""A skill in hand: its name in the scratch, its row in the tables, and its position among the student's."""

MARK = np.dtype([("key", "u8"), ("figures", "u8"), ("name", "i8")])
"""A skill as it stood before a record, to tell afterwards whether it changed."""

SCRATCH = np.dtype(
    [
        ("skill_count", "i8"),
        ("name_bytes", "i8"),
        ("mark_count", "i8"),
        ("rows", "i8", (MAX_SKILLS_PER_ITEM,)),  # of the skills in hand, for the models
        ("tested", "u8", (MAX_PLACEMENT_ANSWERS,)),  # the items of a placement test so far
        ("results", "u1", (MAX_SKILLS_PER_GOAL,)),  # of the goal whose skills are listed
        ("features", "f4", (FEATURE_COUNT,)),
        ("seen", "i2", (SEEN_SLOTS,)),  # a hash table over the recent answers
        ("reported", "u2", (NO_LABEL,)),  # positions of the skills that a record's events are about
        ("names", "u1", (MAX_SKILLS_PER_ITEM * NAME_BYTES,)),  # of the skills in hand, joined
    ],
    align=True,
)

REQUEST = np.dtype(
    [
        ("goal", "i8"),  # the position of the goal to follow, ABSENT for any, or NO_GOAL
        ("policy", "i8"),
        ("waived", "i8"),  # the row of a skill whose locks are ignored, ABSENT, or EVERY_SKILL
        ("taken_count", "i8"),
        ("round_count", "i8"),
        ("fell_back", "i8"),  # whether the round began with a skill that is a last resort
        ("round", "i8", (MAX_TASKS_PER_REQUEST,)),  # the rows of its skills
        ("taken", "i8", (MAX_EXCLUDED_ITEMS + MAX_TASKS_PER_REQUEST,)),  # items excluded or already chosen
    ]
)
"""A request for tasks. Several are chosen in rounds, and no skill comes twice in a round."""

GOAL_SKILL = np.dtype(
    [
        *((name, "i8") for name in ("name_at", "name_end", "row", "position", "status")),
        ("known", "f8"),  # in a placement test, the chance that the student knows it
        ("gain", "f8"),  # and the information to be had by asking
        ("in_tables", "?"),
    ],
    align=True,
)

NODE = np.dtype(
    [
        *((name, "f8") for name in ("evidence", "subtree", "prior", "chance", "known", "lowered")),
        *((name, "i8") for name in ("parent", "depth", "asked")),
        ("in_goal", "?"),
    ],
    align=True,
)
"""A skill in a placement test. `evidence` is its log likelihood ratio, and `subtree` adds its dependants'."""


class Workspace(NamedTuple):
    scratch: Array  # one row
    references: Array  # the skills in hand, in order of name
    skills: Array  # working copies of their state
    positions: Array  # by the tables' row, where the skill may be among the student's; see `position_of`
    marks: Array
    request: Array  # one row
    goal_skills: Array  # of one goal
    nodes: Array  # by the tables' row
    spent: Array  # by the tables' row, whether a skill of the student's has no fresh item left
    # For trying out answers that were never given: one subject, one item, and a grid.
    subjects: Array
    items: Array
    grid: Array


def workspace_for(tables: CatalogTables) -> Workspace:
    return Workspace(
        np.zeros(1, SCRATCH),
        np.zeros(MAX_SKILLS_PER_ITEM, REFERENCE),
        np.zeros(MAX_SKILLS_PER_ITEM, SKILL),
        np.zeros(len(tables.skills), np.int64),
        np.empty(NO_LABEL, MARK),
        np.zeros(1, REQUEST),
        np.zeros(MAX_SKILLS_PER_GOAL, GOAL_SKILL),
        np.zeros(len(tables.skills), NODE),
        np.zeros(len(tables.skills), bool),
        np.zeros(1, SUBJECT),
        np.zeros(1, ITEM_PARAMETERS),
        np.zeros(SECTIONS["most_rows"][GRID], np.float32),
    )


@kernel
def skill_row(tables: CatalogTables, key: Any) -> int:
    row = look_up(tables.keys, SKILL_NAMES, key)
    return len(tables.skills) - 1 if row == ABSENT else row


@kernel
def item_row_of(tables: CatalogTables, key: Any) -> int:
    row = look_up(tables.keys, ITEM_NAMES, key)
    return len(tables.items) - 1 if row == ABSENT else row


@kernel
def _sorts_before(first: Array, second: Array) -> bool:
    for at in range(min(len(first), len(second))):
        if first[at] != second[at]:
            return first[at] < second[at]
    return len(first) < len(second)


@routine
def _take_skill(scratch: Any, references: Array, name: Array, key: Any, row: int) -> bool:
    """Keeping the skills in order of name makes the order that they came in irrelevant."""
    for place in range(scratch.skill_count):
        if references[place].key == key:
            return True
    if scratch.skill_count == MAX_SKILLS_PER_ITEM or len(name) >= NAME_BYTES:
        return False
    names, at, place = scratch.names[:], scratch.name_bytes, scratch.skill_count
    copy_bytes(name, names[at:])
    names[at + len(name)] = _SEPARATOR
    while place > 0 and _sorts_before(
        name, names[references[place - 1].name_at : references[place - 1].name_end]
    ):
        references[place] = references[place - 1]
        place -= 1
    taken = references[place]
    taken.key, taken.name_at, taken.name_end, taken.row = key, at, at + len(name), row
    scratch.skill_count, scratch.name_bytes = scratch.skill_count + 1, at + len(name) + 1
    return True


@kernel
def _take_known_skill(work: Workspace, tables: CatalogTables, row: int) -> bool:
    start = wide(tables.skills[row].name_at)
    name = tables.names[start : end_of(tables.names, start)]
    return _take_skill(work.scratch[0], work.references, name, tables.skills[row].key, row)


@kernel
def take_listed_skills(work: Workspace, tables: CatalogTables, listed: Array) -> bool:
    """Take these joined names in hand, a former name as its skill. False if they pass a limit."""
    scratch, unknown = work.scratch[0], len(tables.skills) - 1
    scratch.skill_count = scratch.name_bytes = 0
    start, fits = wide(0), True
    for at in range(len(listed) + 1):
        if at == len(listed) or listed[at] == _SEPARATOR:
            if at > start:
                key = key_of(listed, start, at)
                row = skill_row(tables, key)
                if row == unknown:
                    fits &= _take_skill(scratch, work.references, listed[start:at], key, row)
                else:
                    fits &= _take_known_skill(work, tables, row)
            start = at + 1
    return fits


@kernel
def take_item_skills(work: Workspace, tables: CatalogTables, item_row: int) -> None:
    work.scratch[0].skill_count = work.scratch[0].name_bytes = 0
    for link in range(tables.items[item_row].start, tables.items[item_row].end):
        _take_known_skill(work, tables, wide(tables.links[link]))


@kernel
def take_row_skills(
    work: Workspace, tables: CatalogTables, student: Student, row: HistoryRow, item_row: int
) -> None:
    """The catalog's present skills for an answer that named none, so that re-tagging reaches back."""
    if row.flags & FROM_CATALOG and (tables.items[item_row].listed or row.skills == NO_LABEL):
        take_item_skills(work, tables, item_row)
    else:
        take_listed_skills(work, tables, label_text(student, row.skills))


@kernel
def find_skill(student: Student, key: Any) -> int:
    for position in range(wide(student.head.counts[SKILLS]) - 1, -1, -1):
        if student.skills[position].key == key:
            return position
    return ABSENT


@kernel
def locate_skills(work: Workspace, student: Student) -> int:
    """Find the skills in hand among the student's, and give how many are new to them."""
    new = 0
    for place in range(work.scratch[0].skill_count):
        reference = work.references[place]
        reference.position = find_skill(student, reference.key)
        new += reference.position == ABSENT
    return new
