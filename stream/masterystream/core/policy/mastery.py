"""When a skill is mastered, lost, stuck or plateaued, and when it is rested or reviewed.

Only a fresh answer can bring mastery, and the skill's own record must agree. Repeats decide only where
a student keeps failing an item that they have just seen.
"""

import numpy as np

from masterystream.core.jit import Array, kernel, wide
from masterystream.core.models.maths import seconds_between
from masterystream.core.models.parameters import Settings
from masterystream.core.models.question import SkillEstimate
from masterystream.core.models.record import RIGHT_ABOVE as RIGHT_ABOVE
from masterystream.core.models.record import (
    SHORT_WINDOW,
    STRUGGLE_WINDOW,
    is_long_run,
    is_mostly_wrong_lately,
    is_plain_struggle,
    is_struggle,
    right_of_last,
    wrong_of_last,
)
from masterystream.core.models.state import SkillRow
from masterystream.core.results import Rule
from masterystream.core.state.layout import MASTERED, PLATEAUED, SET_ASIDE, STUCK

FEWEST_RIGHT, MOST_RIGHT = 3, 8  # the more, the likelier a lucky guess
HIGHEST_RUN_CRITERION = 0.9  # a run is no proof of a stricter one
LOSS_MARGIN = 0.15
STUCK_BELOW, RECOVERED_AT, RECOVERED_RIGHT = 0.6, 0.7, 6
FAILING_BELOW = 0.35  # long practice that ends under this is being stuck, and no plateau
PLATEAU_AFTER, PLATEAU_AT_LATEST = 25, 30
STINT, STUCK_STINT, PLATEAUED_STINT = 25, 5, 10  # answers on a skill before it is set aside
REVIEW_MARGIN = 0.05  # how far below the criterion a mastered skill falls before it is reviewed
REVIEW_AFTER_SECONDS = 86_400.0


@kernel
def rounded(value: float) -> float:
    """Six places. Decisions use the figures as reported, so a reader can check them."""
    return np.rint(value * 1e6) / 1e6


@kernel
def _record_agrees(skill: SkillRow) -> bool:
    """Three right in a row, or three right and at most one wrong among the last five."""
    needed = min(wide(FEWEST_RIGHT / (1.0 - skill.luck) + 0.5), MOST_RIGHT)
    return skill.run >= needed or (
        right_of_last(skill, needed + 2) >= needed and wrong_of_last(skill, needed + 2) <= 1
    )


@kernel
def _has_credit(skill: SkillRow, criterion: float) -> bool:
    """A student whose right answers score under the criterion has not met it, however steady they are."""
    return rounded(skill.credit) >= min(criterion, HIGHEST_RUN_CRITERION)


@kernel
def mastery_rule(settings: Settings, skill: SkillRow, mastery: float, criterion: float) -> int:
    """The rule by which a fresh answer has just brought mastery, or NONE."""
    if skill.run <= 0 or not _has_credit(skill, criterion):
        return Rule.NONE.value
    if rounded(mastery) >= criterion and _record_agrees(skill):
        return Rule.CRITERION_MET.value
    if is_long_run(skill) and criterion <= max(HIGHEST_RUN_CRITERION, settings.default_criterion):
        return Rule.LONG_RIGHT_RUN.value
    return Rule.NONE.value


@kernel
def _is_stuck(skill: SkillRow, p_skill: float) -> bool:
    return is_plain_struggle(skill) or (is_struggle(skill) and rounded(p_skill) < STUCK_BELOW)


