"""The learner. It runs in the worker that owns partition 0, so an app has one.

All that it knows is in the configuration topic, so it can be killed anywhere, and the next goes on.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from secrets import token_hex
from typing import TypeAlias

from masterystream.core.errors import MasteryError
from masterystream.offline.learning.limits import FIRST_FIT, next_fit
from masterystream.service.backends.log import TopicPartition
from masterystream.service.backends.memory import MemoryTable
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.learning.changes import Change, change
from masterystream.service.learning.child import in_child
from masterystream.service.learning.follower import Follower
from masterystream.service.learning.records import Blob, Fit, Revision
from masterystream.service.learning.study import Findings, Study
from masterystream.service.settings import Settings
from masterystream.service.store import Store

logger = logging.getLogger(__name__)

DAY = 86_400

Perform: TypeAlias = Callable[[Study], Awaitable[Findings]]
LONGEST_FIT = 1_800  # seconds
_LOOK_SECONDS = 2
_FIRST_RETRY, _REST = 30, 600  # seconds after a failure; and between fits that no growth calls for
_MODELS_KEPT, _FITS_KEPT = 10, 400


def is_due(fits: list[Fit], revision: Revision, records: int, now: float) -> bool:
    """`records` is how far the answers topic has been read, which stands in for a count of answers."""
    failures = next((n for n, fit in enumerate(reversed(fits)) if fit.outcome != "failed"), len(fits))
    if failures and now < fits[-1].time + min(_FIRST_RETRY * 4 ** min(failures - 1, 8), DAY):
        return False
    if failures == len(fits):
        return records >= FIRST_FIT
    last = fits[-1 - failures]
    known = max(last.records, last.answers)
    grown = records - last.records if records >= last.records else records  # or the topic was recreated
    if grown >= next_fit(known) - known or (grown and now >= last.time + DAY):
        return True
    is_other_task = last.catalog != revision.catalog_digest or (
        last.outcome == "reviewed" and not revision.pinned
    )
    return is_other_task and now >= last.time + min(_REST, 4 * last.seconds)


async def _in_child(study: Study) -> Findings:
    return await in_child(study, LONGEST_FIT)


class Learner:
    def __init__(self, settings: Settings, follower: Follower, store: Store) -> None:
        self._settings, self._follower, self._store, self._topic = settings, follower, store, follower.topic
        self.is_fitting = False
        self._turn = asyncio.Lock()

    async def run(self, is_chosen: Callable[[], bool]) -> None:
        """For ever. A fit is dropped as soon as this worker is not the one, or learning is switched off."""

        def may_work() -> bool:
            return is_chosen() and self._follower.in_force.revision.learn

        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if not may_work():
                continue
            turn = asyncio.create_task(self._logged_turn())
            try:
                while may_work() and not turn.done():
                    await asyncio.wait([turn], timeout=0.25)
            finally:
                turn.cancel()
                await asyncio.wait([turn], timeout=_LOOK_SECONDS)

    async def _logged_turn(self) -> None:
        try:
            await self.turn()
        except Unavailable:  # the partitions report an outage
            pass
        except Exception:
            logger.exception("The learner failed, and will try again.")
            await asyncio.sleep(_FIRST_RETRY)

    async def turn(self, perform: Perform = _in_child) -> None:
        """Fit if that is due, and put a better model in force."""
        store = self._store
        async with self._turn:
            checkpoints = await asyncio.gather(*map(store.checkpoint, range(store.homes)))
            records = sum(checkpoint.offsets.get(store.topics.answers, 0) for checkpoint in checkpoints)
            await self._adopt()  # one that the last learner left
            if is_due(self._topic.fits, self._follower.in_force.revision, records, time.time()):
                await self._fit(records, perform)
                await self._adopt()
                await self._tidy()

    async def _fit(self, records: int, perform: Perform) -> None:
        topic, revision, started = self._topic, self._follower.in_force.revision, time.time()
        table = self._store.table if isinstance(self._store.table, MemoryTable) else None
        model, catalog = (
            await topic.get(revision.model),
            revision.catalog and await topic.get(revision.catalog),
        )
        twin = await self._twin_of(revision)
        study = Study(self._settings, self._store.homes, table, revision, model, twin, catalog or None)
        logger.info("The learner has begun a fit.")
        self.is_fitting = True
        try:
            found = await perform(study)
        except (MasteryError, OSError) as error:
            found = Findings("failed", f"The fit gave no model. {error}")
        finally:
            self.is_fitting = False
        fit = Fit(
            token=token_hex(8),
            time=time.time(),
            seconds=time.time() - started,
            outcome=found.outcome,
            message=found.message,
            records=records,
            against=revision.model.digest,
            catalog=revision.catalog_digest,
            answers=found.answers,
            scores=found.scores,
            model=await topic.put(*found.model) if found.model else None,
            twin=await topic.put(*found.twin) if found.twin else None,
            review=await topic.put("the review", found.review) if found.review else None,
        )
        await topic.note(fit)
        logger.log(logging.WARNING if fit.outcome == "failed" else logging.INFO, "%s", fit.message)

    async def _twin_of(self, revision: Revision) -> bytes | None:
        for fit in reversed(self._topic.fits):
            if fit.model and fit.twin and fit.model.digest == revision.model.digest:
                with suppress(NeedsOperator):  # that of a model from long ago is deleted
                    return await self._topic.get(fit.twin)
        return None

    async def _adopt(self) -> None:
        """The last fit's model takes over only from the very model that it beat."""

        def decide(base: Revision | None) -> Change:
            last = next(reversed(self._topic.fits), None)
            if last and base and base.learning == "on" and last.against == base.model.digest:
                return Change(model=last.model)
            return Change()

        if decide(self._topic.latest).model:
            await change(self._topic, "the learner", decide)
            await self._follower.catch_up()

    async def _tidy(self) -> None:
        """Delete old reviews, and the models and catalogs that no retained answer was counted under."""
        topic, oldest = self._topic, await self._oldest_answer() - DAY
        revisions, fits = topic.revisions, topic.fits
        ends = [*(revision.time for revision in revisions[1:]), time.time()]
        models = [*dict.fromkeys(revision.model for revision in revisions)]
        reviews = [fit.review for fit in fits if fit.review]
        kept: set[Blob | None] = {*models[-_MODELS_KEPT:], *reviews[-2:], fits[-1].model}
        for revision, end in zip(revisions, ends, strict=True):
            kept |= {revision.model, revision.catalog} if end > oldest else set()
        known = {*models, *reviews, *(each.catalog for each in revisions), *(fit.model for fit in fits)}
        unused = [*(known - kept), *(fit.twin for fit in fits if fit.model not in kept)]
        await topic.delete([*filter(None, unused)], fits[:-_FITS_KEPT])

    async def _oldest_answer(self) -> float:
        """When the oldest retained answer was sent, or else how old the settings would let one be."""
        log, name = self._store.log, self._store.topics.answers
        oldest = time.time() - self._settings.retention_days * DAY
        if self._topic.revisions[0].time < oldest:
            for tp in (TopicPartition(name, number) for number in range((await log.partitions())[name])):
                async with aclosing(log.read(tp, *await log.bounds(tp))) as runs:
                    for record in (await anext(runs, []))[:1]:
                        oldest = min(oldest, (record.timestamp or 0) / 1000)
        return oldest
