"""What explains a skill's verdict: its state in a word, who decided, and how far off mastery is."""

from masterystream.core.inputs.entry import NO_TIME, Setting
from masterystream.core.jit import Record, kernel, routine, wide
from masterystream.core.models.interface import learn, outlook, predict
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow
from masterystream.core.policy.mastery import FEWEST_RIGHT, REVIEW_MARGIN, is_rested, mastery_rule
from masterystream.core.results import Rule, State
from masterystream.core.state.layout import GRID, KEPT, MASTERED, PASSED, PLATEAUED, STUCK, Student
from masterystream.core.state.workspace import Workspace
from masterystream.core.text import ABSENT

STRUGGLING_BELOW = 0.5
FURTHEST = 30  # right answers that are looked ahead


@kernel
def _state(skill: SkillRow, standing: Record) -> int:
    if skill.status & MASTERED:
        return State.MASTERED.value
    if skill.setting == Setting.UNLOCKED.value:
        return State.UNLOCKED.value
    if skill.status & (STUCK | PLATEAUED):
        return State.STUCK.value if skill.status & STUCK else State.PLATEAUED.value
    if skill.status & PASSED:
        return State.PLACED.value
    is_low = standing.p_skill < STRUGGLING_BELOW
    # A low figure is called struggling only once its interval, if it has one, rules mastery out.
    if skill.fresh < FEWEST_RIGHT or (is_low and standing.high >= standing.criterion):
        return State.TOO_LITTLE_EVIDENCE.value
    return State.STRUGGLING.value if is_low else State.LEARNING.value


@routine
def _right_answers_needed(
    params: Parameters, work: Workspace, real: Student, skill: SkillRow, row: int, now: int, criterion: float
) -> int:
    """Give right answers to fresh, typical items in the name of a copy of the student, until mastery."""
    student = Student(
        real.head,
        real.history,
        real.labels,
        real.text,
        real.notices,
        real.courses,
        real.start,
        real.groups,
        real.goals,
        real.skills,
        work.subjects,
        work.grid,
        real.timeline,
        real.recent,
        real.by_id,
        real.snapshot,
    )
    for point in range(real.head.counts[GRID]):
        work.grid[point] = real.grid[point]
    work.subjects[0], work.skills[0], work.items[0] = real.subjects[skill.subject], skill, params.items[-1]
    scratch, copy, typical = (
        work.scratch[0],
        work.skills[0],
        Parameters(params.settings, params.skills, work.items),
    )
    scratch.rows[0], copy.subject, work.items[0].guess, work.items[0].generated = row, 0, skill.luck, 1
    question = Question(
        skill.key, wide(0), now, work.skills[:1], scratch.rows[:1], wide(ABSENT), wide(0), now != NO_TIME
    )
    features, with_network = scratch.features[:], row < 0  # False, but no literal, which would compile anew
    for count in range(1, FURTHEST + 1):
        prediction = predict(typical, student, question, features, with_network)
        learn(typical, student, question, prediction, 1.0, features)
        copy.attempts, copy.time = copy.attempts + 1, now
        mastery = outlook(typical, student, copy, row, now).mastery
        if mastery_rule(params.settings[0], copy, mastery, criterion) != Rule.NONE.value:
            return count
    return ABSENT


@kernel
def explain(
    params: Parameters,
    work: Workspace,
    student: Student,
    skill: SkillRow,
    row: int,
    now: int,
    standing: Record,
) -> None:
    """Complete a STANDING whose figures are filled in."""
    is_set, is_mastered = skill.setting != Setting.AUTO.value, skill.status & MASTERED != 0
    standing.state, standing.rule = _state(skill, standing), skill.rule
    if skill.status & KEPT:
        standing.rule = Rule.EARLIER_CONFIGURATION.value
    if skill.setting == Setting.MASTERED.value or standing.state == State.UNLOCKED.value:
        standing.rule = Rule.TEACHER.value
    standing.time = skill.time if skill.attempts else NO_TIME
    standing.successes, standing.failures = skill.successes, skill.failures
    standing.fresh_answers, standing.results = skill.fresh, skill.results
    standing.review_due = (
        is_mastered
        and not is_set
        and (is_rested(skill, now) or skill.run < 0)
        and standing.criterion - standing.mastery > REVIEW_MARGIN
    )
    standing.needed = 0
    if not is_mastered:
        standing.needed = _right_answers_needed(params, work, student, skill, row, now, standing.criterion)
