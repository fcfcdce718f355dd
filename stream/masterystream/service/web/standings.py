"""Many students' standings at once, cheaply enough for a dashboard to ask again every second or so."""

import asyncio
from collections.abc import Hashable
from typing import NamedTuple

from masterystream.core.engine import Engine
from masterystream.events.outputs.standings import SkillStanding
from masterystream.events.outputs.standings import standings as standings_of
from masterystream.service.store import Store

_VIEWS_KEPT = 32
_SECONDS_KEPT = 60  # so that an erased student does not linger here


class _View(NamedTuple):
    heads: dict[str, bytes]
    standings: dict[str, list[SkillStanding]]
    expiry: asyncio.TimerHandle


class Standings:
    """Every answer changes its student's head record, so a student with the same head need not be loaded."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self._engine, self._store = engine, store
        self._views: dict[Hashable, _View] = {}

    async def of(self, student_ids: list[str], now: int, view: Hashable) -> dict[str, list[SkillStanding]]:
        """Callers who ask about much the same students give the same `view`."""
        heads, key = await self._store.heads(student_ids), (view, now)
        standings = {}
        if last := self._views.get(key):
            standings = {
                each: kept for each, kept in last.standings.items() if heads.get(each) == last.heads[each]
            }
        changed = heads.keys() - standings.keys()
        students = await self._store.load(self._engine.new_students(), changed, self._engine.config_key)
        loaded = standings_of(self._engine, students, list(students), now)
        standings.update(zip(students, loaded, strict=True))
        self._keep(key, heads, standings)
        return {each: standings[each] for each in student_ids if each in standings}

    def _keep(
        self, key: Hashable, heads: dict[str, bytes], standings: dict[str, list[SkillStanding]]
    ) -> None:
        self._drop(key)
        expiry = asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._drop, key)
        self._views[key] = _View(heads, standings, expiry)
        if len(self._views) > _VIEWS_KEPT:
            self._drop(next(iter(self._views)))

    def _drop(self, key: Hashable) -> None:
        if view := self._views.pop(key, None):
            view.expiry.cancel()
