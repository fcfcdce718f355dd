"""The default model: the Gaussian belief, corrected by the student's own past errors."""

import math

from masterystream.core.jit import Array, Record, kernel
from masterystream.core.layout import Student
from masterystream.core.models import belief
from masterystream.core.models.maths import damping, sigmoid
from masterystream.core.models.parameters import Parameters
from masterystream.core.models.question import Outlook, Question

FAST, MEDIUM, SLOW = 0.6, 0.9, 0.98  # decays of the mean errors
Z_90 = 1.6448536269514722


@kernel
def _student_correction(shared: Record, head: Record) -> float:
    return (
        shared.bias
        + shared.student_fast_weight * head.error_fast
        + shared.student_medium_weight * head.error_medium
        + shared.student_slow_weight * head.error_slow
    )


@kernel
def _skill_correction(shared: Record, skill: Record) -> float:
    return shared.skill_fast_weight * skill.error_fast + shared.skill_slow_weight * skill.error_slow


@kernel
def predict(params: Parameters, student: Student, question: Question, features: Array) -> float:
    shared, head, item = params.shared[0], student.head, params.items[question.item_row]
    count = len(question.skills)
    share = 1.0 / max(count, 1)
    offset = on_ability = on_rate = variance = correction = 0.0
    for k in range(count):
        skill = question.skills[k]
        part = belief.standing(shared, params.skills[question.rows[k]], head, skill, question.now)
        offset += share * part.offset
        on_ability += share * part.on_ability
        on_rate += share * part.on_rate
        variance += share * share * part.variance
        correction += share * _skill_correction(shared, skill)
    if count == 0:
        on_ability, variance = 1.0, shared.level_variance

    ability, rate = belief.student_means(shared, head)
    variance += belief.student_variance(head, on_ability, on_rate)
    shared.mean = offset + on_ability * ability + on_rate * rate
    shared.kappa = damping(variance + item.variance + shared.noise_variance)
    shared.on_ability, shared.on_rate = on_ability, on_rate
    believed = shared.kappa * (shared.mean + item.easiness)
    shared.p_base = sigmoid(believed)
    return sigmoid(shared.belief_weight * believed + correction + _student_correction(shared, head))


@kernel
def learn(params: Parameters, head: Record, question: Question, score: float) -> None:
    shared = params.shared[0]
    p, kappa = shared.p_base, shared.kappa
    error = score - p
    # Failing an item far harder than the skill's usual ones is next to no practice.
    step = min(1.0, score + p / max(sigmoid(kappa * shared.mean), 1e-9))
    share = 1.0 / max(len(question.skills), 1)
    evidence = belief.Evidence(
        kappa * error, kappa * kappa * p * (1.0 - p), shared.on_ability, shared.on_rate, share, step
    )
    for k in range(len(question.skills)):
        skill = question.skills[k]
        belief.update_skill(shared, params.skills[question.rows[k]], head, skill, question.now, evidence)
        skill.error_fast += (1.0 - FAST) * (error - step * skill.error_fast)
        skill.error_slow += (1.0 - MEDIUM) * (error - step * skill.error_slow)
    belief.update_student(shared, head, evidence)
    head.error_fast += (1.0 - FAST) * (error - step * head.error_fast)
    head.error_medium += (1.0 - MEDIUM) * (error - step * head.error_medium)
    head.error_slow += (1.0 - SLOW) * (error - step * head.error_slow)


@kernel
def outlook(shared: Record, curve: Record, head: Record, skill: Record, now: int, ahead: float) -> Outlook:
    """The belief's chance on a typical item, corrected; with `ahead`, after that much more practice."""
    part = belief.standing(shared, curve, head, skill, now)
    ability, rate = belief.student_means(shared, head)
    mean = part.offset + part.on_ability * ability + part.on_rate * rate
    if ahead > 0.0:
        slope = part.rate + skill.rate_by_ability * ability + (1.0 + skill.rate_by_rate) * rate
        mean += part.faded + slope * (math.log(1.0 + skill.practice + ahead) - part.practice)
    variance = part.variance + belief.student_variance(head, part.on_ability, part.on_rate)
    slope = shared.belief_weight * damping(variance + shared.noise_variance)
    logit = slope * mean + _student_correction(shared, head) + _skill_correction(shared, skill)
    p = sigmoid(logit)
    return Outlook(p, p, logit, slope, float(skill.error_slow), variance)


@kernel
def interval(shared: Record, view: Outlook) -> tuple[float, float]:
    """The 5th and 95th percentiles of the chance on a typical item, whose mean is `p_skill`."""
    known = damping(shared.noise_variance)
    middle = view.logit * known / damping(view.variance + shared.noise_variance)
    reach = Z_90 * known * math.sqrt(view.variance)
    return min(sigmoid(middle - reach), view.p_skill), max(sigmoid(middle + reach), view.p_skill)


@kernel
def information(shared: Record, item: Record, view: Outlook) -> float:
    """The fall in the entropy of the student's logit, in bits: its variance v becomes v (1 - W v)."""
    kappa = damping(view.variance + item.variance + shared.noise_variance)
    p = sigmoid(view.logit + view.slope * item.easiness)
    return -0.5 * math.log2(1.0 - kappa * kappa * p * (1.0 - p) * view.variance)
