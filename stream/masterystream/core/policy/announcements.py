"""What the platform has been told of each skill, which is kept apart from what is true of it."""

from typing import Any

from masterystream.core.jit import Record, kernel, wide
from masterystream.core.models.state import SkillRow
from masterystream.core.state.layout import (
    BECAME_PLATEAUED,
    BECAME_STUCK,
    LOST,
    MASTERED,
    NOTICES,
    PLATEAUED,
    REACHED,
    STUCK,
    WITHDRAWN,
    Student,
)

MOST_NOTICES = 3  # that one record can cause for one skill


@kernel
def told(announced: int, kind: int) -> int:
    """A skill's `announced` after a notice. Stuck and plateaued are said once between masteries."""
    if kind == REACHED:
        return MASTERED
    if kind == LOST:
        return announced & ~MASTERED
    if kind == WITHDRAWN:
        return announced & MASTERED
    return announced | (STUCK if kind == BECAME_STUCK else PLATEAUED)


@kernel
def news_of(skill: SkillRow) -> int:
    """The notices that would bring the platform up to date, a bit for each kind."""
    status, announced = wide(skill.status), wide(skill.announced)
    news = 0
    if (status ^ announced) & MASTERED:
        news |= 1 << (REACHED if status & MASTERED else LOST)
    if status & ~announced & STUCK:
        news |= 1 << BECAME_STUCK
    if status & ~announced & PLATEAUED:
        news |= 1 << BECAME_PLATEAUED
    if skill.attempts == 0 and announced & (STUCK | PLATEAUED):
        news |= 1 << WITHDRAWN  # it makes no event, but lets a skill that starts afresh be announced afresh
    return news


@kernel
def announce(student: Student, skill: SkillRow, record_key: Any, news: int, described: Record) -> None:
    """Keep each notice, so that it survives a recomputation, and a record sent again gets the same news."""
    head = student.head
    for kind in range(WITHDRAWN + 1):
        if news & 1 << kind:
            skill.announced = told(wide(skill.announced), kind)
            notice = student.notices[head.counts[NOTICES]]
            head.counts[NOTICES] += 1
            notice.record, notice.sequence, notice.attempts = record_key, head.sequence, skill.attempts
            notice.skill, notice.kind, notice.cause = skill.name, kind, described.cause
            notice.p_skill, notice.low, notice.high = described.p_skill, described.low, described.high
            notice.criterion = described.criterion
