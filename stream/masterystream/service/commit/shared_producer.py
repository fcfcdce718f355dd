"""Transactions that a worker's partitions share, since a small batch costs less than its transaction does.

A partition may use a shared producer only while its last checkpoint names it, so whoever takes the partition
over knows which one to fence. A name is never used twice, so a fenced producer stays fenced.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import cycle
from secrets import token_hex
from typing import NamedTuple, TypeAlias

from masterystream.service.backends.log import Log, Message, Producer, TopicPartition
from masterystream.service.commit.checkpoint import TablePosition, last_checkpoint
from masterystream.service.errors import Unavailable
from masterystream.service.settings import Topics

logger = logging.getLogger(__name__)

# The broker is still closing a producer's transaction just after its commit, so the producers take turns.
_PRODUCERS = 3
_PAUSE_SECONDS = 1

Ends: TypeAlias = Mapping[TopicPartition, int]


class TransactionPart(NamedTuple):
    """A partition's part of a transaction. `check` sees where the messages end, and can stop the commit."""

    messages: Mapping[TopicPartition, Iterable[Message]]
    check: Callable[[Ends], None]


async def transact(producer: Producer, parts: Sequence[TransactionPart]) -> Ends:
    for part in parts:
        for tp, messages in part.messages.items():
            producer.add(tp, messages)
    ends = await producer.flush()
    for part in parts:
        part.check(ends)
    await producer.commit()
    return ends


def _transactional_ids(name: str) -> list[str]:
    return [f"{name}-{number}" for number in range(_PRODUCERS)]


async def fence_shared_producer(log: Log, topics: Topics, name: str) -> None:
    async def fence(transactional_id: str) -> None:
        await (await log.producer(transactional_id, [topics.state])).close()

    await asyncio.gather(*map(fence, _transactional_ids(name)))


async def final_checkpoint(
    log: Log, state: TopicPartition, fence: Callable[[str], Awaitable[None]]
) -> TablePosition | None:
    """The last checkpoint, once no shared producer can add another. Fence the partition's own first."""
    fenced = {""}
    while (last := await last_checkpoint(log, state)) and (
        name := last.checkpoint.shared_producer
    ) not in fenced:
        await fence(name)
        fenced.add(name)
    return last


class SharedProducer:
    """Commits together the parts that came during its last commit. After any error it takes a new name."""

    def __init__(self, log: Log, app_id: str, topics: Topics) -> None:
        self.name = ""  # empty while it has no producers
        self._log, self._app_id, self._topics = log, app_id, topics
        # Parts stay here until their transaction has ended.
        self._waiting: list[tuple[TransactionPart, asyncio.Future[Ends]]] = []
        self._wake = asyncio.Event()
        self._fencings: dict[str, asyncio.Task[None]] = {}
        self._closed = False
        self._task = asyncio.create_task(self._run())

    def is_named(self, name: str) -> bool:
        return name != "" and name == self.name

    async def transact(self, part: TransactionPart) -> Ends:
        outcome = asyncio.get_running_loop().create_future()
        self._waiting.append((part, outcome))
        self._wake.set()
        return await outcome

    async def fence(self, name: str) -> None:
        """Most of a worker's partitions name the same producer, so it is fenced once for them all."""
        if self.is_named(name):
            self._retire()
        if name not in self._fencings:
            self._fencings[name] = asyncio.create_task(fence_shared_producer(self._log, self._topics, name))
        try:
            await asyncio.shield(self._fencings[name])
        except Unavailable:
            self._fencings.pop(name, None)
            raise

    async def close(self) -> None:
        self._closed = True
        self._retire()
        tasks = [self._task, *self._fencings.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _retire(self) -> None:
        self.name = ""
        self._wake.set()

    async def _run(self) -> None:
        while not self._closed:
            try:
                async with AsyncExitStack() as stack:
                    producers, name = await self._start(stack), self.name
                    await self._serve(producers)
                    if not self._closed:  # what it left open would hold up readers, even of a recreated topic
                        await self.fence(name)
            except Unavailable as error:
                logger.debug("The shared producer is out of use: %s", error)
            if not self._closed:
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _start(self, stack: AsyncExitStack) -> list[Producer]:
        name, producers = f"{self._app_id}-shared-{token_hex(8)}", []
        for transactional_id in _transactional_ids(name):
            producers.append(await self._log.producer(transactional_id, self._topics.written))
            stack.push_async_callback(producers[-1].close)
        self.name = "" if self._closed else name
        return producers

    async def _serve(self, producers: list[Producer]) -> None:
        failure: Exception = Unavailable("The producers that it shares with other partitions were replaced.")
        turns = cycle(producers)
        try:
            while self.name:
                if self._waiting:
                    await self._commit(next(turns))
                else:
                    self._wake.clear()
                    await self._wake.wait()
        except Exception as error:
            failure = error
        finally:
            self.name, waiting, self._waiting = "", self._waiting, []
            for _, outcome in waiting:
                with suppress(asyncio.InvalidStateError):  # its agent was cancelled
                    outcome.set_exception(failure)

    async def _commit(self, producer: Producer) -> None:
        parts, outcomes = zip(*self._waiting, strict=True)
        ends = await transact(producer, parts)
        del self._waiting[: len(parts)]
        for outcome in outcomes:
            with suppress(asyncio.InvalidStateError):
                outcome.set_result(ends)
