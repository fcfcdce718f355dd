"""Completing goals. Like an announcement, a completion is said once, and no later record takes it back."""

from masterystream.core.buffers import ARENA_FULL, DONE, NAMES_FULL, Names, put_name
from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import Kind, Policy
from masterystream.core.jit import Array, Record, kernel, routine, wide
from masterystream.core.limits import MAX_NAMES_PER_STUDENT
from masterystream.core.policy.goals.placement import PLACED_ABOVE, weigh
from masterystream.core.policy.goals.skills import list_skills
from masterystream.core.state.arena import Arena, Block, make_room, reserve, student_at
from masterystream.core.state.assignments import is_pending
from masterystream.core.state.history.labels import label_for, label_span
from masterystream.core.state.history.rows import append_row, blank_row, reserve_rows, rows_held
from masterystream.core.state.history.timeline import place
from masterystream.core.state.layout import (
    ENDED_MASTERED,
    ENDED_PLACED,
    GOALS,
    HISTORY,
    LABELS,
    RESULT_BY_STATUS,
    TEXT,
    UNFINISHED,
    Student,
)
from masterystream.core.state.workspace import Workspace


@kernel
def _is_finished(tables: CatalogTables, work: Workspace, student: Student, goal: Record, count: int) -> bool:
    """Also puts a letter for each listed skill in the scratch's `results`."""
    results, is_finished = work.scratch[0].results, True
    for number in range(count):
        results[number] = RESULT_BY_STATUS[work.goal_skills[number].status]
        is_finished &= results[number] != UNFINISHED
    if goal.policy == Policy.PLACE.value:
        answers, is_finished = weigh(tables, work, student, goal, count)
        if answers != goal.answers:
            goal.answers, goal.touched = answers, student.head.counts[HISTORY]
        for number in range(count):
            if work.goal_skills[number].known > PLACED_ABOVE and results[number] != ENDED_MASTERED:
                results[number] = ENDED_PLACED
    return is_finished


@kernel
def _reserve_ending(arena: Arena, block: Block, student: Student, goal: Record, results: Array) -> None:
    head, placed = student.head, 0
    for result in results:
        placed += result == ENDED_PLACED
    start, end = label_span(student, wide(goal.skills))
    reserve_rows(arena, block, rows_held(head) + placed + 1)
    reserve(arena, block, wide(LABELS), head.counts[LABELS] + placed + 1)
    reserve(arena, block, wide(TEXT), head.counts[TEXT] + len(results) + 2 + (end - start if placed else 0))


@kernel
def _end(student: Student, goal: Record, listed: Array, results: Array, result: Record) -> None:
    """Each placed skill gets a row of the history, so that it stays placed through any recomputation."""
    head = student.head
    for number in range(len(results)):
        if results[number] == ENDED_PLACED and head.counts[LABELS] < MAX_NAMES_PER_STUDENT:
            row = blank_row(student, Kind.PLACED.value)
            row.skills = label_for(student, student.text[listed[number].name_at : listed[number].name_end])
            place(student, append_row(student), False)
    goal.is_completed, goal.results, goal.touched = True, label_for(student, results), head.counts[HISTORY]
    goal.completed_by, goal.completed_time, goal.sequence = result.row, result.time, head.sequence


@kernel
def _report(student: Student, goal: Record, names: Names, result: Record) -> bool:
    """False if the names are full."""
    for label in (goal.name, goal.skills, goal.results):
        start, end = label_span(student, wide(label))
        if names.cursor[0].name_bytes + end - start >= len(names.text):
            return False
        put_name(names, student.text[start:])
    result.goal_count += 1
    names.cursor[0].news += 1
    return True


@routine
def complete_goals(
    tables: CatalogTables, work: Workspace, arena: Arena, block: Block, names: Names, result: Record
) -> int:
    """End the goals that `result`'s record has finished. Gives DONE, or what needs more room first.

    It may add rows for the beliefs to catch up with, and changes the skills in hand.
    """
    student = student_at(arena.buffer, block)
    result.goals_start, result.goal_count = names.cursor[0].names, 0
    for position in range(student.head.counts[GOALS]):
        goal = student.goals[position]
        if is_pending(goal):
            count = list_skills(tables, student, goal, work.goal_skills)
            if not _is_finished(tables, work, student, goal, count):
                continue
            results = work.scratch[0].results[:count]
            _reserve_ending(arena, block, student, goal, results)
            if not make_room(arena, block):
                return ARENA_FULL
            student = student_at(arena.buffer, block)
            goal = student.goals[position]
            _end(student, goal, work.goal_skills, results, result)
        if (
            goal.is_completed
            and goal.completed_by == result.row
            and not _report(student, goal, names, result)
        ):
            return NAMES_FULL
    return DONE
