"""A worker's view of the configuration in force."""

import asyncio
import logging
from typing import NamedTuple, Self

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.service.learning.changes import Change, change, change_by_flags
from masterystream.service.learning.records import Revision
from masterystream.service.learning.topic import ConfigTopic

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class InForce(NamedTuple):
    revision: Revision
    engine: Engine

    def __str__(self) -> str:
        revision, catalog = self.revision, self.engine.catalog
        items = f"a catalog of {len(catalog.items):,} items" if catalog else "no catalog"
        return (
            f"Configuration {self.engine.config} (revision {revision.number}, by {revision.by}): the model "
            f"{revision.model_name} {revision.model.digest}, {items}, learning {revision.learning}."
        )


class Follower:
    def __init__(self, topic: ConfigTopic, in_force: InForce) -> None:
        self.topic, self.in_force = topic, in_force
        self._turn = asyncio.Lock()

    @classmethod
    async def start(cls, topic: ConfigTopic, given: Engine, learn: bool) -> Self:
        """Apply a worker's flags, which are `given` and `learn`, and load what is then in force."""
        await topic.ensure()
        revision = await change(topic, "a worker's flags", lambda base: change_by_flags(given, learn, base))
        return cls(topic, InForce(revision, await topic.engine(revision, given)))

    @property
    def engine(self) -> Engine:
        return self.in_force.engine

    async def catch_up(self, built: Engine | None = None) -> None:
        """`built` spares building an engine again, for a caller who has just applied it."""
        async with self._turn:
            await self.topic.refresh()
            revision = self.topic.latest or await self._restore()
            if revision != self.in_force.revision:
                self.in_force = InForce(revision, await self.topic.engine(revision, built or self.engine))
                logger.info("%s", self.in_force)

    async def follow(self) -> None:
        """For ever. Whatever goes wrong, the configuration in force stays."""
        problem = ""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if problem:
                    await self.topic.ensure()
                await self.catch_up()
                problem = ""
            except Exception as error:
                if problem != (problem := f"{error}" or type(error).__name__):
                    unexpected = None if isinstance(error, MasteryError) else error
                    logger.warning("The configuration cannot be followed: %s", problem, exc_info=unexpected)

    async def _restore(self) -> Revision:
        """The topic was deleted, so what this worker holds is all that is left of it."""
        last, engine = self.in_force
        held = Change(engine.model, engine.catalog, last.rules, last.pinned, last.learn, last.flags)
        await self.topic.ensure()
        return await change(self.topic, "a worker's copy", lambda base: Change() if base else held)
