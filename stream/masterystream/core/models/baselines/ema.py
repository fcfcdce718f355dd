"""An exponential moving average of the scores on each skill."""

from masterystream.core.jit import kernel
from masterystream.core.models.baselines import beta
from masterystream.core.models.parameters import Settings, SkillParameters
from masterystream.core.models.state import SkillRow, SubjectRow

# The average is a share of right answers, like the mean of `beta`, and is read in the same way.
chance_without_skills = beta.chance_without_skills
on_item = beta.on_item
skill_estimate = beta.skill_estimate


@kernel
def begin_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow) -> None:
    skill.average = 0.5


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    return float(skill.average)


@kernel
def update_skill(settings: Settings, skill_params: SkillParameters, skill: SkillRow, score: float) -> None:
    skill.average += settings.ema_rate * (score - skill.average)
