"""The next task: first the skill, then the item."""

from typing import Any

import numpy as np

from masterystream.core.buffers import Names, put_name, put_text
from masterystream.core.catalog.tables import WHOLE_CATALOG
from masterystream.core.inputs.entry import NO_TIME, Policy
from masterystream.core.jit import Array, Record, inlined, kernel, wide
from masterystream.core.models.interface import information, outlook, predict
from masterystream.core.policy.eligibility import NO_GOAL, Situation, may_fall_back, position_of, unit_spans
from masterystream.core.policy.goals.choice import (
    READY,
    Choice,
    choose_goal,
    comes_first,
    no_choice,
    without_a_goal,
)
from masterystream.core.policy.item_choice import choose_item
from masterystream.core.policy.mastery import rounded
from masterystream.core.policy.obstacles import obstacle_to
from masterystream.core.policy.skill_choice import choose_among, choose_skill, unmastered_name
from masterystream.core.results import ALL_MASTERED, NO_ELIGIBLE_ITEM, NO_NAME, REQUESTED, Obstacle
from masterystream.core.state.beliefs import fresh_skill, question_for, subject_for
from masterystream.core.state.layout import GOALS, SKILLS
from masterystream.core.state.workspace import locate_skills, take_item_skills
from masterystream.core.text import ABSENT, end_of, key_of, mix


@kernel
def _explain_no_item(here: Situation, asked: Array, choice: Choice, names: Names, task: Record) -> None:
    """Name a skill that has no item to give, and what is in the way."""
    tables, (own, shared) = here.tables, unit_spans(here)
    task.item, task.p_correct, task.information_gain = NO_NAME, np.nan, np.nan
    task.reason, task.skill = NO_ELIGIBLE_ITEM, NO_NAME
    name = unmastered_name(here)
    name = name[: end_of(name, wide(0))]
    if choice.goal != ABSENT:
        name = here.student.text[choice.name_at : choice.name_end]
    if len(asked):  # the caller has its name
        key = asked[0]
    elif len(name):
        key, task.skill = key_of(name, wide(0), len(name)), put_text(names, name)
    else:
        has_skills = here.course == WHOLE_CATALOG and here.student.head.counts[SKILLS] > 0
        if has_skills or own[1] > own[0] or shared[1] > shared[0]:
            task.reason = ALL_MASTERED
        else:
            task.obstacle = Obstacle.NO_ITEMS.value
        return
    task.obstacle, blocker = obstacle_to(here, key, choice.goal != ABSENT)
    if blocker != ABSENT:
        task.blocker = put_name(names, tables.names[tables.skills[blocker].name_at :])


@inlined
def _choose(params: Any, here: Situation, now: int, asked: Array) -> Choice:
    """A skill that was asked for, or else a goal's, or else the next in the course."""
    request, choice = here.work.request[0], no_choice()
    if here.student.head.counts[GOALS] and request.goal != NO_GOAL and not len(asked):
        choice = choose_goal(here)
    if not comes_first(here, choice):
        unit, reason = (
            (choose_among(here, asked), REQUESTED) if len(asked) else choose_skill(params, here, now)
        )
        if unit != ABSENT:
            choice = without_a_goal(wide(unit), wide(reason))
    return choice


@inlined
def recommend(
    params: Any,
    here: Situation,
    life_key: Any,
    now: int,
    assess: bool,
    asked: Array,
    names: Names,
    task: Record,
) -> int:
    """Fill in `task` for the workspace's request, from the skills `asked` if there are any.

    Gives the item's row, or ABSENT. The task then says why, unless it is only the round that has ended.
    """
    tables, work, student, request = here.tables, here.work, here.student, here.work.request[0]
    choice = _choose(params, here, now, asked)
    unit, policy = choice.unit, request.policy
    if (unit == ABSENT and request.round_count) or (choice.rank > READY and not may_fall_back(request)):
        return ABSENT
    task.goal, task.blocker, task.obstacle = NO_NAME, NO_NAME, Obstacle.NONE.value
    if choice.goal != ABSENT:
        goal = student.goals[choice.goal]
        task.goal = put_name(names, student.text[student.labels[goal.name].text_at :])
        policy = wide(goal.policy) if goal.policy == Policy.PLACE.value or not policy else policy
    if unit == ABSENT:
        _explain_no_item(here, asked, choice, names, task)
        return ABSENT
    if policy == Policy.USUAL.value:
        policy = Policy.ASSESS.value if assess else Policy.PRACTICE.value

    row, position = wide(tables.units[unit].skill), position_of(here, unit)
    if position == ABSENT:
        subject = subject_for(params, tables, student, row)
        skill = fresh_skill(params, student, work.skills, wide(0), tables.skills[row].key, row, subject)
    else:
        skill = student.skills[position]
    view = outlook(params, student, skill, row, now)
    lot = mix(mix(life_key, student.head.sequence), request.taken_count)
    request.waived = choice.waived
    item_row = wide(choose_item(params, here, unit, skill, view, policy, lot))
    task.information_gain = rounded(information(params, skill, view, item_row))

    item = tables.items[item_row]
    take_item_skills(work, tables, item_row)
    locate_skills(work, student)
    question = question_for(params, tables, work, student, item.key, item_row, now, now != NO_TIME)
    task.p_correct = rounded(predict(params, student, question, work.scratch[0].features[:], True).p_correct)
    task.item = put_name(names, tables.names[item.name_at :])
    task.skill = put_name(names, tables.names[tables.skills[row].name_at :])
    task.reason = choice.reason
    # The rest of the round comes from the same goal, or from none.
    request.goal, request.waived = NO_GOAL if choice.goal == ABSENT else choice.goal, ABSENT
    request.round[request.round_count], request.taken[request.taken_count] = row, item_row
    request.round_count, request.taken_count = request.round_count + 1, request.taken_count + 1
    return item_row
