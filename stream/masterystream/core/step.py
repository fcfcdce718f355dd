"""The one update path. Every record, live or offline, is taken here, one at a time and in order of arrival.

    admit      is it new, and allowed?
    record     add it to the student's history, at its place in time
    catch up   for each row from that place on: predict, learn, judge
    complete   end any goal that is now finished
    report     describe the skills, and announce how they differ from what the platform was told
    recommend  choose the next task

A record in order leaves one row to catch up with. A late one, a correction or a new model leaves more.
Kernels cannot allocate, so any stage may stop for more room; `Engine.step` provides it and calls again.
"""

from typing import NamedTuple

import numpy as np

from masterystream.core.batch import Fields, read_fields
from masterystream.core.buffers import ARENA_FULL, DONE, ITEMS_FULL, NO_HISTORY, Output, put_name
from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Kind, Policy
from masterystream.core.inputs.erasure import erase
from masterystream.core.inputs.kinds import CAUSES, apply_kind
from masterystream.core.inputs.recording import record
from masterystream.core.jit import Array, Record, entry_point, inlined, kernel, routine, wide
from masterystream.core.jit.references import by_reference
from masterystream.core.models.interface import learn, outlook, predict
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Question
from masterystream.core.policy.admission import admit, is_within_limits
from masterystream.core.policy.eligibility import begin_request, course_of, course_to_join, situation_of
from masterystream.core.policy.goals.completion import complete_goals
from masterystream.core.policy.mastery import RIGHT_ABOVE, judge, rest_together, rounded
from masterystream.core.policy.recommendation import recommend
from masterystream.core.policy.settings import impose_settings, lift_settings
from masterystream.core.reporting import mark_skills, report
from masterystream.core.results import FIRST_REJECTION, NO_NAME, NO_TASK, Cause, Outcome, Want
from masterystream.core.state.arena import (
    Arena,
    Block,
    fetch,
    head_at,
    make_room,
    mark_changed,
    reserve,
    student_at,
)
from masterystream.core.state.assignments import goal_named
from masterystream.core.state.beliefs import keep_recent, keep_skills, question_for, reserve_skills
from masterystream.core.state.history.item_names import ItemSet, note_item
from masterystream.core.state.history.labels import enrol, label_for
from masterystream.core.state.history.recomputing import (
    drop_blank_skills,
    keep_announced_mastery,
    restore_announcements,
)
from masterystream.core.state.history.rewinding import rewind, take_snapshot
from masterystream.core.state.layout import COURSES, GOALS, GRID, NO_LABEL, RECENT, TRAIL_POINTS, Student
from masterystream.core.state.opening import is_evidence, open_student, recall_recent
from masterystream.core.state.workspace import (
    Workspace,
    item_row_of,
    locate_skills,
    take_item_skills,
    take_listed_skills,
    take_row_skills,
)
from masterystream.core.text import ABSENT, copy_bytes, mix

_FETCH_AHEAD = 16
_ERROR_WINDOW = 128  # the answers that a student's signed error is about the mean of
_BELIEFS, _TASKS, _FEATURES = int(Want.BELIEFS), int(Want.TASKS), int(Want.FEATURES)


class Setup(NamedTuple):
    """What stays the same from one batch to the next."""

    params: Parameters
    tables: CatalogTables
    work: Workspace
    config: np.uint64  # a digest of the model, the catalog and the rules
    grid_rows: int
    assess: bool


