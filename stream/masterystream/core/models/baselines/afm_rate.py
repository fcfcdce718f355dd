"""`afm` with a slope for each student, plus the student's mean error over all their answers."""

import math

from masterystream.core.jit import kernel
from masterystream.core.models.baselines import afm_error
from masterystream.core.models.maths import add_to_decayed_mean, sigmoid
from masterystream.core.models.parameters import Parameters, Settings, SkillParameters
from masterystream.core.models.question import Question
from masterystream.core.models.registry import MODELS
from masterystream.core.models.state import SkillRow, SubjectRow
from masterystream.core.state.layout import Student

SLOPE_STEP, SLOPE_MARGIN = 0.1, 0.005
SLOPE_GRID = MODELS["afm-rate"].grid_rows  # the slopes tried, with the population's in the middle
SLOPE_REACH = SLOPE_GRID // 2
NO_DECAY = 1.0

corrected = afm_error.corrected


@kernel
def begin_subject(settings: Settings, subject: SubjectRow) -> None:
    subject.decayed_weight = 1.0 + NO_DECAY


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    slope = skill_params.slope + SLOPE_STEP * subject.slope_steps
    return sigmoid(skill_params.start + slope * math.log(1.0 + skill.successes + skill.failures))


@kernel
def update_student(
    params: Parameters, student: Student, question: Question, score: float, error: float
) -> None:
    """Add this answer's squared error at every slope on the grid, and step towards the better neighbour."""
    subject, squares, count = student.subjects[question.subject], student.grid, len(question.skills)
    if subject.answers == 0:  # the grid is the student's, so a new subject clears it
        for point in range(SLOPE_GRID):
            squares[point] = 0.0
    for k in range(count):
        skill_params, skill = params.skills[question.rows[k]], question.skills[k]
        practice = math.log(skill.successes + skill.failures)  # 1 + n, since this answer is counted already
        odds = math.exp(-skill_params.start - (skill_params.slope - SLOPE_STEP * SLOPE_REACH) * practice)
        factor = math.exp(-SLOPE_STEP * practice)
        for point in range(SLOPE_GRID):
            squares[point] += (score - 1.0 / (1.0 + odds)) ** 2 / count
            odds *= factor
    at, answers = SLOPE_REACH + int(subject.slope_steps), subject.answers + 1.0
    advantage = math.sqrt(squares[at - 1] / answers) - math.sqrt(squares[at + 1] / answers)
    if abs(advantage) > SLOPE_MARGIN:
        steps = subject.slope_steps + math.copysign(1.0, advantage)
        subject.slope_steps = min(max(steps, 1.0 - SLOPE_REACH), SLOPE_REACH - 1.0)
    add_to_decayed_mean(subject, NO_DECAY, error)
