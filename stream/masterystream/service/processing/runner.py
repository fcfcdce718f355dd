"""One partition's life in a worker: open it, hand its records to the agents, and reopen it after an error."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from masterystream.core.errors import MasteryError
from masterystream.service.backends.log import Fetch, Record, Subscription, TopicPartition
from masterystream.service.commit.protocol import OwnedPartition
from masterystream.service.commit.shared_producer import SharedProducer
from masterystream.service.context import WorkerContext
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.ops.metrics import PartitionStatus
from masterystream.service.processing.chunk import Chunk
from masterystream.service.processing.isolation import process_isolating

logger = logging.getLogger(__name__)

CHUNK_RECORDS = 1024  # few enough that their objects come and go within the processor's cache
_IDLE_CHECK_SECONDS = 1.0
_FEW_RECORDS = 100  # a partition with more than these waiting is behind
_USUAL_RECORD_BYTES = 160
_AWAY_SECONDS = 1.5
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.1, 4.0
_FINISH_SECONDS = 3


def weight(records: list[Record]) -> int:
    """Their size, counted in usual records. One record can hold thousands of answers."""
    return max(len(records), sum([len(record.value or b"") for record in records]) // _USUAL_RECORD_BYTES)


class Assignment(NamedTuple):
    """What a worker's runners share, from one rebalance to the next."""

    context: WorkerContext
    subscription: Subscription
    shared_producer: SharedProducer
    submit: Callable[[Chunk], Awaitable[None]]  # puts it on the agents' channel
    room: asyncio.Event  # set when a runner has taken from its inbox
    cache_bytes: int  # each runner's


