"""One partition's way through a worker: open it, hand its fetches to the agents in turn, and start over."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from masterystream.core.errors import MasteryError
from masterystream.service.errors import NeedsOperator
from masterystream.service.intake import Run
from masterystream.service.log import Place, Record, Subscription
from masterystream.service.metrics import Status
from masterystream.service.partition import Context, Partition

logger = logging.getLogger(__name__)

BATCH_RECORDS = 50_000
CHECK_SECONDS = 1.0
_SMALL_BATCH, _FIRST_BATCH = 100, 4000
_QUICK_SECONDS = 2
_USUAL_RECORD_BYTES = 160
_AWAY_SECONDS = 1.5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 4.0
_FINISH_SECONDS = 3
# The broker is still closing a transaction just after its commit, and one begun then is put off for 20 ms.
_REST_SECONDS = 0.012


def weight(records: list[Record]) -> int:
    """In usual records. One record can hold thousands of answers, so a count alone bounds nothing."""
    return max(len(records), sum([len(record.value or b"") for record in records]) // _USUAL_RECORD_BYTES)


class Job:
    """What an agent takes from the channel: all that has arrived for one partition."""

    def __init__(self, partition: Partition, runs: list[Run], done: asyncio.Future[Exception | None]) -> None:
        self._parts = partition, runs, done

    async def run(self) -> None:
        """A failure goes back to the lane, which opens the partition again."""
        partition, runs, done = self._parts
        del self._parts  # an idle agent keeps its last job, which must not keep a dropped cache alive
        try:
            await partition.process(runs)
        except Exception as error:
            done.set_result(error)
        else:
            done.set_result(None)


class Lane:
    def __init__(
        self,
        context: Context,
        number: int,
        subscription: Subscription,
        submit: Callable[[Job], Awaitable[None]],
        cache_bytes: int,
    ) -> None:
        self.number, self.status = number, Status()
        self.committed: dict[Place, int] = {}
        self.fetched: dict[Place, int] = {}  # empty unless the partition is being served
        self.waiting = self.working = 0  # by weight
        self._context, self._subscription, self._submit = context, subscription, submit
        self._cache_bytes = cache_bytes
        self._inbox: dict[Place, list[Record]] = {}
        self._heard: dict[Place, float] = {}
        self._was_away = False
        self._wake = asyncio.Event()
        self._interruption: Exception | None = None
        self._done: asyncio.Future[Exception | None] | None = None  # of the job with an agent
        # Starting small, each owner commits something even where a full batch would outlast its session.
        self._limit, self._pause = _FIRST_BATCH, _FIRST_PAUSE
        self._task = asyncio.create_task(self._run())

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
        self._stop_fetching()
        if self._done:
            await asyncio.wait([self._done], timeout=_FINISH_SECONDS)
        while not self._task.done():  # libraries can swallow a cancellation
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_FINISH_SECONDS)

    async def _run(self) -> None:
        while True:
            partition = Partition(self._context, self.number, self.status, self._cache_bytes)
            try:
                await self._serve(partition)
            except Exception as error:
                self._report(error)
            finally:
                self._stop_fetching()
                await partition.close()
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
        while True:
            if not self._inbox:
                self._wake.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(CHECK_SECONDS):
                        await self._wake.wait()
            if self._inbox:
                await self._process(partition, self._take())
                if self.waiting < _SMALL_BATCH:
                    await asyncio.sleep(_REST_SECONDS)
            elif not self._interruption:
                await partition.check()
            if self._interruption:
                raise self._interruption
            self._pause = _FIRST_PAUSE

    def _take(self) -> list[Run]:
        runs = []
        for place, records in list(self._inbox.items()):
            run = Run(place.topic, records, self.fetched[place])
            count = max(1, self._limit * len(records) // max(1, self.waiting))
            if len(records) > count:
                run, rest = run.split(count)
                self._inbox[place] = rest.records
            else:
                del self._inbox[place]
            runs.append(run)
        left = sum(map(weight, self._inbox.values()))
        self.working, self.waiting = max(0, self.waiting - left), left
        return runs

    async def _process(self, partition: Partition, runs: list[Run]) -> None:
        started = time.monotonic()
        ends = {Place(run.topic, self.number): run.end for run in runs}
        try:
            if self._was_away:
                self._was_away = False
                await partition.check_inputs(ends)
            self._done = asyncio.get_running_loop().create_future()
            await self._submit(Job(partition, runs, self._done))
            if error := await asyncio.shield(self._done):
                # The batch may have been too large to finish in time on a slow machine or link.
                self._limit = max(self.working // 4, _SMALL_BATCH)
                raise error
        finally:
            self._done, self.working = None, 0
        if time.monotonic() - started < _QUICK_SECONDS:
            self._limit = min(4 * self._limit, BATCH_RECORDS)
        self.committed |= ends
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
        self._context.tally.sums["reopenings"] += 1
