"""The next task: first the skill, then the item."""

from typing import Any

import numpy as np

from masterystream.core.buffers import Names, put_name
from masterystream.core.catalog.tables import WHOLE_CATALOG
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array, Record, inlined, kernel, wide
from masterystream.core.models.interface import information, outlook, predict
from masterystream.core.policy.eligibility import Situation, position_of
from masterystream.core.policy.item_choice import choose_item
from masterystream.core.policy.mastery import rounded
from masterystream.core.policy.skill_choice import choose_among, choose_skill, unmastered_name
from masterystream.core.results import ALL_MASTERED, NO_ELIGIBLE_ITEM, NO_NAME, REQUESTED
from masterystream.core.state.beliefs import fresh_skill, question_for, subject_for
from masterystream.core.state.layout import SKILLS
from masterystream.core.state.workspace import locate_skills, take_item_skills
from masterystream.core.text import ABSENT, mix


@kernel
def _explain_no_item(here: Situation, names: Names, task: Record) -> None:
    name, course = unmastered_name(here), here.tables.courses[here.course]
    has_skills = course.end > course.start or (
        here.course == WHOLE_CATALOG and here.student.head.counts[SKILLS] > 0
    )
    task.item, task.p_correct, task.information_gain = NO_NAME, np.nan, np.nan
    task.skill = put_name(names, name) if len(name) else NO_NAME
    task.reason = ALL_MASTERED if has_skills and not len(name) else NO_ELIGIBLE_ITEM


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
    """Fill in `task`, from the skills `asked` if there are any. Gives the item's row, or ABSENT."""
    tables, work, student = here.tables, here.work, here.student
    unit, reason = (choose_among(here, asked), REQUESTED) if len(asked) else choose_skill(params, here, now)
    if unit == ABSENT:
        _explain_no_item(here, names, task)
        return ABSENT

    row, position = wide(tables.units[unit].skill), position_of(here, unit)
    if position == ABSENT:
        subject = subject_for(params, tables, student, row)
        skill = fresh_skill(params, student, work.skills, wide(0), tables.skills[row].key, row, subject)
    else:
        skill = student.skills[position]
    view = outlook(params, student, skill, row, now)
    lot = mix(mix(life_key, student.head.sequence), work.scratch[0].taken_count)
    item_row = wide(choose_item(params, here, unit, skill, view, assess, lot))
    task.information_gain = rounded(information(params, skill, view, item_row))

    item = tables.items[item_row]
    take_item_skills(work, tables, item_row)
    locate_skills(work, student)
    question = question_for(params, tables, work, student, item.key, item_row, now, now != NO_TIME)
    task.p_correct = rounded(predict(params, student, question, work.scratch[0].features[:], True).p_correct)
    task.item = put_name(names, tables.names[item.name_at :])
    task.skill = put_name(names, tables.names[tables.skills[row].name_at :])
    task.reason = reason
    return item_row
