"""A skill's own record: the student's fresh answers on it, and nothing else.

An answer is fresh unless the student has just met the item, and so may remember its solution.
"""

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import kernel, wide
from masterystream.core.models.maths import seconds_between
from masterystream.core.models.parameters import ItemParameters
from masterystream.core.models.question import Question
from masterystream.core.models.state import SkillRow
from masterystream.core.state.layout import RECENT_ANSWERS, Student

RIGHT_ABOVE = 0.5  # partial credit above this counts as a right answer
FRESH_AFTER_SECONDS = 3_600.0
FRESH_AFTER_ANSWERS = 20  # where either answer has no time
MEAN_OVER = 6  # the recent means follow about this many answers

FAR_EASIER, FAR_HARDER = 1.0, -0.5  # mean easiness in logits, against the skill's usual items
LONG_RUN = 8
LONGER_RUN, MANY_WRONG = 12, 10  # many tries give many chances of a lucky run
STRUGGLE_WINDOW, STRUGGLE_MOST_RIGHT = 10, 4
SHORT_WINDOW, SHORT_WINDOW_WRONG = 5, 3


@kernel
def is_long_ago(then: int, now: int, lag: int) -> bool:
    """Whether an item met `lag` answers ago is fresh again. Either time may be NO_TIME."""
    if then == NO_TIME or now == NO_TIME:
        return lag > FRESH_AFTER_ANSWERS
    return seconds_between(then, now) >= FRESH_AFTER_SECONDS


@kernel
def is_fresh(student: Student, question: Question, item: ItemParameters) -> bool:
    if item.generated:
        return True
    for k in range(len(question.skills)):
        # A platform that has no item ids sends the skill's name in their place.
        if question.skills[k].key == question.item_key:
            return True
    answers, now = wide(student.head.sequence), question.now if question.dated else NO_TIME
    for lag in range(1, min(answers, RECENT_ANSWERS) + 1):
        earlier = student.recent[(answers - lag) & (RECENT_ANSWERS - 1)]
        if earlier.item == question.item_key:
            return is_long_ago(earlier.time, now, lag)
        if lag > FRESH_AFTER_ANSWERS and is_long_ago(earlier.time, now, lag):
            break
    return True


@kernel
def add(skill: SkillRow, item: ItemParameters, score: float) -> None:
    """Take in a fresh answer."""
    right = score > RIGHT_ABOVE
    skill.fresh += 1
    skill.results = (skill.results << 1 | right) & 0xFFFF
    share = 1.0 / min(skill.fresh, MEAN_OVER)
    skill.easiness += share * (item.easiness - skill.easiness)
    skill.luck += share * (item.guess - skill.luck)
    if right:
        skill.run = max(skill.run, 0) + 1
        skill.credit += (score - skill.credit) / min(skill.fresh - skill.wrong, MEAN_OVER)
    else:
        skill.run = min(skill.run, 0) - 1
        skill.wrong += 1


@kernel
def right_of_last(skill: SkillRow, count: int) -> int:
    """How many of the last `count` fresh answers were right. The record holds sixteen."""
    bits, right = wide(skill.results) & (1 << count) - 1, 0
    while bits:
        bits &= bits - 1
        right += 1
    return right


@kernel
def wrong_of_last(skill: SkillRow, count: int) -> int:
    return min(wide(skill.fresh), count) - right_of_last(skill, count)


@kernel
def is_long_run(skill: SkillRow) -> bool:
    """Whether the student has been right for too long, on items of the usual kind, for it to be luck."""
    needed = LONG_RUN if skill.wrong <= MANY_WRONG else LONGER_RUN
    return skill.run >= needed and skill.easiness < FAR_EASIER


@kernel
def is_struggle(skill: SkillRow) -> bool:
    """Whether the last answer was wrong, like most of the ten up to it, and no slip after three right."""
    return (
        skill.run < 0
        and skill.results & 0b1110 != 0b1110
        and skill.fresh >= STRUGGLE_WINDOW
        and right_of_last(skill, wide(STRUGGLE_WINDOW)) <= STRUGGLE_MOST_RIGHT
    )


@kernel
def is_mostly_wrong_lately(skill: SkillRow) -> bool:
    return wrong_of_last(skill, wide(SHORT_WINDOW)) >= SHORT_WINDOW_WRONG


@kernel
def is_plain_struggle(skill: SkillRow) -> bool:
    """A struggle that neither hard items nor a recent improvement can excuse."""
    return is_struggle(skill) and is_mostly_wrong_lately(skill) and skill.easiness > FAR_HARDER


@kernel
def is_mostly_right(skill: SkillRow) -> bool:
    """Whether eight of the last ten were, on items of the usual kind."""
    return right_of_last(skill, wide(STRUGGLE_WINDOW)) >= LONG_RUN and skill.easiness < FAR_EASIER


@kernel
def towards(before: float, estimate: float, score: float) -> float:
    """The new `p_skill`: the estimate, kept between the old `p_skill` and the score. 0 is no old one."""
    return min(max(estimate, min(before, score)), max(before, score)) if before else estimate
