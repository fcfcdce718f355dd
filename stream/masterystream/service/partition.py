"""One worker's hold on one partition: the exactly-once protocol.

Kafka has the truth. A batch's outputs, its changed state and a checkpoint commit in one transaction, and then
the table gets the same state. After any error this object is dropped, with its writer and its cache, and a
new one opens from the last checkpoint. So no step needs a way to be undone.

A large batch comes in pieces that fit the processor's cache, and each piece's events are sent at once.
"""

import logging
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from secrets import token_hex

from masterystream.core.engine import Engine
from masterystream.core.state import pages
from masterystream.service.checkpoint import Checkpoint, Fingerprint, Mark, writer_name
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.gaps import Gap, input_gap, lineage_gap
from masterystream.service.intake import Intake, Run
from masterystream.service.log import Log, Message, Place, Writer
from masterystream.service.metrics import Status, Tally
from masterystream.service.pool import Ends, Pool, Share, final_checkpoint, transact
from masterystream.service.restore import Restore
from masterystream.service.settings import Settings
from masterystream.service.store import STUDENTS_A_READ, read_students
from masterystream.service.table import Table
from masterystream.service.topics import ensure_topics
from masterystream.service.work import Counts, Work, compute

logger = logging.getLogger(__name__)

_BATCH_STATE_BYTES = 16 << 20  # beyond the partition's share of the cache


@dataclass(frozen=True)
class Context:
    """What a worker's partitions share."""

    settings: Settings
    engine: Engine
    log: Log
    table: Table
    homes: int
    tally: Tally


class Unprocessable(Exception):
    """Something in a batch made the pure code fail."""


class TooHeavy(Exception):
    """A batch's students have more state than should be in memory at once."""


@dataclass
class _Draft:
    """A batch so far."""

    offsets: dict[str, int] = field(default_factory=dict)
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    counts: list[Counts] = field(default_factory=list)
    published: float | None = None  # when its first record was

    def add(self, runs: Sequence[Run], work: Work) -> None:
        self.counts.append(work.counts)
        for topic, records, end in runs:
            self.offsets[topic] = end
            if records:
                self.fingerprints[topic] = Fingerprint.of(records[-1])
                self.published = self.published or (records[0].timestamp or 0) / 1000