@inlined
def _count_answer(setup: Setup, student: Student, question: Question, score: float, is_new: bool) -> float:
    """Predict an answer, learn from it, and judge its skills. Only a new answer is predicted in full."""
    params, head = setup.params, student.head
    features = setup.work.scratch[0].features[:]
    prediction = predict(params, student, question, features, is_new)
    learn(params, student, question, prediction, score, features)

    head.sequence, head.retries, head.clock, head.dated = head.sequence + 1, 0, question.now, question.dated
    head.signed_error += (score - prediction.p_base - head.signed_error) / min(head.sequence, _ERROR_WINDOW)
    for place in range(len(question.skills)):
        skill, row = question.skills[place], question.rows[place]
        skill.history = (skill.history << 1 | (score > RIGHT_ABOVE)) & 0xFFFF
        skill.attempts += 1
        skill.sequence, skill.time = head.sequence, question.now
        view = outlook(params, student, skill, row, question.now)
        skill.trail[(skill.attempts - 1) % TRAIL_POINTS] = np.uint8(np.rint(view.p_skill * 255))
        judge(params.settings[0], skill, view, setup.tables.skills[row].criterion)
    rest_together(question.skills)
    return rounded(prediction.p_correct)


@routine
def _catch_up(setup: Setup, arena: Arena, block: Block, newest: int, result: Record) -> bool:
    """Bring the beliefs to the end of the timeline. `result` is for history row `newest`. False if full."""
    params, tables, work = setup.params, setup.tables, setup.work
    student = student_at(arena.buffer, block)
    while student.head.applied < student.head.timeline:
        position = wide(student.head.applied)
        if position != student.head.snapshot_at and position and student.timeline[position - 1].row == newest:
            if not take_snapshot(arena, block):
                return False
            student = student_at(arena.buffer, block)

        number = wide(student.timeline[position].row)
        row = student.history[number]
        item_row = item_row_of(tables, row.target)
        take_row_skills(work, tables, student, row, item_row)
        course = course_to_join(tables, student, row, item_row)
        reserve_skills(work, arena, block, student, len(course))
        reserve(arena, block, wide(COURSES), student.head.counts[COURSES] + 1)
        reserve(arena, block, wide(RECENT), student.head.sequence + 1)
        if not make_room(arena, block):
            return False

        student = student_at(arena.buffer, block)
        head, placed, row = student.head, student.timeline[position], student.history[number]
        head.applied += 1
        if len(course) or (row.course != NO_LABEL and row.course != head.course):
            enrol(student, label_for(student, course[:-1]) if len(course) else wide(row.course))
        counts = is_evidence(tables, row, item_row)
        if row.kind == Kind.ANSWER.value and not counts:
            head.retries += 1
            continue

        now = head.clock if placed.time == NO_TIME else placed.time
        question = question_for(
            params, tables, work, student, row.target, item_row, now, placed.time == row.time != NO_TIME
        )
        lift_settings(question.skills)
        if counts:
            p_correct = _count_answer(setup, student, question, float(placed.score), number == newest)
            if number == newest:
                result.p_correct, row.p_correct = p_correct, np.uint16(np.rint(p_correct * 65_535))
                result.score = result.score if placed.score == row.score else rounded(placed.score)
        else:
            apply_kind(wide(row.kind), params, student, question, row)
        impose_settings(question.skills)
        keep_skills(work, student, question.subject)
        if counts or row.kind == Kind.CARRIED_ANSWER.value:
            keep_recent(work, student, wide(head.sequence), row.target, head.clock, float(placed.score))
    return not student.head.is_rewound or restore_announcements(params, tables, work, arena, block)


@inlined
def _prepare(setup: Setup, arena: Arena, slot: int, result: Record) -> bool:
    """Make a student ready, recomputing one whose beliefs are of another configuration. False if full."""
    block = arena.blocks[slot]
    if block.size == 0 or not head_at(arena.buffer, block.offset).is_open:
        is_new = block.size == 0
        if not open_student(arena, block, setup.grid_rows):
            return False
        student = student_at(arena.buffer, block)
        if is_new:
            student.head.config, student.head.counts[GRID] = setup.config, setup.grid_rows
        elif student.head.config == setup.config:
            recall_recent(setup.tables, setup.work, student)
    if head_at(arena.buffer, block.offset).config == setup.config:
        return True

    reserve(arena, block, wide(GRID), setup.grid_rows)
    if not make_room(arena, block):
        return False
    head = head_at(arena.buffer, block.offset)
    if not head.is_rewound:  # or else it stopped for room part of the way
        rewind(arena.buffer, block, wide(0))
    head.counts[GRID], setup.work.scratch[0].mark_count = setup.grid_rows, 0
    mark_changed(arena, slot)
    if not (_catch_up(setup, arena, block, wide(ABSENT), result) and keep_announced_mastery(arena, block)):
        return False
    head = head_at(arena.buffer, block.offset)
    head.config, head.reconfigured = setup.config, head.timeline > 0
    return True