class PartitionRunner:
    def __init__(self, assignment: Assignment, number: int) -> None:
        self.number, self.status = number, PartitionStatus()
        self.committed: dict[TopicPartition, int] = {}
        self.fetched: dict[TopicPartition, int] = {}  # empty unless the partition is being served
        self.waiting = 0  # the weight of the inbox
        self._assignment, self._subscription = assignment, assignment.subscription
        self._partition: OwnedPartition | None = None
        self._inbox: dict[TopicPartition, list[Record]] = {}
        self._heard: dict[TopicPartition, float] = {}
        self._was_away = self._stopping = False
        self._wake = asyncio.Event()
        self._interruption: Exception | None = None
        self._single_commits = 0  # chunks to commit one by one, since a batch of that many failed
        self._backoff = _FIRST_BACKOFF
        self._has_failure_noted = True  # perhaps by an earlier owner
        self._progress: dict[TopicPartition, tuple[int, float]] = {}  # each input's offset, and since when
        self._task = asyncio.create_task(self._run())

    @property
    def is_full(self) -> bool:
        return self.waiting > CHUNK_RECORDS // 2

    def deliver(self, tp: TopicPartition, records: list[Record], position: int) -> int:
        """Put records in the inbox, and give their weight."""
        self.last_heard(tp)
        self._inbox.setdefault(tp, []).extend(records)
        self.fetched[tp] = position
        self.waiting += (added := weight(records))
        self._wake.set()
        return added

    def last_heard(self, tp: TopicPartition) -> float:
        """When the log last answered. A break long enough to recreate and refill a topic is noted."""
        before = self._heard[tp]
        heard = self._heard[tp] = max(before, self._subscription.heard(tp))
        self._was_away |= heard - before > _AWAY_SECONDS
        return heard

    def interrupt(self, error: Exception) -> None:
        """Commit what is in hand, and then fail with this error."""
        self._stop_fetching()
        self._interruption = error
        self._wake.set()

    def measure_lag(self) -> None:
        ends = {tp: self._subscription.end(tp) for tp in self.fetched}
        lags = [max(0, end - self.committed[tp]) for tp, end in ends.items() if end is not None]
        self.status.lag = sum(lags) if lags else None

    def measure_stall(self) -> None:
        """An input is stalled while its committed offset stays put, unless it is known to have no more."""
        now = time.time()
        for tp, offset in self.committed.items():
            before, since = self._progress.get(tp, (-1, now))
            if offset != before:
                since = now
            elif tp in self.fetched and offset >= (self._subscription.written_end(tp) or 0):
                since = max(since, self._subscription.heard(tp))
            self._progress[tp] = offset, since
        self.status.stalled_seconds = now - min((since for _, since in self._progress.values()), default=now)

    async def stop(self) -> None:
        """Let the batch in hand commit, if it does so soon. Abandoning it is safe, only wasteful."""
        self._stopping = True
        self._stop_fetching()
        self._wake.set()
        if self._partition and self._partition.batch.chunks:
            await asyncio.wait([self._task], timeout=_FINISH_SECONDS)
        while not self._task.done():  # libraries can swallow a cancellation
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_FINISH_SECONDS)

    async def _run(self) -> None:
        while True:
            await self._own()
            if self._stopping:
                return
            await self._note_failure(self.status.reason)
            await asyncio.sleep(self._backoff * random.uniform(0.5, 1))
            self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)

    async def _own(self) -> None:
        """Serve the partition until the worker gives it up or anything fails."""
        assignment = self._assignment
        self._partition = partition = OwnedPartition(
            assignment.context, assignment.shared_producer, self.number, self.status, assignment.cache_bytes
        )
        try:
            await self._serve(partition)
        except Exception as error:
            self._report(error)
        finally:
            self._single_commits, self._partition = max(self._single_commits, partition.batch.chunks), None
            self._stop_fetching()
            await partition.close()

    async def _serve(self, partition: OwnedPartition) -> None:
        self._interruption = None
        self.committed = await partition.open()
        for tp, offset in self.committed.items():
            self._subscription.start(tp, offset)
            self.fetched[tp], self._heard[tp] = offset, time.time()
        self.status.phase, self.status.reason, self.status.to_restore = "serving", "", 0
        logger.info("Serving partition %d.", self.number, extra={"partition": self.number})
        while self.fetched or partition.batch.is_partly_sent:
            batch = partition.batch
            if self.fetched and not self._inbox:
                await self._wait(batch.commit_by - time.monotonic() if batch.chunks else _IDLE_CHECK_SECONDS)
            if self._inbox or batch.is_partly_sent:
                await self._process(partition, self._take())
            elif self.fetched:
                await partition.idle()
                await self._note_success()
        if self._interruption:
            raise self._interruption

    async def _wait(self, seconds: float) -> None:
        self._wake.clear()
        timer = asyncio.get_running_loop().call_later(max(0, seconds), self._wake.set)
        await self._wake.wait()
        timer.cancel()

    def _take(self) -> list[Fetch]:
        """About a chunk's weight from the inbox, with each input in proportion."""
        fetches = []
        for tp, records in list(self._inbox.items()):
            fetch = Fetch(tp.topic, records, self.fetched[tp])
            count = max(1, CHUNK_RECORDS * len(records) // max(1, self.waiting))
            if len(records) > count * 3 // 2:
                fetch, rest = fetch.split(count)
                self._inbox[tp] = rest.records
            else:
                del self._inbox[tp]
            fetches.append(fetch)
        self.waiting = sum(map(weight, self._inbox.values()))
        self._assignment.room.set()
        return fetches

    def is_behind(self) -> bool:
        unread = sum((self._subscription.end(tp) or 0) - offset for tp, offset in self.fetched.items())
        return self.waiting + unread > _FEW_RECORDS

    async def _process(self, partition: OwnedPartition, fetches: list[Fetch]) -> None:
        more = bool(fetches) and not self._single_commits and not partition.batch.is_due and self.is_behind()
        if fetches and self._was_away:
            self._was_away = False
            await partition.check_inputs([TopicPartition(fetch.topic, self.number) for fetch in fetches])
        await process_isolating(self._hand_to_an_agent, partition, fetches, more)
        if not partition.batch.chunks:  # it was committed
            self._single_commits = max(0, self._single_commits - 1)
            offsets = partition.position.checkpoint.offsets
            self.committed = {tp: offsets.get(tp.topic, at) for tp, at in self.committed.items()}
            await self._note_success()
        self.status.cache_bytes = partition.students.size

    async def _hand_to_an_agent(self, chunk: Chunk) -> None:
        chunk.partition.batch.begin_chunk()
        outcome = chunk.outcome
        await self._assignment.submit(chunk)
        if error := await asyncio.shield(outcome):
            raise error

    async def _note_success(self) -> None:
        self._backoff = _FIRST_BACKOFF
        if self._has_failure_noted:
            await self._note_failure("")

    async def _note_failure(self, reason: str) -> None:
        with suppress(Unavailable):
            await self._assignment.context.table.note_failure(self.number, reason)
            self._has_failure_noted = bool(reason)

    def _stop_fetching(self) -> None:
        for tp in self.fetched:
            self._subscription.stop(tp)
        self.fetched, self._inbox, self.waiting = {}, {}, 0

    def _report(self, error: Exception) -> None:
        expected, stopped = isinstance(error, MasteryError), isinstance(error, NeedsOperator)
        reason = str(error) if expected else f"{type(error).__name__}: {error}"
        if reason != self.status.reason:
            logger.log(
                logging.WARNING if expected and not stopped else logging.ERROR,
                "Partition %d %s: %s",
                self.number,
                "is stopped" if stopped else "will be opened again",
                reason,
                exc_info=None if expected else error,
                extra={"partition": self.number},
            )
        self.status.phase, self.status.reason = "stopped" if stopped else "failing", reason
        self.status.cache_bytes = 0
        self._assignment.context.counters.sums["reopenings"] += 1
