"""Performance factors analysis: logit p = start + a ln(1 + successes) + b ln(1 + failures)."""

import math

from masterystream.core.jit import kernel
from masterystream.core.models.maths import sigmoid
from masterystream.core.models.parameters import Settings, SkillParameters
from masterystream.core.models.state import SkillRow, SubjectRow


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    succeeded = math.log(1.0 + skill.successes)
    failed = math.log(1.0 + skill.failures)
    return sigmoid(
        skill_params.start + skill_params.success_slope * succeeded + skill_params.failure_slope * failed
    )
