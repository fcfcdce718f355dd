"""What overrides the mastery rules: a teacher's setting, a placement, and an earlier configuration."""

from masterystream.core.inputs.entry import Setting
from masterystream.core.jit import Array, kernel
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow
from masterystream.core.state.beliefs import fresh_skill
from masterystream.core.state.layout import KEPT, MASTERED, NO_LABEL, PASSED, STUCK, HistoryRow, Student


@kernel
def lift_settings(skills: Array) -> None:
    """Give the skills their status by the rules alone, which go on being applied beneath a setting."""
    for place in range(len(skills)):
        if skills[place].setting != Setting.AUTO.value:
            skills[place].status = skills[place].earned


@kernel
def impose_settings(skills: Array) -> None:
    for place in range(len(skills)):
        skill = skills[place]
        if not skill.status & MASTERED:
            skill.status &= ~KEPT
        if skill.status & STUCK:  # which overrules a placement test
            skill.status &= ~PASSED
        skill.earned = skill.status
        if skill.setting == Setting.MASTERED.value:
            skill.status = MASTERED
        elif skill.setting == Setting.UNLOCKED.value:
            skill.status |= PASSED


@kernel
def is_blank(skill: SkillRow) -> bool:
    """Whether the row says nothing of the student, as when all of the skill's answers were voided."""
    return skill.attempts == 0 and skill.status == 0 and skill.set_by == NO_LABEL


@kernel
def set_skill(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    for place in range(len(question.skills)):
        skill = question.skills[place]
        if row.choice == Setting.RESET.value:
            key, name, announced, subject = skill.key, skill.name, skill.announced, int(skill.subject)
            fresh_skill(params, student, question.skills, place, key, question.rows[place], subject)
            skill.name, skill.announced = name, announced
        else:
            skill.setting = row.choice
        skill.set_by = row.note


@kernel
def keep_mastery(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    """The row's score is the successes that the skill then had. Voiding most of those ends the mastery."""
    for place in range(len(question.skills)):
        skill = question.skills[place]
        if not skill.status & MASTERED and 2 * skill.successes >= row.score:
            skill.status = MASTERED | KEPT


@kernel
def place_skill(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    for place in range(len(question.skills)):
        if not question.skills[place].status & MASTERED:
            question.skills[place].status |= PASSED
