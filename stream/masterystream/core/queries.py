"""Compiled questions about students. None of them changes what is known of a student."""

from masterystream.core.buffers import Names, describe_skill, put_name
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array, entry_point, wide
from masterystream.core.models.interface import outlook
from masterystream.core.policy.eligibility import course_named, course_of, situation_of
from masterystream.core.policy.recommendation import recommend
from masterystream.core.state.arena import Memory, head_at, student_at
from masterystream.core.state.layout import SKILLS
from masterystream.core.state.workspace import skill_row
from masterystream.core.step import Setup, welcome
from masterystream.core.text import ABSENT, end_of, key_of, mix


@entry_point
def measure_skills(memory: Memory, slots: Array) -> tuple[int, int]:
    """How many skills these students have, and a bound on the bytes of their names."""
    count = size = 0
    for slot in slots:
        place = memory.places[slot]
        count += head_at(memory.blocks, place.offset).counts[SKILLS]
        size += len(student_at(memory.blocks, place).text)
    return count, size


@entry_point
def describe_skills(
    setup: Setup, memory: Memory, slots: Array, now: int, skills: Array, names: Names
) -> None:
    count = 0
    for number in range(len(slots)):
        student = student_at(memory.blocks, memory.places[slots[number]])
        when = student.head.clock if now == NO_TIME else now
        for position in range(student.head.counts[SKILLS]):
            skill, described = student.skills[position], skills[count]
            row = skill_row(setup.tables, skill.key)
            view = outlook(setup.params, student, skill, row, when)
            describe_skill(setup.params, skill, view, setup.tables.skills[row].criterion, described)
            described.name, described.answer = put_name(names, student.text[skill.name_at :]), number
            count += 1


@entry_point
def list_tasks(
    setup: Setup,
    memory: Memory,
    slot: int,
    request: Array,
    asked: Array,
    now: int,
    tasks: Array,
    names: Names,
) -> int:
    """Fill in `tasks`, and give how many. `request` names the student, the course and any skills."""
    tables, scratch, place = setup.tables, setup.work.scratch[0], memory.places[slot]
    if not welcome(setup, memory, place):
        return 0
    student = student_at(memory.blocks, place)
    course_at = end_of(request, wide(0)) + 1
    life_key = mix(key_of(request, wide(0), course_at - 1), student.head.generation)
    end = end_of(request, course_at)
    if end == course_at:
        course = course_of(tables, student)
    else:
        course = course_named(tables, key_of(request, course_at, end))
    for number in range(len(asked)):
        start, end = end + 1, end_of(request, end + 1)
        asked[number] = key_of(request, start, end)

    here = situation_of(tables, setup.work, student, course)
    when = student.head.clock if now == NO_TIME else now
    for count in range(len(tasks)):
        scratch.taken_count = count
        item_row = recommend(setup.params, here, life_key, when, setup.assess, asked, names, tasks[count])
        if item_row == ABSENT:
            return max(count, 1)  # with no item at all, the one task says why
        scratch.taken[count] = item_row
    return len(tasks)
