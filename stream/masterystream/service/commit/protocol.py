"""The exactly-once protocol: how a worker opens a partition, and how it commits a batch.

Kafka has the truth. A batch's events, its changed state and a checkpoint commit in one transaction, and then
the table gets the same state. After any error the OwnedPartition is dropped, with its producer and its cache,
and a new one opens from the last checkpoint. So no step needs a way to be undone.

The numbered steps are those of "What a crash does" in docs/operations.md.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from secrets import token_hex

from masterystream.core.state import pages
from masterystream.service.backends.log import Message, Producer, TopicPartition
from masterystream.service.commit.batch import PendingBatch
from masterystream.service.commit.checkpoint import Checkpoint, TablePosition, transactional_id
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
from masterystream.service.context import WorkerContext
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.learning.records import Switch
from masterystream.service.ops.metrics import PartitionStatus
from masterystream.service.settings import Output
from masterystream.service.store import read_students

_BATCH_STATE_BYTES = 16 << 20  # beyond the partition's share of the cache
# Kafka never compacts a partition's newest segment, and begins another only when something is written. So an
# idle partition commits this often, or an erased student's pages would stay in the state topic for ever.
_IDLE_COMMIT_SECONDS = 3600


class OwnedPartition:
    """A partition that this worker has taken over: its producer, its cached students and its batch."""

    producer: Producer
    position: TablePosition  # of the last commit, which the table holds too
    outputs: dict[Output, TopicPartition]  # where its events go

    def __init__(
        self,
        context: WorkerContext,
        shared_producer: SharedProducer,
        number: int,
        status: PartitionStatus,
        cache_bytes: int,
    ) -> None:
        self.context, self.number, self.status = context, number, status
        self.students = context.engine.new_students()
        self.batch = PendingBatch()
        self._log, self._table, self._topics = context.log, context.table, context.settings.topics
        self._shared_producer, self._cache_bytes = shared_producer, cache_bytes
        self._state = TopicPartition(self._topics.state, number)

    async def open(self) -> dict[TopicPartition, int]:
        """Take the partition over, and give the offset to read each of its inputs from."""
        topics, settings, number = self._topics, self.context.settings, self.number
        counts = await ensure_topics(self._log, topics, self.context.homes)
        self.outputs = {
            output: TopicPartition(name, number % counts[name]) for output, name in topics.outputs.items()
        }
        sources = [TopicPartition(topic, number) for topic in topics.inputs if number < counts[topic]]
        self._topic_ids = await self._log.topic_ids([source.topic for source in sources])

        # Fence every producer that could still commit for an earlier owner, and find the last checkpoint.
        await self.fence()
        stored = await self._table.position(number)  # read before the log, so that it cannot seem to lead it
        last = await final_checkpoint(self._log, self._state, self._shared_producer.fence)
        if gap := lineage_gap(self._state, TablePosition.decode(stored), last):
            raise Gap(gap, settings, number)
        self.position = last or await self._commit_first_checkpoint(sources)

        # An earlier owner may have switched to a configuration that this worker has yet to hear of.
        if self.position.checkpoint.revision > self.context.follower.in_force.revision.number:
            await self.context.follower.catch_up()

        # Bring the table up to that checkpoint.
        await Restore(self._log, self._table, self._state, stored, self.position).run(self.status.restoring)
        self._stored = self.position.encode()

        # Go on from its offsets, if the inputs still have them.
        await self.check_inputs(sources)
        offsets = self.position.checkpoint.offsets
        return {
            source: offsets[source.topic] if source.topic in offsets else (await self._log.bounds(source))[0]
            for source in sources
        }

    async def commit(self) -> None:
        """Make the batch count, exactly once."""
        batch, before = self.batch, self.position.checkpoint

        # 1. Collect the students' changed pages, and write the checkpoint that follows them.
        keys, values = pages.changes(self.students)
        checkpoint = before.model_copy(
            update={
                "revision": batch.revision or before.revision,
                "model": self.context.engine.model.name,
                "digest": self.context.engine.model.digest,
                "offsets": before.offsets | batch.offsets,
                "fingerprints": before.fingerprints | batch.fingerprints,
                "topic_ids": self._topic_ids | before.topic_ids,
                "time": int(time.time()),
                "deletions": before.deletions + (None in values),
                "shared_producer": self._shared_producer.name,
            }
        )
        state = chain(zip(keys, values, repeat(())), [checkpoint.message()])

        # 2. Send the pages, the checkpoint and the events to Kafka in one transaction, and commit it.
        end = await self.transact({self._state: state, **batch.unsent}, len(keys) + 1)

        # 3. Store the same pages in the table, by compare-and-set on its position.
        await self.store(TablePosition(checkpoint=checkpoint, offset=end), keys, values)

        # 4. Count the batch in the metrics, begin the next, trim the cache, and answer any waiting requests.
        self.context.counters.add(batch.counts, batch.published)
        self.batch = PendingBatch()
        self.students.trim(self._cache_bytes)
        await self.context.mailbox.deliver(batch.receipts)

    def switch_to(self, revision: int) -> dict[TopicPartition, list[Message]]:
        """What must commit with the next chunk, to record the offsets from which a new revision counts."""
        batch, before = self.batch, self.position.checkpoint
        if revision == (batch.revision or before.revision):
            return {}
        batch.revision = revision
        switch = Switch(partition=self.number, revision=revision, offsets=before.offsets | batch.offsets)
        return self.context.follower.topic.switch_messages(switch)

    async def send_ahead(self) -> None:
        """Send a chunk's events in the transaction that a later `commit` ends, so that they free memory."""
        batch = self.batch
        for tp, messages in batch.unsent.items():
            self.producer.add(tp, messages)
        batch.unsent, batch.is_partly_sent = {}, True
        await self.producer.keep_pace()

    async def transact(self, messages: Mapping[TopicPartition, Iterable[Message]], state_records: int) -> int:
        """Commit the messages, and give the offset after the last one in the state topic."""

        def check(ends: Ends) -> None:
            if ends[self._state] - state_records < self.position.offset:
                raise Unavailable(f"{self._state.topic} partition {self.number} has become shorter.")

        part = TransactionPart(messages, check)
        ends = await (
            self._shared_producer.transact(part) if self.may_share() else transact(self.producer, [part])
        )
        return ends[self._state]

    def may_share(self) -> bool:
        named = self.position.checkpoint.shared_producer
        return not self.batch.is_partly_sent and self._shared_producer.is_named(named)

    async def store(self, position: TablePosition, keys: list[bytes], values: list[bytes | None]) -> None:
        encoded = position.encode()
        await self._table.write(self.number, self._stored, encoded, keys, values)
        self.position, self._stored = position, encoded

    async def load(self, student_ids: Sequence[str]) -> None:
        """Add to the cache those of these students whom the table has."""
        if records := await read_students(self._table, self.number, student_ids, self._expect_position):
            pages.load(self.students, records)

    @property
    def is_over_memory(self) -> bool:
        return self.students.size > self._cache_bytes + _BATCH_STATE_BYTES

    def drop_cache(self) -> None:
        self.students = self.context.engine.new_students()

    async def fence(self) -> None:
        """From here on an earlier owner can commit only through a shared producer that a checkpoint names."""
        name = transactional_id(self.context.settings.app_id, self.number)
        self.producer = await self._log.producer(name, self._topics.written)

    async def check_inputs(self, sources: Iterable[TopicPartition]) -> None:
        for source in sources:
            if gap := await input_gap(self._log, source, self.position.checkpoint):
                raise Gap(gap, self.context.settings, self.number)

    async def idle(self) -> None:
        """Called now and then while there is nothing to process."""
        await self.check_table()
        if abs(time.time() - self.position.checkpoint.time) > _IDLE_COMMIT_SECONDS:
            await self.commit()

    async def check_table(self) -> None:
        """An idle partition writes nothing, so it has to ask whether the table was wiped."""
        self._expect_position(await self._table.position(self.number))

    async def close(self) -> None:
        if hasattr(self, "producer"):
            await self.producer.close()

    async def _commit_first_checkpoint(self, sources: Sequence[TopicPartition]) -> TablePosition:
        """With it, answers that expire unread show as a gap from now on."""
        context = self.context
        offsets = {source.topic: (await self._log.bounds(source))[0] for source in sources}
        first = Checkpoint(
            lineage=token_hex(8),
            homes=context.homes,
            model=context.engine.model.name,
            offsets=offsets,
            topic_ids=self._topic_ids,
            time=int(time.time()),
        )
        self.producer.add(self._state, [first.message()])
        ends = await self.producer.flush()
        await self.producer.commit()
        return TablePosition(checkpoint=first, offset=ends[self._state])

    def _expect_position(self, found: bytes | None) -> None:
        if found != self._stored:
            raise Mismatch(self.number)
