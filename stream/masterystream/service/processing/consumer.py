"""The Faust service that owns the worker's one consumer and feeds each partition's runner."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mode import Service

from masterystream.service.backends.log import OutOfRange, Subscription, Unreadable
from masterystream.service.commit.shared_producer import SharedProducer
from masterystream.service.context import WorkerContext
from masterystream.service.errors import Unavailable
from masterystream.service.ops.metrics import PartitionStatus
from masterystream.service.processing.chunk import Chunk
from masterystream.service.processing.pacing import Pacer
from masterystream.service.processing.runner import CHUNK_RECORDS, Assignment, PartitionRunner

logger = logging.getLogger(__name__)

_ROOM_SECONDS = 0.005
_OPENING_SECONDS = 0.02  # a poll, while a partition is still being opened
_TICK_SECONDS = 0.5
_REPORT_SECONDS = 5.0
_SILENT_SECONDS = 10  # without an answer to a fetch, after which the worker is not ready
_DEAD_SECONDS = 60  # and after which it takes a new consumer, since aiokafka's fetcher can die silently


class ConsumerLoop(Service):
    mundane_level = "debug"

    def __init__(self, context: WorkerContext, submit: Callable[[Chunk], Awaitable[None]]) -> None:
        super().__init__()
        self._context, self._submit = context, submit
        self._subscription: Subscription | None = None
        self._runners: dict[int, PartitionRunner] = {}
        self._shared_producer: SharedProducer | None = None
        self._room = asyncio.Event()
        self._assigned: set[int] | None = None  # None while the group has not settled
        self._last_busy, self._pacer = 0.0, Pacer()
        self._poll_limit = 100  # it follows the size of the records last seen
        self.last_turn = time.monotonic()

    def statuses(self) -> dict[int, PartitionStatus]:
        for runner in self._runners.values():
            runner.measure_lag()
        return {number: runner.status for number, runner in sorted(self._runners.items())}

    def owns(self, partition: int) -> bool:
        return partition in self._runners

    def problems(self) -> list[str]:
        """Why the worker is not ready."""
        if self._subscription is None or self._assigned is None or self._assigned != set(self._runners):
            return ["The worker is joining its group."]
        problems = [
            f"Partition {number} is {runner.status.phase}. {runner.status.reason}".strip()
            for number, runner in sorted(self._runners.items())
            if runner.status.phase != "serving"
        ]
        if (silence := self._silence()) > _SILENT_SECONDS:
            problems.append(f"Kafka has not answered a fetch for {silence:.0f} s.")
        return problems

    def _silence(self) -> float:
        """Seconds without an answer to a fetch. Time in which the worker had enough to do does not count."""
        heard = [runner.last_heard(tp) for runner in self._runners.values() for tp in runner.fetched]
        return time.time() - max(self._last_busy, *heard) if heard else 0

    @Service.task
    async def _stay_in_group(self) -> None:
        settings = self._context.settings
        while not self.should_stop:
            self.last_turn = time.monotonic()
            try:
                self._subscription = await self._context.log.subscribe(
                    settings.app_id, settings.topics.inputs, self._on_assignment
                )
                await self._feed(self._subscription)
            except Unavailable as error:
                # A failed poll may have moved other partitions' positions past records that it then dropped.
                logger.warning("The worker will join its group again: %s", error)
                await self._leave()
                await self.sleep(1)

    @Service.task
    async def _report_offsets(self) -> None:
        while not self.should_stop:
            await self.sleep(_REPORT_SECONDS)
            if not self.should_stop:
                await self._report([*self._runners.values()])

    async def on_stop(self) -> None:
        await self._leave()

    async def _on_assignment(self, assigned: set[int] | None) -> None:
        """This runs inside the rebalance, when no heartbeats are sent, so `_feed` starts the runners."""
        self._assigned = assigned
        if assigned is None:
            await self._stop_runners()

    async def _feed(self, subscription: Subscription) -> None:
        next_tick = 0.0
        while not self.should_stop:
            self.last_turn = time.monotonic()
            if self._assigned and not self._runners:
                self._start_runners(subscription, self._assigned)
            await self._poll(subscription)
            if self.last_turn > next_tick:
                next_tick = self.last_turn + _TICK_SECONDS
                await self._tick(subscription)

    def _start_runners(self, subscription: Subscription, assigned: set[int]) -> None:
        logger.info("Assigned partitions %s.", sorted(assigned))
        settings = self._context.settings
        # A cache's buffer is up to twice the bytes in use.
        cache_bytes = int(settings.cache_mb * 2**20 / 2 / len(assigned))
        self._shared_producer = SharedProducer(self._context.log, settings.app_id, settings.topics)
        assignment = Assignment(
            self._context, subscription, self._shared_producer, self._submit, self._room, cache_bytes
        )
        self._runners = {number: PartitionRunner(assignment, number) for number in assigned}

    async def _await_room(self) -> None:
        """Leave records as fetched bytes until a runner has room. A stuck one delays the others briefly."""
        self._last_busy = time.time()
        self._room.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ROOM_SECONDS):
                await self._room.wait()

    async def _poll(self, subscription: Subscription) -> None:
        if any(runner.is_full for runner in self._runners.values()):
            await self._await_room()
        with_room = [runner for runner in self._runners.values() if runner.fetched and not runner.is_full]
        # A poll cannot take in a runner that gains room meanwhile, so it is short if any is left out.
        if self._assigned is not None and len(with_room) == len(self._assigned):
            timeout = _TICK_SECONDS
        else:
            timeout = 0 if any(runner.is_full for runner in self._runners.values()) else _OPENING_SECONDS
        tps = [tp for runner in with_room for tp in runner.fetched]
        try:
            fetched = await subscription.poll(tps, self._poll_limit, timeout)
        except (OutOfRange, Unreadable) as error:
            if runner := self._runners.get(error.tp.partition):
                runner.interrupt(error if isinstance(error, Unreadable) else Unavailable(str(error)))
            return
        for tp, records in fetched.items():
            self._last_busy = time.time()
            if (runner := self._runners.get(tp.partition)) and tp in runner.fetched:
                added = runner.deliver(tp, records, await subscription.position(tp))
                fitting = max(1, CHUNK_RECORDS * len(records) // added)
                self._poll_limit = min(fitting, max(self._poll_limit, 8 * len(records)))
        count = sum(map(len, fetched.values()))
        rest = self._pacer.rest_after(count, time.monotonic()) if count else 0
        if rest and not any(runner.is_behind() for runner in self._runners.values()):
            await subscription.rest(rest)
        await asyncio.sleep(0)  # a poll that finds records at once gives the agents no turn

    async def _tick(self, subscription: Subscription) -> None:
        if self._silence() > _DEAD_SECONDS:
            raise Unavailable(f"Kafka has not answered a fetch for {_DEAD_SECONDS} s.")
        # Markers and aborted records move a position too. If they expired uncommitted, it would seem a gap.
        for runner in self._runners.values():
            runner.measure_stall()
            for tp, offset in runner.fetched.items():
                if (position := await subscription.position(tp)) != offset:
                    runner.deliver(tp, [], position)

    async def _report(self, runners: list[PartitionRunner]) -> None:
        offsets = {tp: offset for runner in runners for tp, offset in runner.committed.items()}
        if self._subscription and offsets:
            with suppress(Unavailable):
                await self._subscription.report(offsets)

    async def _stop_runners(self) -> list[PartitionRunner]:
        runners, self._runners = [*self._runners.values()], {}
        shared, self._shared_producer = self._shared_producer, None
        await asyncio.gather(*(runner.stop() for runner in runners))
        if shared:
            await shared.close()
        return runners

    async def _leave(self) -> None:
        self._assigned = None
        await asyncio.wait([self.add_future(self._report(await self._stop_runners()))], timeout=1)
        subscription, self._subscription = self._subscription, None
        if subscription:
            await subscription.close()
        self._assigned = None
