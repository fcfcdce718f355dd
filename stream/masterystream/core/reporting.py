"""After a record: which skills its events are about, their figures, and what is announced of them."""

from typing import Any

from masterystream.core.buffers import ARENA_FULL, DONE, NAMES_FULL, SKILLS_FULL, Output, put_name
from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import BACKFILL
from masterystream.core.jit import Record, kernel, wide
from masterystream.core.models.interface import interval, outlook
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.state import SkillRow
from masterystream.core.policy.announcements import MOST_NOTICES, announce, news_of
from masterystream.core.policy.mastery import rounded
from masterystream.core.results import Cause, Outcome, Want
from masterystream.core.state.arena import Arena, Block, make_room, reserve, student_at
from masterystream.core.state.history.labels import label_span
from masterystream.core.state.layout import NOTICES, RECONFIGURED, SKILLS, WITHDRAWN, Student
from masterystream.core.state.workspace import NAME_BYTES, Workspace, skill_row
from masterystream.core.text import mix

_BELIEFS = int(Want.BELIEFS)
_WITH_EVENTS = (1 << WITHDRAWN) - 1


@kernel
def describe_skill(
    params: Parameters, tables: CatalogTables, student: Student, skill: SkillRow, now: int, described: Record
) -> None:
    """Fill in a SKILL_RESULT's figures."""
    row = skill_row(tables, skill.key)
    view = outlook(params, student, skill, row, now)
    low, high = interval(params, skill, view)
    described.p_skill, described.low, described.high = rounded(view.p_skill), rounded(low), rounded(high)
    described.signed_error, described.mastery = rounded(view.signed_error), rounded(view.mastery)
    described.criterion, described.attempts = tables.skills[row].criterion, skill.attempts
    described.status, described.fresh = skill.status, skill.was_fresh


@kernel
def _figures(skill: SkillRow) -> Any:
    figures = mix(mix(skill.attempts, wide(skill.p_skill * 1e6)), wide(skill.successes * 1e3))
    return mix(mix(figures, skill.status), skill.setting)


@kernel
def mark_skills(work: Workspace, student: Student) -> None:
    """Note how every skill stands, before a record that may change any of them."""
    work.scratch[0].mark_count = student.head.counts[SKILLS]
    for position in range(student.head.counts[SKILLS]):
        skill, mark = student.skills[position], work.marks[position]
        mark.key, mark.figures, mark.name = skill.key, _figures(skill), skill.name


@kernel
def _has_changed(work: Workspace, skill: SkillRow, position: int) -> bool:
    count = work.scratch[0].mark_count
    for distance in range(count):
        mark = work.marks[(position + distance) % count]
        if mark.key == skill.key:
            return mark.figures != _figures(skill)
    return True


@kernel
def _choose_skills(work: Workspace, student: Student, result: Record, recomputed: bool) -> tuple[int, int]:
    """Put positions in `reported`. Gives how many the belief event lists, and how many there are in all."""
    scratch, head = work.scratch[0], student.head
    listed = scratch.skill_count if result.outcome == Outcome.COUNTED.value else 0
    for place in range(listed):
        scratch.reported[place] = work.references[place].position
    count, revises = listed, result.outcome == Outcome.APPLIED.value
    if revises or ((recomputed or head.reconfigured) and not result.flags & BACKFILL):
        for position in range(wide(head.counts[SKILLS])):
            skill = student.skills[position]
            chosen = news_of(skill) != 0 or (
                revises and (head.reconfigured or _has_changed(work, skill, position))
            )
            for place in range(listed if chosen else 0):
                chosen &= scratch.reported[place] != position
            scratch.reported[count] = position
            count += chosen
    return count if revises else listed, count


@kernel
def report(
    params: Parameters,
    tables: CatalogTables,
    work: Workspace,
    arena: Arena,
    block: Block,
    output: Output,
    want: int,
) -> int:
    """Describe and announce the skills of the record at the cursor; an answer's are in hand and located.

    Gives DONE, or changes nothing and says what needs more room.
    """
    student, cursor, scratch = student_at(arena.buffer, block), output.names.cursor[0], work.scratch[0]
    result = output.answers[cursor.entry]
    listed, count = _choose_skills(work, student, result, cursor.recomputed != 0)
    announcing, notices, name_bytes = (
        not result.flags & BACKFILL,
        0,
        4 * NAME_BYTES,
    )  # a course, and a task's three
    for number in range(count):
        skill = student.skills[scratch.reported[number]]
        start, end = label_span(student, wide(skill.name))
        notices, name_bytes = notices + (MOST_NOTICES if news_of(skill) else 0), name_bytes + end - start + 1
    if cursor.skills + count > len(output.skills):
        return SKILLS_FULL
    if cursor.name_bytes + name_bytes > len(output.names.text):
        return NAMES_FULL
    reserve(arena, block, wide(NOTICES), student.head.counts[NOTICES] + notices)
    if not make_room(arena, block):
        return ARENA_FULL

    student = student_at(arena.buffer, block)
    head = student.head
    for number in range(count):
        skill, described = student.skills[scratch.reported[number]], output.skills[cursor.skills + number]
        news = news_of(skill) if announcing else 0
        if news or want & _BELIEFS:
            describe_skill(params, tables, student, skill, head.clock, described)
        described.answer, described.news = cursor.entry, news & _WITH_EVENTS
        described.cause = Cause.CONFIGURATION.value if skill.announced & RECONFIGURED else result.cause
        if announcing:
            skill.announced &= ~RECONFIGURED
            announce(student, skill, result.id[1], news, described)
        if want & _BELIEFS:
            described.name = put_name(output.names, student.text[student.labels[skill.name].text_at :])
            cursor.news += described.news != 0
    head.is_rewritten |= count > listed or result.outcome == Outcome.APPLIED.value
    head.reconfigured &= not announcing
    if want & _BELIEFS:
        result.skills_end, cursor.skills = cursor.skills + listed, cursor.skills + count
    return DONE
