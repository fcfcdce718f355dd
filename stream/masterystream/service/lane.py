"""One partition's way through a worker: open it, hand its fetches to the agents in turn, and start over."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from masterystream.core.errors import MasteryError
from masterystream.service.errors import NeedsOperator, Unavailable
from masterystream.service.intake import Run
from masterystream.service.log import Place, Record, Subscription
from masterystream.service.metrics import Status
from masterystream.service.partition import Context, Partition
from masterystream.service.pool import Pool

logger = logging.getLogger(__name__)

PIECE_RECORDS = 1024  # few enough that their objects come and go within the processor's cache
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
        """A failure goes back to the lane, which opens the partition again."""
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


class Shift(NamedTuple):
    """What the lanes of one assignment share."""

    context: Context
    subscription: Subscription
    pool: Pool
    submit: Callable[[Job], Awaitable[None]]
    room: asyncio.Event  # set when a lane has taken from its inbox
    cache_bytes: int  # each lane's


class Lane:
    def __init__(self, shift: Shift, number: int) -> None:
        self.number, self.status = number, Status()
        self.committed: dict[Place, int] = {}
        self.fetched: dict[Place, int] = {}  # empty unless the partition is being served
        self.waiting = 0  # by weight
        self._shift, self._subscription = shift, shift.subscription
        self._inbox: dict[Place, list[Record]] = {}
        self._heard: dict[Place, float] = {}
        self._was_away = self._stopping = False
        self._wake = asyncio.Event()
        self._interruption: Exception | None = None
        self._commit_by = 0.0
        self._uncommitted = 0  # pieces
        self._cautious = 0  # pieces to commit singly, since a batch of that many failed
        self._pause = _FIRST_PAUSE
        self._task = asyncio.create_task(self._run())

    @property
    def is_full(self) -> bool:
        return self.waiting > PIECE_RECORDS // 2

    def deliver(self, place: Place, records: list[Record], position: int) -> int:
        self.listen(place)
        self._inbox.setdefault(place, []).extend(records)
        self.fetched[place] = position
        self.waiting += (added := weight(records))
        self._wake.set()
        return added

    def listen(self, place: Place) -> float:
        """When the log last answered. A break long enough to recreate and refill a topic is noted."""
        before = self._heard[place]
        heard = self._heard[place] = max(before, self._subscription.heard(place))
        self._was_away |= heard - before > _AWAY_SECONDS
        return heard

    def interrupt(self, error: Exception) -> None:
        self._stop_fetching()
        self._interruption = error
        self._wake.set()

    def measure_lag(self) -> None:
        ends = {place: self._subscription.end(place) for place in self.fetched}
        lags = [max(0, end - self.committed[place]) for place, end in ends.items() if end is not None]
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
        shift = self._shift
        while True:
            partition = Partition(shift.context, shift.pool, self.number, self.status, shift.cache_bytes)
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

    async def _serve(self, partition: Partition) -> None:
        self._interruption = None
        self.committed = await partition.open()
        for place, offset in self.committed.items():
            self._subscription.start(place, offset)
            self.fetched[place], self._heard[place] = offset, time.time()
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

    def _take(self) -> list[Run]:
        runs = []
        for place, records in list(self._inbox.items()):
            run = Run(place.topic, records, self.fetched[place])
            count = max(1, PIECE_RECORDS * len(records) // max(1, self.waiting))
            if len(records) > count * 3 // 2:
                run, rest = run.split(count)
                self._inbox[place] = rest.records
            else:
                del self._inbox[place]
            runs.append(run)
        self.waiting = sum(map(weight, self._inbox.values()))
        self._shift.room.set()
        return runs

    def _is_behind(self) -> bool:
        unread = sum((self._subscription.end(place) or 0) - offset for place, offset in self.fetched.items())
        return self.waiting + unread > _FEW_RECORDS

    async def _process(self, partition: Partition, runs: list[Run]) -> None:
        if not self._uncommitted:
            self._commit_by = time.monotonic() + _BATCH_SECONDS
        self._uncommitted += 1
        more = bool(runs) and not self._cautious and time.monotonic() < self._commit_by and self._is_behind()
        if runs and self._was_away:
            self._was_away = False
            await partition.check_inputs([Place(run.topic, self.number) for run in runs])
        job = Job(partial(partition.process, runs, more))
        done = job.done
        await self._shift.submit(job)
        if error := await asyncio.shield(done):
            raise error
        if not partition.is_in_a_batch:
            self._uncommitted, self._cautious, self._pause = 0, max(0, self._cautious - 1), _FIRST_PAUSE
            offsets = partition.mark.checkpoint.offsets
            self.committed = {place: offsets.get(place.topic, at) for place, at in self.committed.items()}
        self.status.cache_bytes = partition.students.size

    def _stop_fetching(self) -> None:
        for place in self.fetched:
            self._subscription.stop(place)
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
        self._shift.context.tally.sums["reopenings"] += 1