class Partition:
    writer: Writer
    mark: Mark

    def __init__(self, context: Context, pool: Pool, number: int, status: Status, cache_bytes: int) -> None:
        self.number, self.status, self._cache_bytes = number, status, cache_bytes
        self._context, self._log, self._table = context, context.log, context.table
        self._topics = context.settings.topics
        self._state = Place(self._topics.state, number)
        self.students = context.engine.new_students()
        self._pool, self._draft = pool, _Draft()
        self.is_in_a_batch = False  # whether its writer holds the events of earlier pieces

    async def open(self) -> dict[Place, int]:
        """Take the partition over, and give the offset to read each of its inputs from."""
        topics, app_id = self._topics, self._context.settings.app_id
        counts = await ensure_topics(self._log, topics, self._context.homes)
        self._outputs = {
            output: Place(name, self.number % counts[name]) for output, name in topics.outputs.items()
        }
        sources = [Place(topic, self.number) for topic in topics.inputs if self.number < counts[topic]]
        await self.fence()
        # The table is read first: it never leads the log, so this order cannot make it seem to.
        held = await self._table.mark(self.number)
        last = await final_checkpoint(self._log, self._state, self._pool.fence)
        if gap := lineage_gap(self._state, Mark.decode(held), last):
            raise Gap(gap, self._context.settings, self.number)
        self.mark = last or await self.begin(sources)
        self.mark.checkpoint.check_model(self._context.engine.model.name, app_id, topics.answers)
        await self.restore(held)

        await self.check_inputs(sources)
        offsets = self.mark.checkpoint.offsets
        return {
            source: offsets[source.topic] if source.topic in offsets else (await self._log.bounds(source))[0]
            for source in sources
        }

    async def fence(self) -> None:
        """From here on an earlier owner can commit only through a pool that a checkpoint names."""
        name = writer_name(self._context.settings.app_id, self.number)
        self.writer = await self._log.writer(name, self._topics.written)

    async def begin(self, sources: Sequence[Place]) -> Mark:
        """Commit a first checkpoint, so that answers which expire unread show as a gap from now on."""
        context = self._context
        offsets = {source.topic: (await self._log.bounds(source))[0] for source in sources}
        first = Checkpoint(
            lineage=token_hex(8), homes=context.homes, model=context.engine.model.name, offsets=offsets
        )
        self.writer.add(self._state, [first.message()])
        ends = await self.writer.flush()
        await self.writer.commit()
        return Mark(checkpoint=first, offset=ends[self._state])

    async def restore(self, held: bytes | None) -> None:
        await Restore(self._log, self._table, self._state, held, self.mark).run(self.status.restoring)
        self._held = self.mark.encode()

    async def check_inputs(self, sources: Iterable[Place]) -> None:
        for source in sources:
            if gap := await input_gap(self._log, source, self.mark.checkpoint):
                raise Gap(gap, self._context.settings, self.number)

    async def process(self, runs: Sequence[Run], more: bool = False) -> None:
        """Count records exactly once, and commit unless there are `more`.

        A piece that is too heavy, or fails on its content, is taken in halves.
        """
        try:
            work = await self.work_out(runs)
        except (Unprocessable, TooHeavy) as failure:
            if isinstance(failure, Unprocessable):
                if self.is_in_a_batch:  # earlier pieces' changes would go with the cache
                    raise Unavailable(f"A batch failed with {failure}, and is tried in parts.") from None
                self.students = self._context.engine.new_students()  # the step may have changed some
            if halves := _halves(runs):
                for half in halves:
                    await self.process(half)
                return
            work = await self.work_out_or_give_up(runs[0])

        draft = self._draft
        draft.add(runs, work)
        messages: dict[Place, Iterable[Message]] = {
            **{self._outputs[output]: some for output, some in work.outputs.items()},
            **{Place(self._topics.forwarded, home): some for home, some in work.forwards.items()},
        }
        if more and not self._is_heavy():
            for place, some in messages.items():
                self.writer.add(place, some)
            self.is_in_a_batch = True
            await self.writer.keep_pace()
            return
        keys, values = pages.changes(self.students)
        await self.store(await self.commit(messages, keys, values), keys, values)
        self._context.tally.add(draft.counts, draft.published)
        self._draft, self.is_in_a_batch = _Draft(), False
        self.students.trim(self._cache_bytes)

    def _is_heavy(self) -> bool:
        return self.students.size > self._cache_bytes + _BATCH_STATE_BYTES

    async def work_out(self, runs: Sequence[Run]) -> Work:
        intake = Intake(self._topics)
        with _blaming_content():
            for run in runs:
                intake.read(run)
        return await self._apply(intake, divisible=sum(len(run.records) for run in runs) > 1)

    async def work_out_or_give_up(self, run: Run) -> Work:
        """Try a lone record once more, with nothing cached, and then dead-letter it."""
        try:
            return await self.work_out([run])
        except Unprocessable as failure:
            if not run.records:
                raise
            self.students = self._context.engine.new_students()
            (record,), intake = run.records, Intake(self._topics)
            logger.error(
                "Offset %d of %s failed: %s",
                record.offset,
                run.topic,
                failure,
                extra={"partition": self.number},
            )
            intake.give_up(
                record, f"The worker failed on this record with {failure}. Please report it as a bug."
            )
            return await self._apply(intake, divisible=False)

    async def _apply(self, intake: Intake, *, divisible: bool) -> Work:
        with _blaming_content():
            missing = intake.route(self.number, self.mark.checkpoint.homes, self.students)
        for first in range(0, len(missing), STUDENTS_A_READ):
            if first and divisible and self._is_heavy():
                raise TooHeavy
            await self.load(missing[first : first + STUDENTS_A_READ])
        with _blaming_content():
            return compute(self._context.engine, self.students, intake, self._outputs)

    async def load(self, student_ids: Sequence[str]) -> None:
        if records := await read_students(self._table, self.number, student_ids, self.expect_mark):
            pages.load(self.students, records)

    async def commit(
        self, events: dict[Place, Iterable[Message]], keys: list[bytes], values: list[bytes | None]
    ) -> Mark:
        """A crash before this ends leaves nothing visible, or the table a batch behind for the next owner."""
        before = self.mark.checkpoint
        moved = {
            "digest": self._context.engine.model.digest,
            "offsets": before.offsets | self._draft.offsets,
            "fingerprints": before.fingerprints | self._draft.fingerprints,
            "deletions": before.deletions + (None in values),
            "pool": self._pool.name,
        }
        checkpoint = before.model_copy(update=moved)
        messages = {self._state: chain(zip(keys, values, repeat(())), [checkpoint.message()]), **events}

        def check(ends: Ends) -> None:
            if ends[self._state] - len(keys) - 1 < self.mark.offset:
                raise Unavailable(f"{self._state.topic} partition {self.number} has become shorter.")

        share = Share(messages, check)
        ends = await (self._pool.transact(share) if self.may_share() else transact(self.writer, [share]))
        return Mark(checkpoint=checkpoint, offset=ends[self._state])

    def may_share(self) -> bool:
        return not self.is_in_a_batch and self._pool.is_named(self.mark.checkpoint.pool)

    async def store(self, mark: Mark, keys: list[bytes], values: list[bytes | None]) -> None:
        encoded = mark.encode()
        await self._table.write(self.number, self._held, encoded, keys, values)
        self.mark, self._held = mark, encoded

    async def check(self) -> None:
        """While there is nothing to write, only asking shows that the table was wiped."""
        self.expect_mark(await self._table.mark(self.number))

    def expect_mark(self, found: bytes | None) -> None:
        if found != self._held:
            raise Mismatch(self.number)

    async def close(self) -> None:
        if hasattr(self, "writer"):
            await self.writer.close()


def _halves(runs: Sequence[Run]) -> list[list[Run]]:
    if len(runs) > 1:
        return [[run] for run in runs]
    count = len(runs[0].records)
    return [[half] for half in runs[0].split(count // 2)] if count > 1 else []


@contextmanager
def _blaming_content() -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError):  # the machine's fault, which no record should pay for
        raise
    except Exception as error:
        # Its own text might quote a student, so only its kind and its place are kept.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Unprocessable(f"{type(error).__name__} in {frame.name}, line {frame.lineno}") from None
