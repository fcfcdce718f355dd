"""One worker's hold on one partition: the exactly-once protocol.

Kafka has the truth. A batch's outputs, its changed state and a checkpoint commit in one transaction, and then
the table gets the same state. After any error this object is dropped, with its producer and its cache, and a
new one opens from the last checkpoint. So no step needs a way to be undone.

A large batch comes in chunks that fit the processor's cache, and each chunk's events are sent at once.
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
from masterystream.service.backends.log import Log, Message, Producer, TopicPartition
from masterystream.service.backends.table import Table
from masterystream.service.commit.checkpoint import Checkpoint, Fingerprint, TablePosition, transactional_id
from masterystream.service.commit.gaps import Gap, input_gap, lineage_gap
from masterystream.service.commit.restore import Restore
from masterystream.service.commit.shared_producer import (
    Ends,
    SharedProducer,
    TransactionPart,
    final_checkpoint,
    transact,
)
from masterystream.service.commit.topics import ensure_topics
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.ops.metrics import Counters, PartitionStatus
from masterystream.service.processing.decoding import Decoder, Fetch
from masterystream.service.processing.work import Counts, Work, compute
from masterystream.service.settings import Settings
from masterystream.service.store import STUDENTS_PER_READ, read_students

logger = logging.getLogger(__name__)

_BATCH_STATE_BYTES = 16 << 20  # beyond the partition's share of the cache


@dataclass(frozen=True)
class WorkerContext:
    """What a worker's partitions share."""

    settings: Settings
    engine: Engine
    log: Log
    table: Table
    homes: int
    counters: Counters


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

    def add(self, runs: Sequence[Fetch], work: Work) -> None:
        self.counts.append(work.counts)
        for topic, records, end in runs:
            self.offsets[topic] = end
            if records:
                self.fingerprints[topic] = Fingerprint.of(records[-1])
                self.published = self.published or (records[0].timestamp or 0) / 1000


