"""One partition's way through a worker: open it, hand its fetches to the agents in turn, and start over."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from masterystream.core.errors import MasteryError
from masterystream.service.backends.log import Record, Subscription, TopicPartition
from masterystream.service.commit.protocol import OwnedPartition, WorkerContext
from masterystream.service.commit.shared_producer import SharedProducer
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.ops.metrics import PartitionStatus
from masterystream.service.processing.decoding import Fetch

logger = logging.getLogger(__name__)

CHUNK_RECORDS = 1024  # few enough that their objects come and go within the processor's cache
CHECK_SECONDS = 1.0
_BATCH_SECONDS = 5.0  # a partition that is behind commits this often, and so writes its students seldom
_FEW_RECORDS = 100
_USUAL_RECORD_BYTES = 160
_AWAY_SECONDS = 1.5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 4.0
_FINISH_SECONDS = 3


def weight(records: list[Record]) -> int:
    """In usual records. One record can hold thousands of answers, so a count alone bounds nothing."""
    return max(len(records), sum([len(record.value or b"") for record in records]) // _USUAL_RECORD_BYTES)


class Job:
    """What an agent takes from the channel: what has arrived for one partition."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self.done: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """A failure goes back to the runner, which opens the partition again."""
        work, done = self._work, self.done
        del self._work, self.done  # an idle agent keeps its last job, which must not keep a cache alive
        try:
            await work()
        except Exception as error:
            done.set_result(error)
        except asyncio.CancelledError:
            done.set_result(Unavailable("Its batch was abandoned."))
            if (agent := asyncio.current_task()) and agent.cancelling():  # and not just what it was awaiting
                raise
        else:
            done.set_result(None)


class Assignment(NamedTuple):
    """What the runners of one assignment share."""

    context: WorkerContext
    subscription: Subscription
    pool: SharedProducer
    submit: Callable[[Job], Awaitable[None]]
    room: asyncio.Event  # set when a runner has taken from its inbox
    cache_bytes: int  # each runner's


class PartitionRunner:
    def __init__(self, assignment: Assignment, number: int) -> None:
        self.number, self.status = number, PartitionStatus()
        self.committed: dict[TopicPartition, int] = {}
        self.fetched: dict[TopicPartition, int] = {}  # empty unless the partition is being served
        self.waiting = 0  # by weight
        self._assignment, self._subscription = assignment, assignment.subscription
        self._inbox: dict[TopicPartition, list[Record]] = {}
        self._heard: dict[TopicPartition, float] = {}
        self._was_away = self._stopping = False
        self._wake = asyncio.Event()
        self._interruption: Exception | None = None
        self._commit_by = 0.0
        self._uncommitted = 0  # chunks
        self._cautious = 0  # chunks to commit singly, since a batch of that many failed
        self._pause = _FIRST_PAUSE
        self._task = asyncio.create_task(self._run())

    @property
    def is_full(self) -> bool:
        return self.waiting > CHUNK_RECORDS // 2

    def deliver(self, tp: TopicPartition, records: list[Record], position: int) -> int:
        self.listen(tp)
        self._inbox.setdefault(tp, []).extend(records)
        self.fetched[tp] = position
        self.waiting += (added := weight(records))
        self._wake.set()
        return added

    def listen(self, tp: TopicPartition) -> float:
        """When the log last answered. A break long enough to recreate and refill a topic is noted."""
        before = self._heard[tp]
        heard = self._heard[tp] = max(before, self._subscription.heard(tp))
        self._was_away |= heard - before > _AWAY_SECONDS
        return heard

    def interrupt(self, error: Exception) -> None:
        self._stop_fetching()
        self._interruption = error
        self._wake.set()

    def measure_lag(self) -> None:
        ends = {tp: self._subscription.end(tp) for tp in self.fetched}
        lags = [max(0, end - self.committed[tp]) for tp, end in ends.items() if end is not None]
        self.status.lag = sum(lags) if lags else None

    async def stop(self) -> None:
        """Let the batch in hand commit, if it does so soon. Abandoning it is safe, only wasteful."""
        self._stopping = True
        self._stop_fetching()
        self._wake.set()
        if self._uncommitted:
            await asyncio.wait([self._task], timeout=_FINISH_SECONDS)
        while not self._task.done():  # libraries can swallow a cancellation
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_FINISH_SECONDS)

    async def _run(self) -> None:
        assignment = self._assignment
        while True:
            partition = OwnedPartition(
                assignment.context, assignment.pool, self.number, self.status, assignment.cache_bytes
            )
            try:
                await self._serve(partition)
            except Exception as error:
                self._report(error)
            finally:
                self._cautious, self._uncommitted = max(self._cautious, self._uncommitted), 0
                self._stop_fetching()
                await partition.close()
            if self._stopping:
                return
            await asyncio.sleep(self._pause * random.uniform(0.5, 1))
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    async def _serve(self, partition: OwnedPartition) -> None:
        self._interruption = None
        self.committed = await partition.open()
        for tp, offset in self.committed.items():
            self._subscription.start(tp, offset)
            self.fetched[tp], self._heard[tp] = offset, time.time()
        self.status.phase, self.status.reason, self.status.to_restore = "serving", "", 0
        logger.info("Serving partition %d.", self.number, extra={"partition": self.number})
        while self.fetched or partition.is_in_a_batch:
            if self.fetched and not self._inbox:
                await self._wait(self._commit_by - time.monotonic() if self._uncommitted else CHECK_SECONDS)
            if self._inbox or partition.is_in_a_batch:
                await self._process(partition, self._take())
            elif self.fetched:
                await partition.check()
                self._pause = _FIRST_PAUSE
        if self._interruption:
            raise self._interruption

    async def _wait(self, seconds: float) -> None:
        self._wake.clear()
        timer = asyncio.get_running_loop().call_later(max(0, seconds), self._wake.set)
        await self._wake.wait()
        timer.cancel()

    def _take(self) -> list[Fetch]:
        runs = []
        for tp, records in list(self._inbox.items()):
            run = Fetch(tp.topic, records, self.fetched[tp])
            count = max(1, CHUNK_RECORDS * len(records) // max(1, self.waiting))
            if len(records) > count * 3 // 2:
                run, rest = run.split(count)
                self._inbox[tp] = rest.records
            else:
                del self._inbox[tp]
            runs.append(run)
        self.waiting = sum(map(weight, self._inbox.values()))
        self._assignment.room.set()
        return runs

    def _is_behind(self) -> bool:
        unread = sum((self._subscription.end(tp) or 0) - offset for tp, offset in self.fetched.items())
        return self.waiting + unread > _FEW_RECORDS

    async def _process(self, partition: OwnedPartition, runs: list[Fetch]) -> None:
        if not self._uncommitted:
            self._commit_by = time.monotonic() + _BATCH_SECONDS
        self._uncommitted += 1
        more = bool(runs) and not self._cautious and time.monotonic() < self._commit_by and self._is_behind()
        if runs and self._was_away:
            self._was_away = False
            await partition.check_inputs([TopicPartition(run.topic, self.number) for run in runs])
        job = Job(partial(partition.process, runs, more))
        done = job.done
        await self._assignment.submit(job)
        if error := await asyncio.shield(done):
            raise error
        if not partition.is_in_a_batch:
            self._uncommitted, self._cautious, self._pause = 0, max(0, self._cautious - 1), _FIRST_PAUSE
            offsets = partition.position.checkpoint.offsets
            self.committed = {tp: offsets.get(tp.topic, at) for tp, at in self.committed.items()}
        self.status.cache_bytes = partition.students.size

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
