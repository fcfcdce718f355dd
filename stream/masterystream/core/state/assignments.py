"""A student's groups and goals, as the records that join, leave, set and clear them have left them.

These records have no place on the timeline. Of those about one group or goal the latest by date stands, and
one with no sound date stands until the next.
"""

import numpy as np

from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import Array, Record, kernel, routine, wide
from masterystream.core.state.history.labels import find_label, label_for
from masterystream.core.state.layout import (
    AHEAD,
    GOALS,
    GROUPS,
    HISTORY,
    NO_LABEL,
    HistoryRow,
    Student,
)
from masterystream.core.text import ABSENT, key_of, zero_bytes


@kernel
def is_about_a_group(kind: int) -> bool:
    return kind == Kind.GROUP_JOINED.value or kind == Kind.GROUP_LEFT.value


@kernel
def is_about_a_goal(kind: int) -> bool:
    return kind == Kind.GOAL_SET.value or kind == Kind.GOAL_CLEARED.value


@kernel
def find_group(student: Student, key: int) -> int:
    for position in range(wide(student.head.counts[GROUPS])):
        if student.groups[position].key == key:
            return position
    return ABSENT


@kernel
def find_goal(student: Student, label: int) -> int:
    """The position of the last goal of this name, or ABSENT."""
    for position in range(wide(student.head.counts[GOALS]) - 1, -1, -1):
        if student.goals[position].name == label:
            return position
    return ABSENT


@kernel
def goal_named(student: Student, name: Array) -> int:
    if len(name) == 0 or student.head.counts[GOALS] == 0:
        return ABSENT
    return find_goal(student, find_label(student, key_of(name, wide(0), len(name))))


@kernel
def is_pending(goal: Record) -> bool:
    return goal.is_set and not goal.is_completed


@kernel
def _takes_over(standing: Record, row: HistoryRow) -> bool:
    """Whether `row` is the latest word on a group or goal, whose date it then moves on."""
    if row.time == NO_TIME or row.flags & AHEAD:
        return True
    standing.time = max(standing.time, row.time)
    return row.time == standing.time


@kernel
def _change_group(student: Student, row: HistoryRow, group_id: Array) -> None:
    counts, groups, position = student.head.counts, student.groups, find_group(student, row.target)
    if position == ABSENT:
        position, counts[GROUPS] = wide(counts[GROUPS]), counts[GROUPS] + 1
        new = groups[position]
        new.key, new.name, new.time = row.target, label_for(student, group_id), NO_TIME
        new.student_name = groups[0].student_name if position else NO_LABEL
    group = groups[position]
    if not _takes_over(group, row):
        return
    group.is_member, group.touched = row.kind == Kind.GROUP_JOINED.value, counts[HISTORY]
    if row.note != NO_LABEL and row.note != group.student_name:
        for other in range(counts[GROUPS]):
            groups[other].student_name, groups[other].touched = row.note, counts[HISTORY]


@kernel
def _change_goal(student: Student, row: HistoryRow) -> None:
    """Other skills or another policy make a new goal, so that what was said of the old one is kept."""
    counts, position, time = student.head.counts, find_goal(student, wide(row.note)), NO_TIME
    sets = row.kind == Kind.GOAL_SET.value
    if position != ABSENT:
        old = student.goals[position]
        if not _takes_over(old, row):
            return
        old.is_set &= sets and old.skills == row.skills and old.policy == row.choice
        old.touched, time = counts[HISTORY], old.time
        if old.is_set:
            old.due = wide(row.target)
        if old.is_set or not sets:
            return
    position, counts[GOALS] = wide(counts[GOALS]), counts[GOALS] + 1
    zero_bytes(student.goals[position : position + 1].view(np.uint8))
    goal = student.goals[position]
    goal.name, goal.skills, goal.policy, goal.due = row.note, row.skills, row.choice, wide(row.target)
    goal.time, goal.is_set, goal.set_at, goal.touched = time, sets, counts[HISTORY], counts[HISTORY]
    _takes_over(goal, row)


@routine
def assign(student: Student, row: HistoryRow, target: Array) -> None:
    """Apply the history's newest row, which is about a group or a goal. The caller has made room."""
    if is_about_a_group(wide(row.kind)):
        _change_group(student, row, target)
    else:
        _change_goal(student, row)
