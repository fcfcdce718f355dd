"""The nine simpler models. Each gives a skill's chance from a few counts; three then correct it."""

import math

from masterystream.core.jit import Record, kernel
from masterystream.core.models import beta, bkt
from masterystream.core.models.maths import clip, logit, sigmoid
from masterystream.core.models.names import AFM, AFM_ERROR, AFM_RATE, BETA, BKT, EMA, RPFA
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Outlook, Prediction, Question
from masterystream.core.state.layout import Student

EMA_STEP = 0.1
SKILL_DECAY, STUDENT_DECAY = 0.7, 0.95  # of rpfa's shares of successes
MARGIN = 0.005  # a corrected chance stays this far from 0 and 1
SLOPE_STEP, SLOPE_MARGIN = 0.1, 0.005
SLOPE_REACH = 31  # steps either way from the population's slope
SLOPE_GRID = 2 * SLOPE_REACH + 1


@kernel
def _decay(shared: Record) -> float:
    if shared.kind == RPFA:
        return STUDENT_DECAY
    return 1.0 if shared.kind == AFM_RATE else shared.error_decay


@kernel
def begin_student(shared: Record, head: Record) -> None:
    head.decayed_sum = 1.0 if shared.kind == RPFA else 0.0
    head.decayed_weight = 1.0 + _decay(shared)


@kernel
def begin_skill(shared: Record, skill: Record) -> None:
    skill.average = 0.5 if shared.kind == EMA else 1.0 / (1.0 + SKILL_DECAY)


@kernel
def _chance(shared: Record, curve: Record, head: Record, skill: Record, ahead: float) -> float:
    """The uncorrected chance on a skill; with `ahead`, as the model expects it after that many answers."""
    kind = shared.kind
    if kind == EMA:
        return float(skill.average)
    if kind == BKT:
        return bkt.chance(curve, bkt.known_after(curve, float(skill.known), ahead))
    successes, failures = float(skill.successes), float(skill.failures)
    so_far = (1.0 + successes) / (2.0 + successes + failures)
    if kind == BETA:
        return so_far
    if kind == AFM or kind == AFM_ERROR or kind == AFM_RATE:  # noqa: SIM109 (slower when compiled)
        slope = curve.slope + SLOPE_STEP * head.slope_steps
        return sigmoid(curve.start + slope * math.log(1.0 + successes + failures + ahead))
    failed = math.log(1.0 + failures + ahead * (1.0 - so_far))
    if kind == RPFA:
        value = curve.start + curve.rpfa_slope * failed + shared.skill_share_weight * (skill.average - 0.5)
        return sigmoid(value + shared.student_share_weight * (head.decayed_sum / head.decayed_weight - 0.5))
    succeeded = math.log(1.0 + successes + ahead * so_far)
    return sigmoid(curve.start + curve.success_slope * succeeded + curve.failure_slope * failed)


@kernel
def _corrected(shared: Record, head: Record, p: float) -> float:
    """Plus the student's mean of score minus uncorrected chance, for the models that add it."""
    if shared.kind < AFM_ERROR:
        return p
    return min(max(p + head.decayed_sum / head.decayed_weight, MARGIN), 1.0 - MARGIN)


@kernel
def predict(params: Parameters, head: Record, question: Question, features: Record) -> Prediction:
    """The mean over the item's skills. With none, the share of right answers expected of a newcomer."""
    shared, count = params.shared[0], len(question.skills)
    p = 0.0 if count else 0.5 if shared.kind <= EMA else sigmoid(shared.start)
    for k in range(count):
        skill = question.skills[k]
        p += _chance(shared, params.skills[question.rows[k]], head, skill, 0.0) / count
        # These models are fitted on answers of one skill each.
        features.successes, features.failures = skill.successes, skill.failures
        features.skill_share = skill.average
    features.student_share = head.decayed_sum / head.decayed_weight
    if shared.kind <= EMA:
        p = beta.on_item(p, params.items[question.item_row])
    return Prediction(clip(_corrected(shared, head, p)), p, 0.0, 0.0, 0.0, 0.0)


@kernel
def learn(
    params: Parameters, student: Student, question: Question, prediction: Prediction, score: float
) -> None:
    shared, head = params.shared[0], student.head
    error = score - prediction.p_base
    if shared.kind == AFM_RATE:
        _adjust_slope(params, student, question, score)
    decay = _decay(shared)
    head.decayed_sum = decay * head.decayed_sum + (score if shared.kind == RPFA else error)
    head.decayed_weight = decay * head.decayed_weight + 1.0

    for k in range(len(question.skills)):
        skill = question.skills[k]
        if shared.kind == EMA:
            skill.average += EMA_STEP * (score - skill.average)
        elif shared.kind == BKT:
            skill.known = bkt.after(params.skills[question.rows[k]], float(skill.known), score)
        elif shared.kind == RPFA:
            # N / D kept as one number: after n answers D is the sum of d^0 to d^(n+1).
            weight = (1.0 - SKILL_DECAY ** (skill.attempts + 3.0)) / (1.0 - SKILL_DECAY)
            skill.average += (score - skill.average) / weight
        skill.error_slow += 0.1 * (error - skill.error_slow)


@kernel
def _adjust_slope(params: Parameters, student: Student, question: Question, score: float) -> None:
    """Add this answer's squared error at every slope on the grid, and step towards the better neighbour."""
    head, squares, count = student.head, student.grid, len(question.skills)
    for k in range(count):
        curve, skill = params.skills[question.rows[k]], question.skills[k]
        practice = math.log(1.0 + skill.successes + skill.failures)
        odds = math.exp(-curve.start - (curve.slope - SLOPE_STEP * SLOPE_REACH) * practice)
        factor = math.exp(-SLOPE_STEP * practice)
        for point in range(SLOPE_GRID):
            squares[point] += (score - 1.0 / (1.0 + odds)) ** 2 / count
            odds *= factor
    at, answers = SLOPE_REACH + int(head.slope_steps), head.sequence + 1.0
    advantage = math.sqrt(squares[at - 1] / answers) - math.sqrt(squares[at + 1] / answers)
    if abs(advantage) > SLOPE_MARGIN:
        steps = head.slope_steps + math.copysign(1.0, advantage)
        head.slope_steps = min(max(steps, 1.0 - SLOPE_REACH), SLOPE_REACH - 1.0)


@kernel
def outlook(shared: Record, curve: Record, head: Record, skill: Record, ahead: float) -> Outlook:
    p = clip(_corrected(shared, head, _chance(shared, curve, head, skill, ahead)))
    error = float(skill.error_slow)
    if shared.kind <= EMA:
        return Outlook(p, p, beta.STEEPNESS * (p - 0.5), 1.0, error, 0.0, 0.0)
    mastery = bkt.known_after(curve, float(skill.known), ahead) if shared.kind == BKT else p
    return Outlook(p, mastery, logit(p), 0.0, error, 0.0, 0.0)
