"""The default model: the Gaussian belief, corrected by the student's own past errors."""

import math

from masterystream.core.jit import Array, kernel
from masterystream.core.models.adaptive import belief, network, traits
from masterystream.core.models.adaptive.features import describe
from masterystream.core.models.baselines import bkt
from masterystream.core.models.maths import Z_90, clip, damping, forgetting_time, logit, sigmoid
from masterystream.core.models.parameters import (
    FEATURES,
    ItemParameters,
    Parameters,
    Settings,
    SkillParameters,
)
from masterystream.core.models.question import Prediction, Question, SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.state.layout import Student

FAST, MEDIUM, SLOW = 0.6, 0.9, 0.98  # decays of the mean errors

begin_subject = traits.begin
begin_skill = belief.begin_skill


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
def _jump(settings: Settings, skill_params: SkillParameters, skill: SkillRow, ahead: float) -> float:
    """Knowledge tracing's logit. It follows a student who learns at once, where the belief lags."""
    if not (settings.jump_weight or settings.has_network):
        return 0.0
    return logit(bkt.p_right(skill_params, bkt.known_after(skill_params, float(skill.known), ahead)))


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
        traits.current(settings, subject),
        forgetting_time(student.head.clock, question.now),
        len(question.skills),
    )
    share = 1.0 / max(count, 1)
    offset = on_ability = on_rate = variance = correction = jumps = 0.0
    for k in range(count):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        part, jump = (
            belief.standing(settings, skill_params, g, skill, now),
            _jump(settings, skill_params, skill, 0.0),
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
        features.inherited = subject.settling > 0.0 or traits.refitted(settings, subject)
        if features.inherited:  # another model's estimates mean something else, so the network does without
            features.mean = features.ability = features.rate = features.jump = 0.0
        describe(settings, student.head, subject, student.recent, question, item, features)
        network.begin(settings, params.skills, question.rows, question.previous_row, int(features.pause))
        corrected += network.finish(settings, feature_values)
    return Prediction(clip(sigmoid(corrected)), sigmoid(believed), mean, kappa, on_ability, on_rate)


@kernel
def learn(
    params: Parameters, student: Student, question: Question, prediction: Prediction, score: float
) -> None:
    settings, subject = params.settings[0], student.subjects[question.subject]
    p, kappa = prediction.p_base, prediction.kappa
    error = score - p
    # `step` is how much practice this was: near 0 for failing an item far harder than the skill's usual.
    step = min(1.0, score + (2.0 * p / max(sigmoid(kappa * prediction.mean), 1e-9)) ** 2)
    share = 1.0 / max(len(question.skills), 1)
    evidence = traits.Evidence(
        kappa * error, kappa * kappa * p * (1.0 - p), prediction.on_ability, prediction.on_rate, share, step
    )
    g, now = traits.current(settings, subject), forgetting_time(student.head.clock, question.now)
    for k in range(len(question.skills)):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        belief.update_skill(settings, skill_params, g, skill, now, evidence)
        skill.known += step * (bkt.after(skill_params, float(skill.known), score) - skill.known)
        skill.error_fast += (1.0 - FAST) * (error - step * skill.error_fast)
        skill.error_slow += (1.0 - MEDIUM) * (error - step * skill.error_slow)
    traits.update(settings, subject, g, evidence)
    subject.error_fast += (1.0 - FAST) * (error - step * subject.error_fast)
    subject.error_medium += (1.0 - MEDIUM) * (error - step * subject.error_medium)
    subject.error_slow += (1.0 - SLOW) * (error - step * subject.error_slow)
    subject.streak = max(subject.streak, 0.0) + 1.0 if score > 0.5 else min(subject.streak, 0.0) - 1.0


@kernel
def outlook(
    settings: Settings,
    skill_params: SkillParameters,
    subject: SubjectRow,
    skill: SkillRow,
    now: int,
    ahead: float,
) -> SkillEstimate:
    """The belief's chance on a typical item, corrected; with `ahead`, after that much more practice."""
    g = traits.current(settings, subject)
    part = belief.standing(settings, skill_params, g, skill, now)
    mean = part.offset + part.on_ability * g.ability + part.on_rate * g.rate
    if ahead > 0.0:
        slope = part.rate + skill.rate_by_ability * g.ability + (1.0 + skill.rate_by_rate) * g.rate
        mean += part.faded + slope * (math.log(1.0 + skill.practice + ahead) - part.practice)
    variance = part.variance + traits.variance(g, part.on_ability, part.on_rate)
    kappa = damping(variance + settings.noise_variance)
    corrected = kappa * settings.belief_weight * mean + _student_correction(settings, subject)
    corrected += _skill_correction(settings, skill, _jump(settings, skill_params, skill, ahead))
    # A fresh item may be easier or harder than the typical one, which draws the chance towards a half.
    noise = settings.noise_variance + skill_params.spread
    p = sigmoid(corrected * damping(variance + noise) / kappa)
    return SkillEstimate(p, p, corrected, kappa, float(skill.error_slow), variance, noise)


@kernel
def interval(settings: Settings, skill: SkillRow, estimate: SkillEstimate) -> tuple[float, float]:
    """The 5th and 95th percentiles of the chance on a typical item, whose mean is `p_skill`."""
    known = damping(estimate.noise)
    middle = estimate.logit * known / estimate.slope
    reach = Z_90 * known * math.sqrt(estimate.variance)
    return min(sigmoid(middle - reach), estimate.p_skill), max(sigmoid(middle + reach), estimate.p_skill)


@kernel
def information(settings: Settings, skill: SkillRow, estimate: SkillEstimate, item: ItemParameters) -> float:
    """The fall in the entropy of the student's logit, in bits: its variance v becomes v (1 - W v)."""
    kappa = damping(estimate.variance + item.variance + settings.noise_variance)
    p = sigmoid(estimate.logit + estimate.slope * item.easiness)
    return -0.5 * math.log2(1.0 - kappa * kappa * p * (1.0 - p) * estimate.variance)
