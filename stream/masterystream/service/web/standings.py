"""Many students' standings at once, cheaply enough for a dashboard to ask again every second or so."""

import asyncio
from collections.abc import Hashable
from typing import Any, NamedTuple

from masterystream.core.engine import Engine
from masterystream.core.state.students import Students
from masterystream.events.outputs.assignments import Goal, goals_of, name_of
from masterystream.events.outputs.standings import SkillStanding, standings
from masterystream.events.outputs.views import labels_of
from masterystream.service.store import Store

_VIEWS_KEPT = 32
_SECONDS_KEPT = 60  # so that an erased student does not linger here
_STUDENTS_PER_TURN = 25  # of the event loop, which the agents share


class Progress(NamedTuple):
    name: str | None
    course_id: str
    skills: list[SkillStanding]
    goals: list[Goal]


class _View(NamedTuple):
    heads: dict[str, bytes]
    students: dict[str, Progress]
    expiry: asyncio.TimerHandle


class Standings:
    """Every record changes its student's head, so a student with the same head need not be loaded."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self._engine, self._store = engine, store
        self._views: dict[Hashable, _View] = {}

    async def of(self, student_ids: list[str], now: int, view: Hashable) -> dict[str, Progress]:
        """Callers who ask about much the same students give the same `view`."""
        heads, key = await self._store.heads(student_ids), (view, now)
        found = {}
        if last := self._views.get(key):
            found = {
                each: kept for each, kept in last.students.items() if heads.get(each) == last.heads[each]
            }
        changed = heads.keys() - found.keys()
        students = await self._store.load(self._engine.new_students(), changed, self._engine.config_key)
        loaded = list(students)
        for first in range(0, len(loaded), _STUDENTS_PER_TURN):
            found |= self._progress(students, loaded[first : first + _STUDENTS_PER_TURN], now)
            await asyncio.sleep(0)
        self._keep(key, heads, found)
        return {each: found[each] for each in student_ids if each in found}

    def _progress(self, students: Students, student_ids: list[str], now: int) -> dict[str, Progress]:
        found = {}
        for each, skills in zip(
            student_ids, standings(self._engine, students, student_ids, now), strict=True
        ):
            student: Any = students.view(each)
            course_id = labels_of(student)[student.head["course"]]
            found[each] = Progress(
                name_of(students, each), course_id, skills, goals_of(self._engine, students, each)
            )
        return found

    def _keep(self, key: Hashable, heads: dict[str, bytes], students: dict[str, Progress]) -> None:
        self._drop(key)
        expiry = asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._drop, key)
        self._views[key] = _View(heads, students, expiry)
        if len(self._views) > _VIEWS_KEPT:
            self._drop(next(iter(self._views)))

    def _drop(self, key: Hashable) -> None:
        if view := self._views.pop(key, None):
            view.expiry.cancel()
