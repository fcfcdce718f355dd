"""The default model: the Gaussian belief, corrected by the student's own past errors."""

import math

from masterystream.core.jit import Array, kernel
from masterystream.core.models.adaptive import belief, network, p_skill, traits
from masterystream.core.models.adaptive.features import describe
from masterystream.core.models.baselines import bkt
from masterystream.core.models.maths import clip, damping, forgetting_time, sigmoid
from masterystream.core.models.parameters import (
    FEATURES,
    ItemParameters,
    Parameters,
    Settings,
    SkillParameters,
)
from masterystream.core.models.question import Answer, Prediction, Question, SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.state.layout import Student

FAST, MEDIUM, SLOW = 0.6, 0.9, 0.98  # decays of the mean errors

begin_subject = traits.begin
begin_skill = belief.begin_skill
interval = p_skill.interval


@kernel
def _student_correction(settings: Settings, subject: SubjectRow) -> float:
    return (
        settings.bias
        + settings.student_fast_weight * subject.error_fast
        + settings.student_medium_weight * subject.error_medium
        + settings.student_slow_weight * subject.error_slow
    )


@kernel
def _skill_correction(settings: Settings, skill: SkillRow, jump: float) -> float:
    errors = settings.skill_fast_weight * skill.error_fast + settings.skill_slow_weight * skill.error_slow
    return errors + settings.jump_weight * jump


@kernel
def predict(
    params: Parameters, student: Student, question: Question, feature_values: Array, with_network: bool
) -> Prediction:
    subject = student.subjects[question.subject]
    settings, item, features = (
        params.settings[0],
        params.items[question.item_row],
        feature_values.view(FEATURES)[0],
    )
    g, now, count = (
        traits.current(subject),
        forgetting_time(student.head.clock, question.now),
        len(question.skills),
    )
    share = 1.0 / max(count, 1)
    offset = on_ability = on_rate = variance = correction = jumps = 0.0
    for k in range(count):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        part, jump = (
            belief.standing(settings, skill_params, g, skill, now),
            p_skill.jump(skill_params, skill) if settings.jump_weight or settings.has_network else 0.0,
        )
        offset += share * part.offset
        on_ability += share * part.on_ability
        on_rate += share * part.on_rate
        variance += share * share * part.variance
        correction += share * _skill_correction(settings, skill, jump)
        jumps += share * jump
    if count == 0:
        on_ability, variance = 1.0, settings.level_variance
        # An item without skills has no knowledge-tracing logit, so the ability takes its weight.
        correction = settings.jump_weight * g.ability

    mean = offset + on_ability * g.ability + on_rate * g.rate
    variance += traits.variance(g, on_ability, on_rate)
    kappa = damping(variance + item.variance + settings.noise_variance)
    believed = kappa * (mean + item.easiness)
    features.believed, features.mean, features.kappa = believed, mean, kappa

    corrected = kappa * (settings.belief_weight * mean + item.easiness) + _student_correction(
        settings, subject
    )
    corrected += correction
    if with_network and settings.has_network:
        features.ability, features.rate, features.jump = (
            g.ability - settings.start,
            g.rate - settings.slope,
            jumps,
        )
        describe(settings, student.head, subject, student.recent, question, item, features)
        network.begin(settings, params.skills, question.rows, int(features.previous_row), int(features.pause))
        corrected += network.finish(settings, feature_values)
    p_correct = clip(max(sigmoid(corrected), item.guess))
    return Prediction(p_correct, sigmoid(believed), mean, kappa, on_ability, on_rate)


@kernel
def learn(
    params: Parameters,
    student: Student,
    question: Question,
    prediction: Prediction,
    answer: Answer,
    feature_values: Array,
) -> None:
    settings, subject, score = params.settings[0], student.subjects[question.subject], answer.score
    p, kappa = prediction.p_base, prediction.kappa
    error = score - p
    # `step` is how much practice this was: near 0 for failing an item far harder than the skill's usual.
    step = min(1.0, score + (2.0 * p / max(sigmoid(kappa * prediction.mean), 1e-9)) ** 2)
    # A repeat tells less than a fresh answer, and so does an item that can be guessed.
    novelty = 1.0 if answer.fresh else settings.repeat_weight
    weight = novelty * (1.0 - params.items[question.item_row].guess)
    evidence = traits.Evidence(
        weight * kappa * error,
        weight * kappa * kappa * p * (1.0 - p),
        prediction.on_ability,
        prediction.on_rate,
        1.0 / max(len(question.skills), 1),
        novelty * step,
    )
    g, now = traits.current(subject), forgetting_time(student.head.clock, question.now)
    for k in range(len(question.skills)):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        belief.update_skill(settings, skill_params, g, skill, now, evidence)
        skill.known += weight * step * (bkt.after(skill_params, float(skill.known), score) - skill.known)
        skill.error_fast += (1.0 - FAST) * (error - step * skill.error_fast)
        skill.error_slow += (1.0 - MEDIUM) * (error - step * skill.error_slow)
    traits.update(settings, subject, g, evidence)
    subject.error_fast += (1.0 - FAST) * (error - step * subject.error_fast)
    subject.error_medium += (1.0 - MEDIUM) * (error - step * subject.error_medium)
    subject.error_slow += (1.0 - SLOW) * (error - step * subject.error_slow)
    subject.streak = max(subject.streak, 0.0) + 1.0 if score > 0.5 else min(subject.streak, 0.0) - 1.0
    p_skill.update(params, subject, question, answer, now, feature_values.view(FEATURES)[0])


@kernel
def outlook(
    settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow, now: int
) -> SkillEstimate:
    """`p_skill`, and for choosing an item the corrected belief, which other skills' answers move too."""
    g = traits.current(subject)
    part = belief.standing(settings, skill_params, g, skill, now)
    mean = part.offset + part.on_ability * g.ability + part.on_rate * g.rate
    variance = part.variance + traits.variance(g, part.on_ability, part.on_rate)
    kappa = damping(variance + settings.noise_variance)
    corrected = kappa * settings.belief_weight * mean + _student_correction(settings, subject)
    jump = p_skill.jump(skill_params, skill) if settings.jump_weight else 0.0
    corrected += _skill_correction(settings, skill, jump)
    if skill.p_skill:
        p, p_variance = p_skill.as_of(settings, skill_params, skill, now)
    else:  # not answered yet. An item may differ from the typical one, which draws the chance towards a half
        spread = damping(variance + settings.noise_variance + skill_params.spread) / kappa
        p, p_variance = clip(sigmoid(corrected * spread)), variance
    return SkillEstimate(p, p, corrected, kappa, float(skill.error_slow), variance, p_variance)


@kernel
def information(settings: Settings, skill: SkillRow, estimate: SkillEstimate, item: ItemParameters) -> float:
    """The fall in the entropy of the student's logit, in bits: its variance v becomes v (1 - W v)."""
    kappa = damping(estimate.variance + item.variance + settings.noise_variance)
    p = sigmoid(estimate.logit + estimate.slope * item.easiness)
    return -0.5 * math.log2(1.0 - kappa * kappa * p * (1.0 - p) * estimate.variance)
