"""The verbs that the engine uses, each answered by the model that the parameters name."""

import math

from masterystream.core.jit import Array, Record, kernel
from masterystream.core.models import adaptive, baselines, belief, beta, traits
from masterystream.core.models.names import ADAPTIVE, BETA
from masterystream.core.models.parameters import FEATURES, Parameters
from masterystream.core.models.question import Outlook, Prediction, Question
from masterystream.core.state.layout import Student


@kernel
def begin_student(params: Parameters, student: Student) -> None:
    """Set a zeroed head to the prior."""
    shared = params.shared[0]
    if shared.kind == ADAPTIVE:
        traits.begin(shared, student.head)
    else:
        baselines.begin_student(shared, student.head)


@kernel
def begin_skill(params: Parameters, skill: Record, row: int) -> None:
    """Set a zeroed skill to the prior."""
    shared, curve = params.shared[0], params.skills[row]
    skill.known = curve.known
    if shared.kind == ADAPTIVE:
        belief.begin_skill(shared, curve, skill)
    else:
        baselines.begin_skill(shared, skill)


@kernel
def predict(
    params: Parameters, student: Student, question: Question, features: Array, with_network: bool
) -> Prediction:
    """The chance of a right answer. Changes no student, and leaves what fitting needs in `features`."""
    if params.shared[0].kind == ADAPTIVE:
        return adaptive.predict(params, student.head, student.recent, question, features, with_network)
    return baselines.predict(params, student.head, question, features.view(FEATURES)[0])


@kernel
def learn(
    params: Parameters, student: Student, question: Question, prediction: Prediction, score: float
) -> None:
    """Take in the answer to a question, given what `predict` said of it."""
    if params.shared[0].kind == ADAPTIVE:
        adaptive.learn(params, student.head, question, prediction, float(score))
    else:
        baselines.learn(params, student, question, prediction, float(score))
    for k in range(len(question.skills)):
        question.skills[k].successes += score
        question.skills[k].failures += 1.0 - score


@kernel
def _outlook(shared: Record, curve: Record, head: Record, skill: Record, now: int, ahead: float) -> Outlook:
    if shared.kind == ADAPTIVE:
        return adaptive.outlook(shared, curve, head, skill, now, ahead)
    return baselines.outlook(shared, curve, head, skill, ahead)


@kernel
def outlook(params: Parameters, student: Student, skill: Record, row: int, now: int) -> Outlook:
    return _outlook(params.shared[0], params.skills[row], student.head, skill, now, 0.0)


@kernel
def prospect(params: Parameters, student: Student, skill: Record, row: int, now: int, answers: int) -> float:
    """The measure of mastery that the model expects after that many more answers on the skill."""
    return _outlook(params.shared[0], params.skills[row], student.head, skill, now, float(answers)).mastery


@kernel
def interval(params: Parameters, skill: Record, view: Outlook) -> tuple[float, float]:
    """The 90% interval of `p_skill`, or NaN for a model that keeps no uncertainty."""
    shared = params.shared[0]
    if shared.kind == ADAPTIVE:
        return adaptive.interval(view)
    if shared.kind == BETA:
        return beta.interval(shared, 1.0 + skill.successes, 1.0 + skill.failures)
    return math.nan, math.nan


@kernel
def information(params: Parameters, skill: Record, view: Outlook, item_row: int) -> float:
    """The bits that an answer to the item is expected to give about the student, or NaN likewise."""
    shared, item = params.shared[0], params.items[item_row]
    if shared.kind == ADAPTIVE:
        return adaptive.information(shared, item, view)
    if shared.kind == BETA:
        return beta.information(1.0 + skill.successes, 1.0 + skill.failures, item)
    return math.nan
