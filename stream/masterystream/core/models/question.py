"""What a model is asked, and what it says about a skill."""

from typing import NamedTuple

from masterystream.core.jit import Array


class Question(NamedTuple):
    """An item put to a student."""

    item_key: int
    item_row: int
    now: int  # microseconds, or NO_TIME
    skills: Array  # working copies of the student's rows for the item's skills
    rows: Array  # where each of those is in the parameters
    previous_row: int  # the same for the skill that the student has come from, or -1
    subject: int  # its position among the student's
    dated: bool  # whether `now` is the answer's own time


class Prediction(NamedTuple):
    """The chance of a right answer, and what `learn` needs of the work that led to it."""

    p_correct: float
    p_base: float  # the chance before any correction; a model learns from the score minus this
    # The rest is for a model that keeps a Gaussian belief of the logit, and 0 for any other.
    mean: float  # of the logit on a typical item
    kappa: float  # how much the uncertainty shrinks the logit
    on_ability: float  # the logit's loading on the student's ability
    on_rate: float  # and on the student's learning rate


class Answer(NamedTuple):
    score: float
    fresh: bool


class SkillEstimate(NamedTuple):
    """Where a student stands on a skill."""

    p_skill: float
    mastery: float  # what is compared with the criterion
    logit: float  # the chance on an item is about sigmoid(logit + slope * easiness)
    slope: float
    signed_error: float  # recent scores minus their predictions
    variance: float  # of the student's logit, for a model that keeps one
    p_skill_variance: float  # the same, from the skill's last answer and the time since
