"""`p_skill`, the chance on the student's next fresh answer on a skill.

It is set at the skill's own answers, and between them only time moves it:

    logit p_skill = bias + the skill's offset + the sum of weight * input

Every input rises with better results, and no weight is negative.
"""

import math
from typing import NamedTuple

from masterystream.core.jit import kernel
from masterystream.core.models import record
from masterystream.core.models.adaptive import belief, traits
from masterystream.core.models.baselines import bkt
from masterystream.core.models.maths import Z_90, clip, damping, logit, seconds_between, sigmoid
from masterystream.core.models.parameters import Features, Parameters, Settings, SkillParameters
from masterystream.core.models.question import Answer, Question, SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow

SITTING_SECONDS = 6 * 3_600.0  # nothing fades sooner
SURE = 0.95
REPEAT_SHARE = 0.5  # a repeat moves `p_skill` only this share of the way
# A plain record outweighs the fit, which has seen few such students on a very hard or very easy skill.
LONG_RUN_FLOOR, MOSTLY_RIGHT_FLOOR, STRUGGLE_CEILING = 0.8, 0.68, 0.58


class Inputs(NamedTuple):
    belief: float  # its logit over all the item's skills: one only ever tagged beside others has no other
    own: float  # how much further ahead of the population the student is on this skill than on those
    jump: float
    run: float  # from -1 to 1
    wrong: float  # -ln(1 + wrong answers)
    errors: float  # the student's long mean of score minus prediction


@kernel
def jump(skill_params: SkillParameters, skill: SkillRow) -> float:
    """Knowledge tracing's logit. It follows a student who learns at once, where the belief lags."""
    return logit(bkt.p_right(skill_params, float(skill.known)))


@kernel
def as_of(
    settings: Settings, skill_params: SkillParameters, skill: SkillRow, now: int
) -> tuple[float, float]:
    """`p_skill` and its logit's variance, each faded towards a newcomer's."""
    p, variance = skill.p_skill, float(skill.p_skill_variance)
    elapsed = seconds_between(skill.time, now)
    if elapsed > SITTING_SECONDS:
        kept = belief.retention(settings, skill, elapsed) / belief.retention(settings, skill, SITTING_SECONDS)
        prior_variance = settings.ability_variance + settings.level_variance
        start, base = damping(prior_variance + skill_params.spread) * skill_params.start, min(p, SURE)
        # The logit fades, as the belief's does. Near 1 it has no bound, so what is above SURE fades apart.
        p = min(p, sigmoid(start + kept * (logit(base) - start)) + kept * (p - base))
        variance += (1.0 - kept) * max(0.0, prior_variance - variance)
    return p, variance


@kernel
def _believed(
    settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow
) -> tuple[float, float, float]:
    """The belief's logit on a fresh item just now, its lead on the population's, and its variance."""
    g = traits.current(subject)
    part = belief.standing(settings, skill_params, g, skill, skill.time)
    mean = part.offset + part.on_ability * g.ability + part.on_rate * g.rate
    variance = part.variance + traits.variance(g, part.on_ability, part.on_rate)
    kappa = damping(variance + settings.noise_variance + skill_params.spread)
    return kappa * mean, kappa * (mean - skill_params.start - skill_params.slope * part.practice), variance


@kernel
def _estimate(settings: Settings, skill_params: SkillParameters, skill: SkillRow, inputs: Inputs) -> float:
    p = sigmoid(
        settings.p_skill_bias
        + skill_params.p_skill_offset
        + settings.p_skill_belief_weight * inputs.belief
        + settings.p_skill_own_weight * inputs.own
        + settings.p_skill_jump_weight * inputs.jump
        + settings.p_skill_run_weight * inputs.run
        + settings.p_skill_wrong_weight * inputs.wrong
        + settings.p_skill_errors_weight * inputs.errors
    )
    if record.is_long_run(skill):
        p = max(p, LONG_RUN_FLOOR * skill.credit)
    elif record.is_mostly_right(skill):
        p = max(p, MOSTLY_RIGHT_FLOOR * skill.credit)
    elif record.is_plain_struggle(skill):
        p = min(p, STRUGGLE_CEILING)
    return clip(p)


@kernel
def _report(inputs: Inputs, row: int, features: Features) -> None:
    features.p_skill_row = row
    features.p_skill_belief, features.p_skill_own = inputs.belief, inputs.own
    features.p_skill_jump, features.p_skill_run = inputs.jump, inputs.run
    features.p_skill_wrong, features.p_skill_errors = inputs.wrong, inputs.errors


@kernel
def update(
    params: Parameters, subject: SubjectRow, question: Question, answer: Answer, now: int, features: Features
) -> None:
    """Set `p_skill` on each skill of an answer that the belief and the record have taken in."""
    settings, count = params.settings[0], len(question.skills)
    mean_belief = mean_lead = 0.0
    for k in range(count if count > 1 else 0):
        believed, lead, _ = _believed(settings, params.skills[question.rows[k]], subject, question.skills[k])
        mean_belief += believed / count
        mean_lead += lead / count

    features.fresh = answer.fresh
    for k in range(count):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        believed, lead, variance = _believed(settings, skill_params, subject, skill)
        run = skill.run * (1.0 - skill.luck)
        inputs = Inputs(
            mean_belief if count > 1 else believed,
            lead - mean_lead if count > 1 else 0.0,
            jump(skill_params, skill),
            run / (3.0 + abs(run)),
            -math.log(1.0 + skill.wrong),
            float(subject.error_slow),
        )
        if (
            k == int(subject.answers) % count
        ):  # there is room for one skill's inputs, so the skills take turns
            _report(inputs, question.rows[k], features)

        before = as_of(settings, skill_params, skill, now)[0]
        after = record.towards(before, _estimate(settings, skill_params, skill, inputs), answer.score)
        skill.p_skill = after if answer.fresh or not before else before + REPEAT_SHARE * (after - before)
        skill.p_skill_variance = variance
        rest = seconds_between(skill.time, now) if skill.attempts else 0.0
        if rest > SITTING_SECONDS:  # a review: passing it lengthens the memory, and failing it shortens it
            passed = answer.score > record.RIGHT_ABOVE
            skill.spacing = skill.spacing + settings.spacing_gain * rest if passed else skill.spacing / 2


@kernel
def interval(settings: Settings, skill: SkillRow, estimate: SkillEstimate) -> tuple[float, float]:
    """The 5th and 95th percentiles of the student's true chance, whose mean is `p_skill`."""
    p, variance = estimate.p_skill, estimate.p_skill_variance
    middle, reach = logit(p) / damping(variance), Z_90 * math.sqrt(variance)
    return min(sigmoid(middle - reach), p), max(sigmoid(middle + reach), p)
