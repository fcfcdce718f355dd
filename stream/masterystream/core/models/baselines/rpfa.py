"""Recent PFA: logistic in failures, and in decayed shares of successes by skill and in all."""

import math

from masterystream.core.jit import kernel
from masterystream.core.models.maths import add_to_decayed_mean, sigmoid
from masterystream.core.models.parameters import Parameters, Settings, SkillParameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.state.layout import Student

SKILL_DECAY, STUDENT_DECAY = 0.7, 0.95  # of the two shares


@kernel
def begin_subject(settings: Settings, subject: SubjectRow) -> None:
    subject.decayed_sum, subject.decayed_weight = 1.0, 1.0 + STUDENT_DECAY


@kernel
def begin_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow) -> None:
    skill.average = 1.0 / (1.0 + SKILL_DECAY)


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    failed = math.log(1.0 + skill.failures)
    value = (
        skill_params.start
        + skill_params.rpfa_slope * failed
        + settings.skill_share_weight * (skill.average - 0.5)
    )
    return sigmoid(
        value + settings.student_share_weight * (subject.decayed_sum / subject.decayed_weight - 0.5)
    )


@kernel
def update_student(
    params: Parameters, student: Student, question: Question, score: float, error: float
) -> None:
    add_to_decayed_mean(student.subjects[question.subject], STUDENT_DECAY, score)


@kernel
def update_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow, score: float) -> None:
    # The decayed weight need not be stored: after n answers it is the sum of decay^0 to decay^(n+1).
    weight = (1.0 - SKILL_DECAY ** (skill.attempts + 3.0)) / (1.0 - SKILL_DECAY)
    skill.average += (score - skill.average) / weight