@kernel
def _loss_rule(skill: SkillRow, mastery: float, criterion: float) -> int:
    if not skill.was_fresh:
        keeps_failing = skill.history & (1 << SHORT_WINDOW) - 1 == 0 and rounded(mastery) < STUCK_BELOW
        return Rule.LONG_WRONG_RUN.value if keeps_failing else Rule.NONE.value
    bar = rounded(criterion - LOSS_MARGIN)
    scores_are_low = is_mostly_wrong_lately(skill) if skill.run < 0 else rounded(skill.credit) <= bar
    if scores_are_low and rounded(mastery) <= bar:
        return Rule.FELL_BELOW_CRITERION.value
    if skill.run <= -SHORT_WINDOW:
        return Rule.LONG_WRONG_RUN.value
    return Rule.MOSTLY_WRONG.value if _is_stuck(skill, mastery) else Rule.NONE.value


@kernel
def _has_recovered(skill: SkillRow, p_skill: float) -> bool:
    if skill.run > 0 and rounded(p_skill) >= RECOVERED_AT:
        return True
    return skill.run >= FEWEST_RIGHT or right_of_last(skill, wide(STRUGGLE_WINDOW)) >= RECOVERED_RIGHT


@kernel
def _judge_fresh(settings: Settings, skill: SkillRow, estimate: SkillEstimate, criterion: float) -> None:
    rule = mastery_rule(settings, skill, estimate.mastery, criterion)
    if rule != Rule.NONE.value:
        skill.status, skill.rule, skill.undecided, skill.stint = MASTERED, rule, 0, 0
    elif _is_stuck(skill, estimate.p_skill):
        skill.status, skill.rule = skill.status | STUCK, Rule.MOSTLY_WRONG.value
    elif skill.status & STUCK and _has_recovered(skill, estimate.p_skill):
        skill.status &= ~STUCK
        skill.rule = Rule.LONG_PRACTICE.value if skill.status & PLATEAUED else Rule.RECOVERED.value


@kernel
def judge(settings: Settings, skill: SkillRow, estimate: SkillEstimate, criterion: float) -> None:
    """Update a skill's status after an answer on it."""
    if skill.status & MASTERED:
        rule = _loss_rule(skill, estimate.mastery, criterion)
        if rule == Rule.NONE.value:
            return
        skill.status, skill.rule = 0, rule
    if skill.was_fresh:
        _judge_fresh(settings, skill, estimate, criterion)
    if skill.status & MASTERED:
        return
    # A student on a run of right answers gets a few more, in which to finish it.
    on_a_run = skill.was_fresh and skill.run >= FEWEST_RIGHT and _has_credit(skill, criterion)
    patience = PLATEAU_AT_LATEST - PLATEAU_AFTER if on_a_run else 0
    stint = STUCK_STINT if skill.status & STUCK else PLATEAUED_STINT if skill.status & PLATEAUED else STINT
    skill.stint += 1
    skill.status &= ~SET_ASIDE
    if skill.stint >= stint + patience:
        skill.status |= SET_ASIDE
    if not skill.status & (STUCK | PLATEAUED):
        skill.undecided += 1
        if skill.undecided < PLATEAU_AFTER + patience:
            return
        # A skill of few items never has ten fresh answers in a sitting.
        if rounded(estimate.p_skill) < FAILING_BELOW and skill.failures > skill.successes:
            skill.status |= STUCK | SET_ASIDE
            skill.rule, skill.undecided = Rule.MOSTLY_WRONG.value, 0
        else:
            skill.status, skill.rule = skill.status | PLATEAUED | SET_ASIDE, Rule.LONG_PRACTICE.value


@kernel
def is_rested(skill: SkillRow, now: int) -> bool:
    """Whether a review may be asked for: after a day, or half of what passed reviews have added."""
    return seconds_between(skill.time, now) > max(REVIEW_AFTER_SECONDS, skill.spacing / 2)


@kernel
def rest_together(skills: Array) -> None:
    """Skills that share an item rest together, or they could hand the student to each other for ever."""
    tired = False
    for place in range(len(skills)):
        tired |= skills[place].status & SET_ASIDE != 0
    for place in range(len(skills)):
        if tired and not skills[place].status & MASTERED:
            skills[place].status |= SET_ASIDE
            skills[place].stint = 0
