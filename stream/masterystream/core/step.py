"""The one update path: every answer, live or offline, is applied here, one at a time and in order."""

from typing import Any, NamedTuple

import numpy as np

from masterystream.core.buffers import Names, describe_skill, put_name
from masterystream.core.catalog.tables import ITEM_NAMES, WHOLE_CATALOG, CatalogTables
from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Kind
from masterystream.core.jit import Array, Record, entry_point, inlined, kernel, wide
from masterystream.core.limits import MAX_COURSES_PER_STUDENT, MAX_SKILLS_PER_STUDENT
from masterystream.core.models.interface import learn, outlook, predict
from masterystream.core.models.question import Question
from masterystream.core.policy.admission import admit, believable_time, remember
from masterystream.core.policy.eligibility import course_of, situation_of
from masterystream.core.policy.mastery import RIGHT_ABOVE, announce, judge, rest_together, rounded
from masterystream.core.policy.recommendation import recommend
from masterystream.core.results import FIRST_REFUSAL, NO_TASK, Outcome, Want
from masterystream.core.state.arena import Memory, fetch, make_room, mark_changed, student_at
from masterystream.core.state.layout import (
    COURSES,
    GRID,
    IDS,
    NOTICES,
    RECENT,
    SECTION_COUNT,
    SKILLS,
    TEXT,
    TRAIL_POINTS,
    Student,
)
from masterystream.core.state.recording import (
    begin_life,
    enrol,
    erase,
    find_course,
    keep_notices,
    keep_recent,
    keep_skills,
)
from masterystream.core.state.workspace import (
    NAME_BYTES,
    Workspace,
    find_skill,
    question_for,
    take_item_skills,
    take_listed_skills,
)
from masterystream.core.text import ABSENT, copy_bytes, end_of, key_of, look_up, mix

DONE, MEMORY_FULL, SKILLS_FULL, NAMES_FULL = range(4)
_FETCH_AHEAD = 16
_BELIEFS, _TASKS, _FEATURES = int(Want.BELIEFS), int(Want.TASKS), int(Want.FEATURES)


class Setup(NamedTuple):
    """What stays the same from one batch to the next."""

    params: Any
    tables: CatalogTables
    work: Workspace
    model_kind: int
    grid_rows: int
    assess: bool


class Output(NamedTuple):
    answers: Array
    skills: Array
    features: Array
    names: Names


class _Fields(NamedTuple):
    """An entry's text, and what it names."""

    student_key: Any
    answer_key: Any
    item_key: Any
    item_row: int
    item: Array
    course: Array  # with its closing zero
    skills: Array
    end: int


@kernel
def _read_fields(tables: CatalogTables, text: Array, start: int) -> _Fields:
    event = end_of(text, start) + 1
    item = end_of(text, event) + 1
    course = end_of(text, item) + 1
    skills = end_of(text, course) + 1
    end = end_of(text, skills)
    item_key = key_of(text, item, course - 1)
    item_row = look_up(tables.keys, ITEM_NAMES, item_key)
    return _Fields(
        key_of(text, start, event - 1),
        key_of(text, event, item - 1),
        item_key,
        len(tables.items) - 1 if item_row == ABSENT else item_row,
        text[item : course - 1],
        text[course:skills],
        text[skills:end],
        end + 1,
    )


@kernel
def welcome(setup: Setup, memory: Memory, place: Record) -> bool:
    """Give a block to a student who has none. False if memory is full."""
    if place.size > 0:
        return True
    room = setup.work.scratch[0].room[:]
    for section in range(SECTION_COUNT):
        room[section] = setup.grid_rows if section == GRID else 0
    if not make_room(memory, place, room):
        return False
    begin_life(setup.params, memory.blocks, place, setup.model_kind, setup.grid_rows)
    return True


