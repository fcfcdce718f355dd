"""The start of the history of a student from format 1: their beliefs, in place of the answers."""

import numpy as np

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Record, kernel, wide
from masterystream.core.models.interface import outlook
from masterystream.core.models.maths import logit
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.policy.mastery import PLATEAU_AFTER
from masterystream.core.results import Rule
from masterystream.core.state.layout import GRID, MASTERED, SET_ASIDE, START, STUCK, HistoryRow, Student
from masterystream.core.state.migrations import format_1

_HEAD, _SKILL = format_1.HEAD, format_1.SKILL
_HEAD_BYTES = _HEAD.itemsize


@kernel
def _old_head(student: Student) -> Record:
    return student.start.view(np.uint8)[:_HEAD_BYTES].view(_HEAD)[0]


@kernel
def start_clock(student: Student) -> int:
    return _old_head(student).clock if student.head.counts[START] else NO_TIME


@kernel
def _is_same_model(params: Parameters, student: Student) -> bool:
    return _old_head(student).model_kind == params.settings[0].kind


@kernel
def _copy_subject(old: Record, subject: SubjectRow) -> None:
    subject.ability, subject.rate, subject.covariance = old.ability, old.rate, old.covariance
    subject.ability_variance, subject.rate_variance = old.ability_variance, old.rate_variance
    subject.error_fast, subject.error_medium, subject.error_slow = (
        old.error_fast,
        old.error_medium,
        old.error_slow,
    )
    subject.decayed_sum, subject.decayed_weight = old.decayed_sum, old.decayed_weight
    subject.slope_steps, subject.streak = old.slope_steps, old.streak
    subject.answers = old.sequence


@kernel
def _copy_belief(old: Record, skill: SkillRow) -> None:
    skill.level, skill.rate, skill.faded = old.level, old.rate, old.faded
    skill.level_by_ability, skill.level_by_rate = old.level_by_ability, old.level_by_rate
    skill.rate_by_ability, skill.rate_by_rate = old.rate_by_ability, old.rate_by_rate
    skill.level_variance, skill.covariance, skill.rate_variance = (
        old.level_variance,
        old.covariance,
        old.rate_variance,
    )
    skill.practice, skill.known, skill.average = old.practice, old.known, old.average
    skill.error_fast, skill.error_slow = old.error_fast, old.error_slow


@kernel
def _estimate_belief(params: Parameters, old: Record, skill: SkillRow) -> None:
    """Another kind of model kept other numbers, so the last figure that it gave stands in for them."""
    last = old.trail[(old.attempts - 1) % len(old.trail)] / 255
    skill.p_skill = skill.known = skill.average = min(max(last, 0.01), 0.99)
    skill.p_skill_variance = skill.level_variance
    skill.level = logit(float(skill.average)) - params.settings[0].start


@kernel
def _fill_record(old: Record, skill: SkillRow) -> None:
    """Format 1 did not tell repeats apart, so all its answers count as fresh."""
    skill.fresh, skill.wrong, skill.results = old.attempts, wide(old.failures + 0.5), old.history
    skill.credit, skill.was_fresh, skill.run = 1.0, True, 0
    while skill.run < min(old.attempts, 16) and old.history >> skill.run & 1 == old.history & 1:
        skill.run += 1
    skill.run *= 1 if old.history & 1 else -1
    skill.undecided = 0 if old.status & format_1.MASTERED else min(old.attempts, PLATEAU_AFTER - 1)
    skill.rule = Rule.EARLIER_CONFIGURATION.value if old.status & (format_1.MASTERED | format_1.STUCK) else 0


@kernel
def carry_student(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    """The row's `choice` counts the CARRIED_ANSWER rows that follow, which bring the sequence up to date."""
    old, head = _old_head(student), student.head
    head.sequence, head.retries, head.clock, head.signed_error = (
        old.sequence - row.choice,
        old.retries,
        old.clock,
        row.score,
    )
    head.dated = old.clock != NO_TIME
    if _is_same_model(params, student):
        _copy_subject(old, student.subjects[question.subject])
        grid = student.start[format_1.GRID_AT : format_1.SKILLS_AT].view(np.float32)
        for point in range(head.counts[GRID]):
            student.grid[point] = grid[point]


@kernel
def carry_skill(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    """The row's `choice` is the skill's old position. Of two skills that are now one, the fuller stands."""
    old, skill = student.start[format_1.SKILLS_AT + row.choice :].view(_SKILL)[0], question.skills[0]
    if old.attempts < skill.attempts:
        return
    skill.time, skill.attempts, skill.sequence = old.time, old.attempts, old.sequence
    skill.history, skill.stint, skill.successes, skill.failures = (
        old.history,
        old.stint,
        old.successes,
        old.failures,
    )
    for point in range(len(old.trail)):
        skill.trail[point] = old.trail[point]
    _fill_record(old, skill)
    skill.status = (
        (MASTERED if old.status & format_1.MASTERED else 0)
        | (STUCK if old.status & format_1.STUCK else 0)
        | (SET_ASIDE if old.status & format_1.SET_ASIDE else 0)
    )
    if _is_same_model(params, student):
        _copy_subject(_old_head(student), student.subjects[question.subject])
        _copy_belief(old, skill)
        skill.p_skill = 0.0  # so that it is worked out from the belief, as format 1 did on every read
        estimate = outlook(params, student, skill, question.rows[0], skill.time)
        skill.p_skill, skill.p_skill_variance = estimate.p_skill, estimate.variance
    else:
        _estimate_belief(params, old, skill)


@kernel
def carry_answer(params: Parameters, student: Student, question: Question, row: HistoryRow) -> None:
    student.head.sequence += 1
    student.head.clock = row.time
