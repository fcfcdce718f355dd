"""What a model does where its module does not say.

A model either defines `predict`, `learn` and `outlook` itself, as `adaptive` does, or takes them from here
and defines only `chance` and whichever other steps it needs. Sharing them keeps the compiled code small.
"""

import math

from masterystream.core.jit import Array, kernel
from masterystream.core.models import record
from masterystream.core.models.maths import add_to_decayed_mean, clip, logit, sigmoid
from masterystream.core.models.parameters import (
    FEATURES,
    ItemParameters,
    Parameters,
    Settings,
    SkillParameters,
)
from masterystream.core.models.question import Answer, Prediction, Question, SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.models.verbs import by_model
from masterystream.core.state.layout import Student

SKILL_ERROR_STEP = 0.1  # of the moving average of a skill's errors

# The steps of the default verbs.


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    """The uncorrected chance on a skill."""
    return math.nan


@kernel
def chance_without_skills(settings: Settings) -> float:
    """The chance on an item that has no skill: the share of right answers expected of a newcomer."""
    return sigmoid(settings.start)


@kernel
def on_item(p: float, item: ItemParameters) -> float:
    """The chance on this item, given the chance on its skills."""
    return p


@kernel
def corrected(subject: SubjectRow, p: float) -> float:
    """The chance for this student, given the uncorrected one."""
    return p


@kernel
def update_student(
    params: Parameters, student: Student, question: Question, score: float, error: float
) -> None:
    """Take in an answer before its skills do. `error` is the score minus the uncorrected chance."""
    add_to_decayed_mean(student.subjects[question.subject], params.settings[0].error_decay, error)


@kernel
def update_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow, score: float) -> None:
    """Take in an answer on one of its skills. Its successes and failures are already counted."""


@kernel
def skill_estimate(skill_params: SkillParameters, skill: SkillRow, p: float) -> SkillEstimate:
    """Where the student stands on a skill whose corrected chance is `p`."""
    return SkillEstimate(p, p, logit(p), 0.0, float(skill.error_slow), 0.0, 0.0)


_chance = by_model("chance", chance)
_chance_without_skills = by_model("chance_without_skills", chance_without_skills)
_on_item = by_model("on_item", on_item)
_corrected = by_model("corrected", corrected)
_update_student = by_model("update_student", update_student)
_update_skill = by_model("update_skill", update_skill)
_towards = by_model("towards", record.towards)
_skill_estimate = by_model("skill_estimate", skill_estimate)

# The default verbs. `interface.py` says what each is for.


@kernel
def begin_subject(settings: Settings, subject: SubjectRow) -> None:
    subject.decayed_weight = 1.0 + settings.error_decay


@kernel
def begin_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow) -> None:
    pass


@kernel
def predict(
    params: Parameters, student: Student, question: Question, feature_values: Array, with_network: bool
) -> Prediction:
    """The mean of the chances on the item's skills."""
    settings, subject, count = params.settings[0], student.subjects[question.subject], len(question.skills)
    code, features = settings.kind, feature_values.view(FEATURES)[0]
    p = 0.0 if count else _chance_without_skills(code, settings)
    for k in range(count):
        skill = question.skills[k]
        p += _chance(code, settings, params.skills[question.rows[k]], subject, skill) / count
        # The last skill's features suffice: these models are fitted on answers of one skill each.
        features.successes, features.failures = skill.successes, skill.failures
        features.skill_share = skill.average
    features.student_share = subject.decayed_sum / subject.decayed_weight
    p = _on_item(code, p, params.items[question.item_row])
    return Prediction(clip(_corrected(code, subject, p)), p, 0.0, 0.0, 0.0, 0.0)


@kernel
def _corrected_chance(
    settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow
) -> float:
    return clip(
        _corrected(settings.kind, subject, _chance(settings.kind, settings, skill_params, subject, skill))
    )


@kernel
def learn(
    params: Parameters,
    student: Student,
    question: Question,
    prediction: Prediction,
    answer: Answer,
    feature_values: Array,
) -> None:
    """These models count every answer alike, as their authors define them."""
    settings, score = params.settings[0], answer.score
    code, error = settings.kind, score - prediction.p_base
    _update_student(code, params, student, question, score, error)
    for k in range(len(question.skills)):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        _update_skill(code, settings, skill_params, skill, score)
        skill.error_slow += SKILL_ERROR_STEP * (error - skill.error_slow)
        estimate = _corrected_chance(settings, skill_params, student.subjects[question.subject], skill)
        skill.p_skill = _towards(code, skill.p_skill, estimate, score)


@kernel
def outlook(
    settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow, now: int
) -> SkillEstimate:
    p = skill.p_skill or _corrected_chance(settings, skill_params, subject, skill)
    return _skill_estimate(settings.kind, skill_params, skill, p)


@kernel
def interval(settings: Settings, skill: SkillRow, estimate: SkillEstimate) -> tuple[float, float]:
    return math.nan, math.nan


@kernel
def information(settings: Settings, skill: SkillRow, estimate: SkillEstimate, item: ItemParameters) -> float:
    return math.nan