@inlined
def _course_name(tables: CatalogTables, student: Student, fields: _Fields) -> Array:
    """The course to enrol in, with its closing zero, or nothing to stay in the present one."""
    if len(fields.course) > 1:
        return fields.course
    home = tables.items[fields.item_row].course
    if home != ABSENT and course_of(tables, student) == WHOLE_CATALOG:
        start = tables.courses[home].name_at
        return tables.names[start : end_of(tables.names, start) + 1]
    return fields.course[: 1 if student.head.counts[COURSES] == 0 else 0]


@kernel
def _plan_room(work: Workspace, student: Student, course: Array) -> bool:
    """Work out the rows that each section needs for the answer in hand. False if they pass a limit."""
    scratch = work.scratch[0]
    room = scratch.room
    for section in range(SECTION_COUNT):
        room[section] = student.head.counts[section]
    room[IDS] += 1
    room[RECENT] += 1
    room[NOTICES] += 2 * scratch.skill_count
    for place in range(scratch.skill_count):
        if find_skill(student, work.references[place].key) == ABSENT:
            room[SKILLS] += 1
            room[TEXT] += work.references[place].name_bytes
    if len(course) and find_course(student, key_of(course, wide(0), len(course) - 1)) == ABSENT:
        room[COURSES] += 1
        room[TEXT] += len(course)
    return room[SKILLS] <= MAX_SKILLS_PER_STUDENT and room[COURSES] <= MAX_COURSES_PER_STUDENT


@kernel
def _judge_skills(setup: Setup, student: Student, question: Question, output: Output, want: int) -> None:
    """Apply the mastery rules to the skills in hand, and describe each in the next rows of the output."""
    params, cursor = setup.params, output.names.cursor[0]
    result = output.answers[cursor.entry]
    for place in range(len(question.skills)):
        skill, row = question.skills[place], question.rows[place]
        entry, described = setup.tables.skills[row], output.skills[cursor.skills + place]
        skill.history = (skill.history << 1 | (result.score > RIGHT_ABOVE)) & 0xFFFF
        skill.attempts += 1
        skill.sequence, skill.time = student.head.sequence, question.now
        view = outlook(params, student, skill, row, question.now)
        skill.trail[(skill.attempts - 1) % TRAIL_POINTS] = np.uint8(np.rint(view.p_skill * 255))
        judge(params, student, skill, row, view, entry.criterion)
        described.news = 0 if result.flags & BACKFILL else announce(skill)
        described.answer = cursor.entry
        if described.news or want & _BELIEFS:
            describe_skill(params, skill, view, entry.criterion, described)
        result.unknown_skills += not entry.known
    rest_together(question.skills)


@inlined
def _count(setup: Setup, student: Student, fields: _Fields, output: Output, want: int) -> None:
    """Predict the answer, learn from it, and judge its skills."""
    params, work, head, cursor = setup.params, setup.work, student.head, output.names.cursor[0]
    result, features = output.answers[cursor.entry], work.scratch[0].features[:]
    now = believable_time(head, result.time)
    question = question_for(params, setup.tables, work, student, fields.item_key, fields.item_row, now)
    prediction = predict(params, student, question, features, True)
    result.p_correct = rounded(prediction.p_correct)
    if want & _FEATURES:
        copy_bytes(features, output.features[cursor.entry])
    learn(params, student, question, prediction, result.score)

    head.sequence, head.retries = head.sequence + 1, 0
    head.clock, head.latest = now, max(now, head.latest)
    if result.time != NO_TIME:
        head.last_time, head.wildest = result.time, max(result.time, head.wildest)
    if not result.flags & BACKFILL:
        head.live, head.live_time = True, now
    _judge_skills(setup, student, question, output, want)
    keep_skills(student, work)
    keep_recent(student, work, fields.item_key, fields.item, result)
    result.skill_count = len(question.skills)
    result.unknown_item = not setup.tables.items[fields.item_row].known

    for place in range(len(question.skills)):
        described = output.skills[cursor.skills + place]
        keep_notices(student, fields.answer_key, work.references[place].position, described)
        if want & _BELIEFS:
            described.name = put_name(output.names, student.text[question.skills[place].name_at :])
            cursor.news += described.news != 0
    if want & _BELIEFS:
        cursor.skills += len(question.skills)


