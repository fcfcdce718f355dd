"""The learner's job, which runs in a child process: sample the students, refit, and review the course."""

import asyncio
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.offline.configurations import packed, unpacked_catalog, unpacked_model
from masterystream.offline.learning.limits import MAX_SAMPLE
from masterystream.service.backends.connections import redis_table
from masterystream.service.backends.memory import MemoryLog, MemoryTable
from masterystream.service.backends.table import Table
from masterystream.service.learning.records import FitOutcome, Revision
from masterystream.service.learning.sampling import stored_students
from masterystream.service.settings import Settings
from masterystream.service.store import Store

if TYPE_CHECKING:
    import polars as pl

_STUDENTS_AT_ONCE = 50  # so that Redis is never kept long from the workers


class Findings(NamedTuple):
    outcome: FitOutcome
    message: str
    answers: int = 0
    scores: dict[str, float | None] = {}  # noqa: RUF012
    model: tuple[str, bytes] | None = None  # its digest, and itself packed
    twin: tuple[str, bytes] | None = None
    review: bytes | None = None


def _stored(model: Model | None) -> tuple[str, bytes] | None:
    return (model.digest, packed(model.to_dict())) if model else None


@dataclass(frozen=True)
class Study:
    settings: Settings
    homes: int
    table: MemoryTable | None  # with none, it reads Redis for itself
    revision: Revision
    model: bytes
    twin: bytes | None
    catalog: bytes | None

    def __call__(self) -> Findings:
        return asyncio.run(self.run())

    async def run(self) -> Findings:
        # These load polars and scipy, which a worker itself never needs.
        from masterystream.offline.learning.refitting import refit, sample_of
        from masterystream.offline.review import review_frame

        catalog = unpacked_catalog(self.catalog) if self.catalog else None
        engine = Engine(unpacked_model(self.model), catalog, Rules(**self.revision.rules))
        frame = await self._histories(engine)
        if frame is None:
            return Findings("too_few", "No student has an answer that counts.")
        sample, model = sample_of(engine, frame), engine.model
        found = Findings("reviewed", f"{sample.height:,} answers were reviewed. The model is pinned.")
        if not self.revision.pinned:
            tried = refit(engine, sample, unpacked_model(self.twin) if self.twin else None)
            model = tried.model or model
            found = Findings(
                tried.outcome, tried.message, 0, tried.scores, _stored(tried.model), _stored(tried.twin)
            )
        found = found._replace(answers=sample.height)
        try:
            review: dict[str, Any] = review_frame(sample, model, catalog, engine.rules).to_dict()
        except Exception as error:  # which must not cost a better model
            return found._replace(message=f"{found.message} The review failed with {type(error).__name__}.")
        review["made_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        return found._replace(review=packed(review))

    def _opened_table(self) -> AbstractAsyncContextManager[Table]:
        return redis_table(self.settings) if self.table is None else nullcontext(self.table)

    async def _histories(self, engine: Engine) -> "pl.DataFrame | None":
        import polars as pl

        from masterystream.offline.learning.histories import Histories

        parts, answers = [], 0
        async with self._opened_table() as table:
            store = Store(MemoryLog(), table, self.settings.topics, self.homes)  # it only reads
            async with aclosing(stored_students(store, _STUDENTS_AT_ONCE)) as groups:
                async for student_ids in groups:
                    students = await store.load(engine.new_students(), student_ids)
                    if histories := Histories(engine, students, [*students]):
                        await store.name_items(students, student_ids[0], histories.unnamed_items())
                        parts.append(histories.frame())
                    if (answers := answers + len(histories)) >= MAX_SAMPLE:
                        break
        return pl.concat(parts, rechunk=True) if parts else None
