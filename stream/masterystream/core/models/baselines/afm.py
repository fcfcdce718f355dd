"""The additive factors model: logit p = start + slope ln(1 + n), after n answers on the skill."""

import math

from masterystream.core.jit import kernel
from masterystream.core.models.maths import sigmoid
from masterystream.core.models.parameters import Settings, SkillParameters
from masterystream.core.models.state import SkillRow, SubjectRow


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    return sigmoid(skill_params.start + skill_params.slope * math.log(1.0 + skill.successes + skill.failures))


@kernel
def towards(before: float, estimate: float, score: float) -> float:
    """`p_skill` follows the curve, whatever the score."""
    return estimate