class OwnedPartition:
    producer: Producer
    position: TablePosition

    def __init__(
        self,
        context: WorkerContext,
        pool: SharedProducer,
        number: int,
        status: PartitionStatus,
        cache_bytes: int,
    ) -> None:
        self.number, self.status, self._cache_bytes = number, status, cache_bytes
        self._context, self._log, self._table = context, context.log, context.table
        self._topics = context.settings.topics
        self._state = TopicPartition(self._topics.state, number)
        self.students = context.engine.new_students()
        self._shared_producer, self._draft = pool, _Draft()
        self.is_in_a_batch = False  # whether its producer holds the events of earlier chunks

    async def open(self) -> dict[TopicPartition, int]:
        """Take the partition over, and give the offset to read each of its inputs from."""
        topics, app_id = self._topics, self._context.settings.app_id
        counts = await ensure_topics(self._log, topics, self._context.homes)
        self._outputs = {
            output: TopicPartition(name, self.number % counts[name])
            for output, name in topics.outputs.items()
        }
        sources = [
            TopicPartition(topic, self.number) for topic in topics.inputs if self.number < counts[topic]
        ]
        await self.fence()
        # The table is read first: it never leads the log, so this order cannot make it seem to.
        held = await self._table.position(self.number)
        last = await final_checkpoint(self._log, self._state, self._shared_producer.fence)
        if gap := lineage_gap(self._state, TablePosition.decode(held), last):
            raise Gap(gap, self._context.settings, self.number)
        self.position = last or await self.begin(sources)
        self.position.checkpoint.check_model(self._context.engine.model.name, app_id, topics.answers)
        await self.restore(held)

        await self.check_inputs(sources)
        offsets = self.position.checkpoint.offsets
        return {
            source: offsets[source.topic] if source.topic in offsets else (await self._log.bounds(source))[0]
            for source in sources
        }

    async def fence(self) -> None:
        """From here on an earlier owner can commit only through a pool that a checkpoint names."""
        name = transactional_id(self._context.settings.app_id, self.number)
        self.producer = await self._log.producer(name, self._topics.written)

    async def begin(self, sources: Sequence[TopicPartition]) -> TablePosition:
        """Commit a first checkpoint, so that answers which expire unread show as a gap from now on."""
        context = self._context
        offsets = {source.topic: (await self._log.bounds(source))[0] for source in sources}
        first = Checkpoint(
            lineage=token_hex(8), homes=context.homes, model=context.engine.model.name, offsets=offsets
        )
        self.producer.add(self._state, [first.message()])
        ends = await self.producer.flush()
        await self.producer.commit()
        return TablePosition(checkpoint=first, offset=ends[self._state])

    async def restore(self, held: bytes | None) -> None:
        await Restore(self._log, self._table, self._state, held, self.position).run(self.status.restoring)
        self._held = self.position.encode()

    async def check_inputs(self, sources: Iterable[TopicPartition]) -> None:
        for source in sources:
            if gap := await input_gap(self._log, source, self.position.checkpoint):
                raise Gap(gap, self._context.settings, self.number)

    async def process(self, runs: Sequence[Fetch], more: bool = False) -> None:
        """Count records exactly once, and commit unless there are `more`.

        A chunk that is too heavy, or fails on its content, is taken in halves.
        """
        try:
            work = await self.work_out(runs)
        except (Unprocessable, TooHeavy) as failure:
            if isinstance(failure, Unprocessable):
                if self.is_in_a_batch:  # earlier chunks' changes would go with the cache
                    raise Unavailable(f"A batch failed with {failure}, and is tried in parts.") from None
                self.students = self._context.engine.new_students()  # the step may have changed some
            if halves := _halves(runs):
                for half in halves:
                    await self.process(half)
                return
            work = await self.work_out_or_give_up(runs[0])

        draft = self._draft
        draft.add(runs, work)
        messages: dict[TopicPartition, Iterable[Message]] = {
            **{self._outputs[output]: some for output, some in work.outputs.items()},
            **{TopicPartition(self._topics.forwarded, home): some for home, some in work.forwards.items()},
        }
        if more and not self._is_heavy():
            for tp, some in messages.items():
                self.producer.add(tp, some)
            self.is_in_a_batch = True
            await self.producer.keep_pace()
            return
        keys, values = pages.changes(self.students)
        await self.store(await self.commit(messages, keys, values), keys, values)
        self._context.counters.add(draft.counts, draft.published)
        self._draft, self.is_in_a_batch = _Draft(), False
        self.students.trim(self._cache_bytes)

    def _is_heavy(self) -> bool:
        return self.students.size > self._cache_bytes + _BATCH_STATE_BYTES

    async def work_out(self, runs: Sequence[Fetch]) -> Work:
        decoder = Decoder(self._topics)
        with _blaming_content():
            for run in runs:
                decoder.read(run)
        return await self._apply(decoder, divisible=sum(len(run.records) for run in runs) > 1)

    async def work_out_or_give_up(self, run: Fetch) -> Work:
        """Try a lone record once more, with nothing cached, and then dead-letter it."""
        try:
            return await self.work_out([run])
        except Unprocessable as failure:
            if not run.records:
                raise
            self.students = self._context.engine.new_students()
            (record,), decoder = run.records, Decoder(self._topics)
            logger.error(
                "Offset %d of %s failed: %s",
                record.offset,
                run.topic,
                failure,
                extra={"partition": self.number},
            )
            decoder.give_up(
                record, f"The worker failed on this record with {failure}. Please report it as a bug."
            )
            return await self._apply(decoder, divisible=False)

    async def _apply(self, decoder: Decoder, *, divisible: bool) -> Work:
        with _blaming_content():
            missing = decoder.route(self.number, self.position.checkpoint.homes, self.students)
        for first in range(0, len(missing), STUDENTS_PER_READ):
            if first and divisible and self._is_heavy():
                raise TooHeavy
            await self.load(missing[first : first + STUDENTS_PER_READ])
        with _blaming_content():
            return compute(self._context.engine, self.students, decoder, self._outputs)

    async def load(self, student_ids: Sequence[str]) -> None:
        if records := await read_students(self._table, self.number, student_ids, self.expect_position):
            pages.load(self.students, records)

    async def commit(
        self, events: dict[TopicPartition, Iterable[Message]], keys: list[bytes], values: list[bytes | None]
    ) -> TablePosition:
        """A crash before this ends leaves nothing visible, or the table a batch behind for the next owner."""
        before = self.position.checkpoint
        moved = {
            "digest": self._context.engine.model.digest,
            "offsets": before.offsets | self._draft.offsets,
            "fingerprints": before.fingerprints | self._draft.fingerprints,
            "deletions": before.deletions + (None in values),
            "pool": self._shared_producer.name,
        }
        checkpoint = before.model_copy(update=moved)
        messages = {self._state: chain(zip(keys, values, repeat(())), [checkpoint.message()]), **events}

        def check(ends: Ends) -> None:
            if ends[self._state] - len(keys) - 1 < self.position.offset:
                raise Unavailable(f"{self._state.topic} partition {self.number} has become shorter.")

        share = TransactionPart(messages, check)
        ends = await (
            self._shared_producer.transact(share) if self.may_share() else transact(self.producer, [share])
        )
        return TablePosition(checkpoint=checkpoint, offset=ends[self._state])

    def may_share(self) -> bool:
        return not self.is_in_a_batch and self._shared_producer.is_named(self.position.checkpoint.pool)

    async def store(self, position: TablePosition, keys: list[bytes], values: list[bytes | None]) -> None:
        encoded = position.encode()
        await self._table.write(self.number, self._held, encoded, keys, values)
        self.position, self._held = position, encoded

    async def check(self) -> None:
        """While there is nothing to write, only asking shows that the table was wiped."""
        self.expect_position(await self._table.position(self.number))

    def expect_position(self, found: bytes | None) -> None:
        if found != self._held:
            raise Mismatch(self.number)

    async def close(self) -> None:
        if hasattr(self, "producer"):
            await self.producer.close()


def _halves(runs: Sequence[Fetch]) -> list[list[Fetch]]:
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
        # Its own text might quote a student, so only its kind and its line are kept.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Unprocessable(f"{type(error).__name__} in {frame.name}, line {frame.lineno}") from None
