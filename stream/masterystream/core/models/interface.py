"""The verbs that the engine uses. Each runs the kernel of that name in the model's module.

`defaults.py` has the signature of each, and serves a model that does not define it.
"""

from masterystream.core.jit import Array, kernel
from masterystream.core.models import defaults, record
from masterystream.core.models.maths import forgetting_time
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Answer, Prediction, Question, SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.models.verbs import by_model
from masterystream.core.state.layout import Student

_begin_subject = by_model("begin_subject", defaults.begin_subject)
_begin_skill = by_model("begin_skill", defaults.begin_skill)
_predict = by_model("predict", defaults.predict)
_learn = by_model("learn", defaults.learn)
_outlook = by_model("outlook", defaults.outlook)
_interval = by_model("interval", defaults.interval)
_information = by_model("information", defaults.information)


@kernel
def begin_subject(params: Parameters, subject: SubjectRow) -> None:
    """Set a zeroed subject to the prior."""
    settings = params.settings[0]
    _begin_subject(settings.kind, settings, subject)


@kernel
def begin_skill(params: Parameters, skill: SkillRow, row: int) -> None:
    """Set a zeroed skill to the prior."""
    settings, skill_params = params.settings[0], params.skills[row]
    skill.known = skill_params.known
    _begin_skill(settings.kind, settings, skill_params, skill)


@kernel
def predict(
    params: Parameters, student: Student, question: Question, features: Array, with_network: bool
) -> Prediction:
    """The chance of a right answer. Changes no student, and leaves what fitting needs in `features`.

    Without the network, `p_correct` is rougher and `features` incomplete, but `learn` does just the same.
    """
    return _predict(params.settings[0].kind, params, student, question, features, with_network)


@kernel
def learn(
    params: Parameters,
    student: Student,
    question: Question,
    prediction: Prediction,
    score: float,
    features: Array,
) -> None:
    """Take in the answer to a question, given what `predict` said of it, and set its skills' `p_skill`."""
    item = params.items[question.item_row]
    answer = Answer(float(score), record.is_fresh(student, question, item))
    for k in range(len(question.skills)):
        skill = question.skills[k]
        skill.successes += score
        skill.failures += 1.0 - score
        skill.was_fresh = answer.fresh
        if answer.fresh:
            record.add(skill, item, answer.score)
    _learn(params.settings[0].kind, params, student, question, prediction, answer, features)
    subject = student.subjects[question.subject]
    subject.answers += 1.0
    subject.last_score = 2.0 * score - 1.0


@kernel
def outlook(params: Parameters, student: Student, skill: SkillRow, row: int, now: int) -> SkillEstimate:
    """Where the student stands on the skill now."""
    settings, subject = params.settings[0], student.subjects[skill.subject]
    now = forgetting_time(student.head.clock, now)
    return _outlook(settings.kind, settings, params.skills[row], subject, skill, now)


@kernel
def interval(params: Parameters, skill: SkillRow, estimate: SkillEstimate) -> tuple[float, float]:
    """The 90% interval of `p_skill`, or NaN for a model that keeps no uncertainty."""
    settings = params.settings[0]
    return _interval(settings.kind, settings, skill, estimate)


@kernel
def information(params: Parameters, skill: SkillRow, estimate: SkillEstimate, item_row: int) -> float:
    """The bits that an answer to the item is expected to give about the student, or NaN likewise."""
    settings = params.settings[0]
    return _information(settings.kind, settings, skill, estimate, params.items[item_row])
