"""Bayesian knowledge tracing (Corbett and Anderson, 1995): a skill is known or not, and is learnt at once."""

import numpy as np

from masterystream.core.jit import kernel
from masterystream.core.models.maths import logit
from masterystream.core.models.parameters import Settings, SkillParameters
from masterystream.core.models.question import SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow


@kernel
def p_right(skill_params: SkillParameters, known: float) -> float:
    return known * (1.0 - skill_params.slip) + (1.0 - known) * skill_params.guess


@kernel
def after(skill_params: SkillParameters, known: float, score: float) -> float:
    """P(known) after an answer and the chance to learn from it. Partial credit mixes right and wrong."""
    p = p_right(skill_params, known)
    known *= score * (1.0 - skill_params.slip) / p + (1.0 - score) * skill_params.slip / (1.0 - p)
    # A belief that reached 1 could never be corrected, however many wrong answers came.
    return min(known + (1.0 - known) * skill_params.learn, 0.9999)


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    return p_right(skill_params, float(skill.known))


@kernel
def update_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow, score: float) -> None:
    skill.known = after(skill_params, float(skill.known), score)


@kernel
def skill_estimate(skill_params: SkillParameters, skill: SkillRow, p: float) -> SkillEstimate:
    """Mastery is judged on P(known), as is the custom for this model."""
    known = np.float64(skill.known)
    return SkillEstimate(p, known, logit(p), 0.0, float(skill.error_slow), 0.0, 0.0)