@inlined
def _admit_and_record(
    setup: Setup, arena: Arena, items: ItemSet, slot: int, fields: Fields, given: Record, output: Output
) -> int:
    """Set the result's outcome, and for a record that is taken the cursor's row."""
    tables, work, block, cursor = setup.tables, setup.work, arena.blocks[slot], output.names.cursor[0]
    student, result = student_at(arena.buffer, block), output.answers[cursor.entry]
    if given.kind == Kind.READ.value:
        result.outcome = Outcome.DUPLICATE.value
        return DONE
    if given.kind == Kind.ERASURE.value:
        result.outcome = erase(arena.buffer, block, given)
        if result.outcome == Outcome.ERASURE.value:
            mark_changed(arena, slot)
        return DONE
    result.outcome = admit(student, fields, given)
    if result.outcome > Outcome.APPLIED.value and result.outcome != Outcome.UNKNOWN_ANSWER.value:
        return DONE

    is_answer, fits = given.kind == Kind.ANSWER.value, True
    if is_answer and not len(fields.skills):
        take_item_skills(work, tables, item_row_of(tables, fields.target_key))
    else:
        listed = 0 if given.kind == Kind.GOAL_SET.value else len(fields.skills)  # a goal's stay a list
        fits = take_listed_skills(work, tables, fields.skills[:listed])
    if not (fits and is_within_limits(work, student, fields, wide(given.kind))):
        result.outcome = Outcome.PAST_A_LIMIT.value
        return DONE
    if is_answer and not note_item(items, fields.target_key, fields.item):
        return ITEMS_FULL
    work.scratch[0].mark_count = 0
    if not is_answer:
        mark_skills(work, student)
    number = record(work, arena, block, fields, given)
    if number == ABSENT:
        return ARENA_FULL
    student = student_at(arena.buffer, block)
    is_last = student.head.timeline > 0 and student.timeline[student.head.timeline - 1].row == number
    result.cause = Cause.LATE.value if is_answer and not is_last else CAUSES[given.kind]
    result.row, cursor.recomputed = number, student.head.is_rewound
    cursor.recorded = True
    mark_changed(arena, slot)
    return DONE


