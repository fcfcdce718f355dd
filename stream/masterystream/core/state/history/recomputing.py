"""What follows a recomputation: announcements go back on the skills, and announced mastery is kept."""

from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import Kind
from masterystream.core.jit import kernel, routine, wide
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.state import SkillRow
from masterystream.core.policy.announcements import news_of, told
from masterystream.core.policy.settings import is_blank
from masterystream.core.state.arena import Arena, Block, make_room, student_at
from masterystream.core.state.beliefs import keep_skills, question_for, reserve_skills
from masterystream.core.state.history.labels import label_text
from masterystream.core.state.history.rows import append_row, blank_row, reserve_rows, rows_held
from masterystream.core.state.history.timeline import place
from masterystream.core.state.layout import MASTERED, NOTICES, RECONFIGURED, SKILLS, Student
from masterystream.core.state.workspace import Workspace, take_listed_skills
from masterystream.core.text import ABSENT


@routine
def restore_announcements(
    params: Parameters, tables: CatalogTables, work: Workspace, arena: Arena, block: Block
) -> bool:
    """Go through the notices again. False if the arena is full.

    A noticed or marked skill that has lost all its answers gets a blank row, so that this can be reported.
    """
    student = student_at(arena.buffer, block)
    notices = wide(student.head.counts[NOTICES])
    for position in range(student.head.counts[SKILLS]):
        student.skills[position].announced = 0
    for number in range(notices + work.scratch[0].mark_count):
        label = student.notices[number].skill if number < notices else work.marks[number - notices].name
        take_listed_skills(work, tables, label_text(student, label))
        reserve_skills(work, arena, block, student, wide(0))
        if not make_room(arena, block):
            return False
        student = student_at(arena.buffer, block)
        if work.scratch[0].skill_count == 0:
            continue
        if work.references[0].position == ABSENT:
            head = student.head
            question = question_for(
                params, tables, work, student, head.config, wide(ABSENT), head.clock, False
            )
            keep_skills(work, student, question.subject)
        if number < notices:
            skill = student.skills[work.references[0].position]
            skill.announced = told(wide(skill.announced), wide(student.notices[number].kind))
    student.head.is_rewound = False
    return True


@kernel
def drop_blank_skills(student: Student) -> None:
    """Those that `restore_announcements` added are last, and go once nothing is left to say of them."""
    counts = student.head.counts
    while counts[SKILLS] > 0 and is_blank(student.skills[counts[SKILLS] - 1]):
        if student.skills[counts[SKILLS] - 1].announced & MASTERED:
            break
        counts[SKILLS] -= 1


@kernel
def _would_be_lost(skill: SkillRow) -> bool:
    return skill.announced & ~skill.status & MASTERED != 0


@routine
def keep_announced_mastery(arena: Arena, block: Block) -> bool:
    """After a change of configuration, add a row for each mastery that it would take away."""
    student, count = student_at(arena.buffer, block), 0
    for position in range(student.head.counts[SKILLS]):
        count += _would_be_lost(student.skills[position])
    reserve_rows(arena, block, rows_held(student.head) + count)
    if not make_room(arena, block):
        return False
    student = student_at(arena.buffer, block)
    for position in range(student.head.counts[SKILLS]):
        skill = student.skills[position]
        if _would_be_lost(skill):
            row = blank_row(student, Kind.KEPT_MASTERY.value)
            row.skills, row.score = skill.name, skill.successes
            place(student, append_row(student), False)
        elif news_of(skill):
            skill.announced |= RECONFIGURED
    return True
