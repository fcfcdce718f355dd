"""The default model: the Gaussian belief, corrected by the student's own past errors."""

import math

from masterystream.core.jit import Array, Record, kernel
from masterystream.core.models import belief, bkt, network, traits
from masterystream.core.models.features import describe
from masterystream.core.models.maths import Z_90, clip, damping, logit, settled, sigmoid
from masterystream.core.models.parameters import FEATURES, Parameters
from masterystream.core.models.question import Outlook, Prediction, Question

FAST, MEDIUM, SLOW = 0.6, 0.9, 0.98  # decays of the mean errors


@kernel
def _student_correction(shared: Record, head: Record) -> float:
    return (
        shared.bias
        + shared.student_fast_weight * head.error_fast
        + shared.student_medium_weight * head.error_medium
        + shared.student_slow_weight * head.error_slow
    )


@kernel
def _skill_correction(shared: Record, skill: Record, jump: float) -> float:
    errors = shared.skill_fast_weight * skill.error_fast + shared.skill_slow_weight * skill.error_slow
    return errors + shared.jump_weight * jump


@kernel
def _jump(shared: Record, curve: Record, skill: Record, ahead: float) -> float:
    """The logit of a student who learns in one jump, which the smooth belief is slow to follow."""
    if not (shared.jump_weight or shared.has_network):
        return 0.0
    return logit(bkt.chance(curve, bkt.known_after(curve, float(skill.known), ahead)))


@kernel
def predict(
    params: Parameters, head: Record, recent: Array, question: Question, features: Array, with_network: bool
) -> Prediction:
    shared, item, seen = params.shared[0], params.items[question.item_row], features.view(FEATURES)[0]
    g, now, count = traits.current(shared, head), settled(head.clock, question.now), len(question.skills)
    share = 1.0 / max(count, 1)
    offset = on_ability = on_rate = variance = correction = jumps = 0.0
    for k in range(count):
        curve, skill = params.skills[question.rows[k]], question.skills[k]
        part, jump = belief.standing(shared, curve, g, skill, now), _jump(shared, curve, skill, 0.0)
        offset += share * part.offset
        on_ability += share * part.on_ability
        on_rate += share * part.on_rate
        variance += share * share * part.variance
        correction += share * _skill_correction(shared, skill, jump)
        jumps += share * jump
    if count == 0:
        on_ability, variance = 1.0, shared.level_variance
        # With no skill to trace, the jump's share of the logit falls to the student's ability.
        correction = shared.jump_weight * g.ability

    mean = offset + on_ability * g.ability + on_rate * g.rate
    variance += traits.variance(g, on_ability, on_rate)
    kappa = damping(variance + item.variance + shared.noise_variance)
    believed = kappa * (mean + item.easiness)
    seen.believed, seen.mean, seen.kappa = believed, mean, kappa

    corrected = kappa * (shared.belief_weight * mean + item.easiness) + _student_correction(shared, head)
    corrected += correction
    if with_network and shared.has_network:
        seen.ability, seen.rate, seen.jump = g.ability - shared.start, g.rate - shared.slope, jumps
        seen.inherited = head.settling > 0.0 or traits.refitted(shared, head)
        if seen.inherited:  # another model's estimates mean something else, so the network does without
            seen.mean = seen.ability = seen.rate = seen.jump = 0.0
        describe(shared, head, recent, question, item, seen)
        network.begin(shared, params.skills, question.rows, question.previous_row, int(seen.pause))
        corrected += network.finish(shared, features)
    return Prediction(clip(sigmoid(corrected)), sigmoid(believed), mean, kappa, on_ability, on_rate)


@kernel
def learn(params: Parameters, head: Record, question: Question, prediction: Prediction, score: float) -> None:
    shared = params.shared[0]
    p, kappa = prediction.p_base, prediction.kappa
    error = score - p
    # Failing an item far harder than the skill's usual ones is next to no practice.
    step = min(1.0, score + (2.0 * p / max(sigmoid(kappa * prediction.mean), 1e-9)) ** 2)
    share = 1.0 / max(len(question.skills), 1)
    evidence = traits.Evidence(
        kappa * error, kappa * kappa * p * (1.0 - p), prediction.on_ability, prediction.on_rate, share, step
    )
    g, now = traits.current(shared, head), settled(head.clock, question.now)
    for k in range(len(question.skills)):
        curve, skill = params.skills[question.rows[k]], question.skills[k]
        belief.update_skill(shared, curve, g, skill, now, evidence)
        skill.known += step * (bkt.after(curve, float(skill.known), score) - skill.known)
        skill.error_fast += (1.0 - FAST) * (error - step * skill.error_fast)
        skill.error_slow += (1.0 - MEDIUM) * (error - step * skill.error_slow)
    traits.update(shared, head, g, evidence)
    head.error_fast += (1.0 - FAST) * (error - step * head.error_fast)
    head.error_medium += (1.0 - MEDIUM) * (error - step * head.error_medium)
    head.error_slow += (1.0 - SLOW) * (error - step * head.error_slow)
    head.streak = max(head.streak, 0.0) + 1.0 if score > 0.5 else min(head.streak, 0.0) - 1.0


@kernel
def outlook(shared: Record, curve: Record, head: Record, skill: Record, now: int, ahead: float) -> Outlook:
    """The belief's chance on a typical item, corrected; with `ahead`, after that much more practice."""
    g = traits.current(shared, head)
    part = belief.standing(shared, curve, g, skill, settled(head.clock, now))
    mean = part.offset + part.on_ability * g.ability + part.on_rate * g.rate
    if ahead > 0.0:
        slope = part.rate + skill.rate_by_ability * g.ability + (1.0 + skill.rate_by_rate) * g.rate
        mean += part.faded + slope * (math.log(1.0 + skill.practice + ahead) - part.practice)
    variance = part.variance + traits.variance(g, part.on_ability, part.on_rate)
    kappa = damping(variance + shared.noise_variance)
    corrected = kappa * shared.belief_weight * mean + _student_correction(shared, head)
    corrected += _skill_correction(shared, skill, _jump(shared, curve, skill, ahead))
    # A fresh item may be easier or harder than the typical one, which draws the chance towards a half.
    noise = shared.noise_variance + curve.spread
    p = sigmoid(corrected * damping(variance + noise) / kappa)
    return Outlook(p, p, corrected, kappa, float(skill.error_slow), variance, noise)


@kernel
def interval(view: Outlook) -> tuple[float, float]:
    """The 5th and 95th percentiles of the chance on a typical item, whose mean is `p_skill`."""
    known = damping(view.noise)
    middle = view.logit * known / view.slope
    reach = Z_90 * known * math.sqrt(view.variance)
    return min(sigmoid(middle - reach), view.p_skill), max(sigmoid(middle + reach), view.p_skill)


@kernel
def information(shared: Record, item: Record, view: Outlook) -> float:
    """The fall in the entropy of the student's logit, in bits: its variance v becomes v (1 - W v)."""
    kappa = damping(view.variance + item.variance + shared.noise_variance)
    p = sigmoid(view.logit + view.slope * item.easiness)
    return -0.5 * math.log2(1.0 - kappa * kappa * p * (1.0 - p) * view.variance)
