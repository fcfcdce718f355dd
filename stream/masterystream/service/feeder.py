"""The Faust service that owns the worker's one consumer and feeds each partition's lane."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mode import Service

from masterystream.service.errors import Unavailable
from masterystream.service.lane import PIECE_RECORDS, Job, Lane, Shift
from masterystream.service.log import OutOfRange, Subscription, Unreadable
from masterystream.service.metrics import Status
from masterystream.service.partition import Context
from masterystream.service.pool import Pool

logger = logging.getLogger(__name__)

_ROOM_SECONDS = 0.005
_OPENING_SECONDS = 0.02  # a poll, while a partition is still being opened
_TICK_SECONDS = 0.5
_REPORT_SECONDS = 5.0
_SILENT_SECONDS = 10  # not ready
_DEAD_SECONDS = 60  # a new consumer, since aiokafka's fetcher can die without a word


class Feeder(Service):
    mundane_level = "debug"

    def __init__(self, context: Context, submit: Callable[[Job], Awaitable[None]]) -> None:
        super().__init__()
        self._context, self._submit = context, submit
        self._subscription: Subscription | None = None
        self._lanes: dict[int, Lane] = {}
        self._pool: Pool | None = None
        self._room = asyncio.Event()
        self._share: set[int] | None = None  # None while the group has not settled
        self._last_busy = 0.0
        self._poll_limit = 100  # it follows the size of the records last seen
        self.last_turn = time.monotonic()

    def statuses(self) -> dict[int, Status]:
        for lane in self._lanes.values():
            lane.measure_lag()
        return {number: lane.status for number, lane in sorted(self._lanes.items())}

    def problems(self) -> list[str]:
        """Why the worker is not ready."""
        if self._subscription is None or self._share is None or self._share != set(self._lanes):
            return ["The worker is joining its group."]
        problems = [
            f"Partition {number} is {lane.status.phase}. {lane.status.reason}".strip()
            for number, lane in sorted(self._lanes.items())
            if lane.status.phase != "serving"
        ]
        if (silence := self._silence()) > _SILENT_SECONDS:
            problems.append(f"Kafka has not answered a fetch for {silence:.0f} s.")
        return problems

    def _silence(self) -> float:
        """Seconds without an answer to a fetch. Time in which the worker had enough to do does not count."""
        heard = [lane.listen(place) for lane in self._lanes.values() for place in lane.fetched]
        return time.time() - max(self._last_busy, *heard) if heard else 0

    @Service.task
    async def _stay_in_group(self) -> None:
        settings = self._context.settings
        while not self.should_stop:
            self.last_turn = time.monotonic()
            try:
                self._subscription = await self._context.log.subscribe(
                    settings.app_id, settings.topics.inputs, self._on_share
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
                await self._report([*self._lanes.values()])

    async def on_stop(self) -> None:
        await self._leave()

    async def _on_share(self, share: set[int] | None) -> None:
        """It runs inside the rebalance, where no heartbeats are sent, so lanes are opened elsewhere."""
        self._share = share
        if share is None:
            await self._stop_lanes()

    async def _feed(self, subscription: Subscription) -> None:
        next_tick = 0.0
        while not self.should_stop:
            self.last_turn = time.monotonic()
            if self._share and not self._lanes:
                self._start_lanes(subscription, self._share)
            await self._poll(subscription)
            if self.last_turn > next_tick:
                next_tick = self.last_turn + _TICK_SECONDS
                await self._tick(subscription)

    def _start_lanes(self, subscription: Subscription, share: set[int]) -> None:
        logger.info("Assigned partitions %s.", sorted(share))
        settings = self._context.settings
        # A cache's buffer is up to twice the bytes in use.
        cache_bytes = int(settings.cache_mb * 2**20 / 2 / len(share))
        self._pool = Pool(self._context.log, settings.app_id, settings.topics)
        shift = Shift(self._context, subscription, self._pool, self._submit, self._room, cache_bytes)
        self._lanes = {number: Lane(shift, number) for number in share}

    async def _await_room(self) -> None:
        """Records stay as fetched bytes until a lane can use them. A stuck lane delays the rest briefly."""
        self._last_busy = time.time()
        self._room.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ROOM_SECONDS):
                await self._room.wait()

    async def _poll(self, subscription: Subscription) -> None:
        if any(lane.is_full for lane in self._lanes.values()):
            await self._await_room()
        with_room = [lane for lane in self._lanes.values() if lane.fetched and not lane.is_full]
        # A poll cannot take in a lane that gains room meanwhile, so it is short if any is left out.
        if self._share is not None and len(with_room) == len(self._share):
            timeout = _TICK_SECONDS
        else:
            timeout = 0 if any(lane.is_full for lane in self._lanes.values()) else _OPENING_SECONDS
        places = [place for lane in with_room for place in lane.fetched]
        try:
            fetched = await subscription.poll(places, self._poll_limit, timeout)
        except (OutOfRange, Unreadable) as error:
            if lane := self._lanes.get(error.place.partition):
                lane.interrupt(error if isinstance(error, Unreadable) else Unavailable(str(error)))
            return
        for place, records in fetched.items():
            self._last_busy = time.time()
            if (lane := self._lanes.get(place.partition)) and place in lane.fetched:
                added = lane.deliver(place, records, await subscription.position(place))
                fitting = max(1, PIECE_RECORDS * len(records) // added)
                self._poll_limit = min(fitting, max(self._poll_limit, 8 * len(records)))
        await asyncio.sleep(0)  # a poll that finds records at once gives the agents no turn

    async def _tick(self, subscription: Subscription) -> None:
        if self._silence() > _DEAD_SECONDS:
            raise Unavailable(f"Kafka has not answered a fetch for {_DEAD_SECONDS} s.")
        # Markers and aborted records move a position too. If they expired uncommitted, it would seem a gap.
        for lane in self._lanes.values():
            for place, offset in lane.fetched.items():
                if (position := await subscription.position(place)) != offset:
                    lane.deliver(place, [], position)

    async def _report(self, lanes: list[Lane]) -> None:
        offsets = {place: offset for lane in lanes for place, offset in lane.committed.items()}
        if self._subscription and offsets:
            with suppress(Unavailable):
                await self._subscription.report(offsets)

    async def _stop_lanes(self) -> list[Lane]:
        lanes, pool, self._lanes, self._pool = [*self._lanes.values()], self._pool, {}, None
        await asyncio.gather(*(lane.stop() for lane in lanes))
        if pool:
            await pool.close()
        return lanes

    async def _leave(self) -> None:
        self._share = None
        await asyncio.wait([self.add_future(self._report(await self._stop_lanes()))], timeout=1)
        subscription, self._subscription = self._subscription, None
        if subscription:
            await subscription.close()
        self._share = None