@inlined
def _answer(setup: Setup, memory: Memory, slot: int, fields: _Fields, output: Output, want: int) -> int:
    """Apply one answer, or change nothing and say what needs more room."""
    tables, work, place, cursor = setup.tables, setup.work, memory.places[slot], output.names.cursor[0]
    student, result = student_at(memory.blocks, place), output.answers[cursor.entry]
    result.outcome = admit(student, fields.answer_key, result.time, wide(result.flags))
    if result.outcome > Outcome.RETRY.value:
        return DONE

    within_limits = take_listed_skills(work, fields.skills)
    if work.scratch[0].skill_count == 0:
        take_item_skills(work, tables, fields.item_row)
    course, skill_count = _course_name(tables, student, fields), work.scratch[0].skill_count
    if not (within_limits and _plan_room(work, student, course)):
        result.outcome = Outcome.PAST_A_LIMIT.value
        return DONE
    if cursor.skills + skill_count > len(output.skills):
        return SKILLS_FULL
    if cursor.name_bytes + (skill_count + 2) * NAME_BYTES > len(output.names.text):
        return NAMES_FULL
    if not make_room(memory, place, work.scratch[0].room[:]):
        return MEMORY_FULL

    student = student_at(memory.blocks, place)
    mark_changed(memory, slot)
    remember(student, fields.answer_key, result.time)
    if len(course):
        enrol(student, key_of(course, wide(0), len(course) - 1), course)
    if result.outcome == Outcome.COUNTED.value:
        _count(setup, student, fields, output, want)
    else:
        student.head.retries += 1
    if want & _TASKS and not result.flags & BACKFILL:
        here = situation_of(tables, work, student, course_of(tables, student))
        life_key, now = mix(fields.student_key, student.head.generation), student.head.clock
        work.scratch[0].taken_count = 0
        recommend(setup.params, here, life_key, now, setup.assess, student.ids[:0], output.names, result.task)
    return DONE


@entry_point
def run(
    setup: Setup,
    memory: Memory,
    slots: Array,
    text: Array,
    numbers: Array,
    output: Output,
    want: int,
) -> int:
    """Apply the entries from the output's cursor on. Gives DONE, or what needs more room first."""
    cursor = output.names.cursor[0]
    memory.ledger[0].tick += 1
    while cursor.entry < len(slots):
        if cursor.entry % _FETCH_AHEAD == 0:
            fetch(memory, slots[cursor.entry : cursor.entry + _FETCH_AHEAD])
        slot, given, result = slots[cursor.entry], numbers[cursor.entry], output.answers[cursor.entry]
        place, fields = memory.places[slot], _read_fields(setup.tables, text, cursor.text_at)
        if not welcome(setup, memory, place):
            return MEMORY_FULL
        place.used = memory.ledger[0].tick
        result.time, result.score, result.flags = given.time, given.score, given.flags
        result.p_correct, result.task.reason, result.skills_start = np.nan, NO_TASK, cursor.skills
        result.skill_count = result.unknown_item = result.unknown_skills = 0
        if given.kind == Kind.ANSWER.value:
            status = _answer(setup, memory, slot, fields, output, want)
            if status != DONE:
                return status
        elif erase(setup.params, memory.blocks, place, given.time):
            result.outcome = Outcome.ERASURE.value
            mark_changed(memory, slot)
            cursor.news += 1
        else:
            result.outcome = Outcome.DUPLICATE.value
        head = student_at(memory.blocks, place).head
        result.id[0], result.id[1] = mix(fields.student_key, head.generation), fields.answer_key
        result.sequence, result.skills_end = head.sequence, cursor.skills
        cursor.refused += result.outcome >= FIRST_REFUSAL
        cursor.entry, cursor.text_at = cursor.entry + 1, fields.end
    return DONE