@inlined
def _take_entry(
    setup: Setup,
    arena: Arena,
    items: ItemSet,
    slot: int,
    fields: Fields,
    given: Record,
    output: Output,
    want: int,
) -> int:
    params, tables, work, block, cursor = (
        setup.params,
        setup.tables,
        setup.work,
        arena.blocks[slot],
        output.names.cursor[0],
    )
    result = output.answers[cursor.entry]
    if not cursor.recorded:
        _begin_result(result, fields, given, cursor)
        if not _prepare(setup, arena, slot, result):
            return ARENA_FULL
        status = _admit_and_record(setup, arena, items, slot, fields, given, output)
        if status != DONE:
            return status
    if not _catch_up(setup, arena, block, wide(result.row), result):
        return ARENA_FULL
    if not cursor.recorded or result.outcome == Outcome.UNKNOWN_ANSWER.value:
        return DONE

    has_goals = head_at(arena.buffer, block.offset).counts[GOALS] > 0
    if has_goals and not given.flags & BACKFILL:
        status = complete_goals(tables, work, arena, block, output.names, result)
        if status != DONE:
            return status
        if not _catch_up(setup, arena, block, wide(ABSENT), result):
            return ARENA_FULL

    student, item_row = student_at(arena.buffer, block), item_row_of(tables, fields.target_key)
    if result.outcome == Outcome.COUNTED.value and np.isnan(result.p_correct):
        result.outcome = Outcome.VOID.value
    if result.outcome == Outcome.COUNTED.value:
        if cursor.recomputed or has_goals:  # other skills have been in hand since
            take_row_skills(work, tables, student, student.history[result.row], item_row)
            locate_skills(work, student)
        _note_unknowns(tables, work, item_row, result)
        if want & _FEATURES:
            copy_bytes(work.scratch[0].features[:], output.features[cursor.entry])
    status = report(params, tables, work, arena, block, output, want)
    if status != DONE:
        return status

    student = student_at(arena.buffer, block)
    head = student.head
    drop_blank_skills(student)
    if want & (_BELIEFS | _TASKS) and head.course != NO_LABEL and not len(fields.course):
        result.course = put_name(output.names, student.text[student.labels[head.course].text_at :])
    if want & _TASKS and given.kind == Kind.ANSWER.value and not given.flags & BACKFILL:
        here = situation_of(tables, work, student, course_of(tables, student), head.clock)
        begin_request(work.request[0], goal_named(student, fields.note), wide(Policy.USUAL.value))
        life_key = mix(fields.student_key, head.generation)
        recommend(
            params, here, life_key, head.clock, setup.assess, items.slots[:0], output.names, result.task
        )
    return DONE


@kernel
def _begin_result(result: Record, fields: Fields, given: Record, cursor: Record) -> None:
    result.time, result.score, result.flags, result.id[1] = (
        given.time,
        given.score,
        given.flags,
        fields.id_key,
    )
    result.p_correct, result.task.reason, result.row, result.course = np.nan, NO_TASK, ABSENT, NO_NAME
    result.skills_start = result.skills_end = cursor.skills
    result.skill_count = result.unknown_item = result.unknown_skills = result.goal_count = (
        cursor.recomputed
    ) = 0


@kernel
def _note_unknowns(tables: CatalogTables, work: Workspace, item_row: int, result: Record) -> None:
    result.skill_count, result.unknown_item = work.scratch[0].skill_count, not tables.items[item_row].known
    result.unknown_skills = 0
    for place in range(result.skill_count):
        result.unknown_skills += not tables.skills[work.references[place].row].known


@entry_point
def run(
    setup: Setup,
    arena: Arena,
    items: ItemSet,
    slots: Array,
    text: Array,
    numbers: Array,
    output: Output,
    want: int,
) -> int:
    """Take the entries from the output's cursor on. Gives DONE, or what needs more room first."""
    setup, arena, output = by_reference(setup), by_reference(arena), by_reference(output)
    cursor = output.names.cursor[0]
    arena.ledger[0].tick += 1
    while cursor.entry < len(slots):
        if cursor.entry % _FETCH_AHEAD == 0:
            fetch(arena, slots[cursor.entry : cursor.entry + _FETCH_AHEAD])
        slot, given, result = slots[cursor.entry], numbers[cursor.entry], output.answers[cursor.entry]
        fields, block = read_fields(text, cursor.text_at, given), arena.blocks[slot]
        if block.size > 0 and head_at(arena.buffer, block.offset).is_brief:
            return NO_HISTORY
        status = _take_entry(setup, arena, items, slot, fields, given, output, want)
        if status != DONE:
            return status
        head, block.used = head_at(arena.buffer, block.offset), arena.ledger[0].tick
        result.id[0], result.sequence = mix(fields.student_key, head.generation), head.sequence
        cursor.news += result.outcome == Outcome.ERASURE.value or result.outcome == Outcome.APPLIED.value
        cursor.rejected += result.outcome >= FIRST_REJECTION
        cursor.entry, cursor.text_at, cursor.recorded = cursor.entry + 1, fields.end, False
    return DONE
