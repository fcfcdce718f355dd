"""What is in the way when a skill has no item to give."""

from typing import Any

from masterystream.core.jit import kernel, routine, wide
from masterystream.core.policy.eligibility import Situation, first_lock, has_items, unit_anywhere, unit_of
from masterystream.core.results import Obstacle
from masterystream.core.text import ABSENT


@kernel
def _lock_on_items(here: Situation, unit: int) -> int:
    """A lock on some skill of the unit's items, unless one item is free of them all."""
    tables, lock = here.tables, wide(ABSENT)
    while unit != ABSENT:
        for offer in tables.offers[tables.units[unit].start : tables.units[unit].end]:
            lock, item = wide(ABSENT), tables.items[offer.item]
            for row in tables.links[item.start : item.end]:
                lock = max(lock, first_lock(here, wide(row)))
            if lock == ABSENT:
                return ABSENT
        unit = wide(tables.units[unit].shared)
    return lock


@routine
def obstacle_to(here: Situation, skill_key: Any, for_a_goal: bool) -> tuple[int, int]:
    """The Obstacle, and for a lock the row of the prerequisite to work on first."""
    if not has_items(here.tables, unit_anywhere(here.tables, here.course, skill_key)):
        return Obstacle.NO_ITEMS.value, ABSENT
    if for_a_goal:
        return Obstacle.EXCLUDED.value, ABSENT
    unit = unit_of(here, skill_key)
    if not has_items(here.tables, unit):
        return Obstacle.OTHER_COURSE.value, ABSENT
    blocker, earlier = wide(ABSENT), _lock_on_items(here, unit)
    while earlier != ABSENT:
        blocker, earlier = earlier, first_lock(here, earlier)
    return Obstacle.EXCLUDED.value if blocker == ABSENT else Obstacle.LOCKED.value, blocker
