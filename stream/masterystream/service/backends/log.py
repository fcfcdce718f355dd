"""The log, as the service needs it. Kafka implements it in production, and memory in the demo."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from aiokafka import TopicPartition
from aiokafka.partitioner import murmur2

from masterystream.core.jit import entry_point
from masterystream.service.errors import NeedsOperator

Headers: TypeAlias = Sequence[tuple[str, bytes]]
Message: TypeAlias = tuple[bytes | None, bytes | None, Headers]
"""(key, value, headers)."""
OnAssignment: TypeAlias = Callable[[set[int] | None], Awaitable[None]]
"""Gets None before each rebalance, and the member's partition numbers after it."""

_murmur2 = entry_point(murmur2)  # in Python it costs as much as the rest of a new student


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds
    key: bytes | None
    value: bytes | None
    headers: Headers


class Fetch(NamedTuple):
    """Consecutive records of one topic, and the offset to read next."""

    topic: str
    records: list[Record]
    end: int

    def split(self, count: int) -> tuple["Fetch", "Fetch"]:
        first, rest = self.records[:count], self.records[count:]
        return Fetch(self.topic, first, rest[0].offset), Fetch(self.topic, rest, self.end)


class OutOfRange(Exception):
    """A subscription's position is not in the log any more, or not yet."""

    def __init__(self, tp: TopicPartition) -> None:
        super().__init__(f"The position in {tp.topic} partition {tp.partition} is outside the log.")
        self.tp = tp


class Unreadable(NeedsOperator):
    def __init__(self, tp: TopicPartition, offset: int) -> None:
        super().__init__(
            f"The first record from offset {offset} of {tp.topic} partition {tp.partition} has a header name "
            "that is not UTF-8, so neither it nor the rest of its producer's batch can be read. Mend the "
            "producer. `masterystream doctor` gives the offsets, and the command that goes on past them."
        )
        self.tp = tp


def home_of(student_id: str, partitions: int) -> int:
    """The partition that Java's producer chooses for this key."""
    return (_murmur2(student_id.encode()) & 0x7FFFFFFF) % partitions


class Producer(Protocol):
    """The only holder of a transactional id, until another producer takes it. After any error, close it."""

    def add(self, tp: TopicPartition, messages: Iterable[Message]) -> None:
        """Put messages in the transaction, which the first of them begins."""

    async def keep_pace(self) -> None:
        """Wait, if messages have been added much faster than the log takes them."""

    async def flush(self) -> dict[TopicPartition, int]:
        """Wait until the log has them all. Gives the offset after the last message in each partition."""

    async def commit(self) -> None:
        """Commit the transaction, which must have been flushed."""

    async def close(self) -> None: ...


class Subscription(Protocol):
    """A member of a group. It is given the same partition numbers of every topic, all of them stopped."""

    def start(self, tp: TopicPartition, offset: int) -> None: ...

    def stop(self, tp: TopicPartition) -> None: ...

    async def poll(
        self, tps: Sequence[TopicPartition], limit: int, timeout: float
    ) -> dict[TopicPartition, list[Record]]:
        """Committed records, at most `limit` a partition. Cancelling it loses nothing."""

    async def rest(self, seconds: float) -> None:
        """Fetch nothing for a while, so that the next poll has all that came meanwhile."""

    async def position(self, tp: TopicPartition) -> int:
        """The next offset to read, which also moves past transaction markers and aborted records."""

    def end(self, tp: TopicPartition) -> int | None:
        """The end of the committed records, when last heard."""

    def written_end(self, tp: TopicPartition) -> int | None:
        """The same, but past any open transaction."""

    def heard(self, tp: TopicPartition) -> float:
        """When the log last answered a fetch of a started partition, in seconds since the epoch."""

    async def report(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Publish the group's progress for lag tools. Nothing reads it back."""

    async def close(self) -> None: ...


class Log(Protocol):
    async def partitions(self) -> dict[str, int]:
        """Every topic's count of partitions."""

    async def topic_ids(self, topics: Sequence[str]) -> dict[str, str]:
        """What tells these topics from others once of their names. Empty if the log has no such thing."""

    async def create(self, topic: str, partitions: int, *, compacted: bool = False) -> None:
        """Create a topic, unless it exists."""

    async def grow(self, topic: str, partitions: int) -> None: ...

    async def is_compacted(self, topic: str) -> bool:
        """Whether each key's last record is kept for ever."""

    async def tombstone_seconds(self, topic: str) -> float:
        """How long a tombstone outlasts the record that it deletes, at the least."""

    async def bounds(self, tp: TopicPartition) -> tuple[int, int]:
        """The first offset retained, and the end of the committed records."""

    def read(self, tp: TopicPartition, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        """The committed records from `start` up to `end`, in runs that are never empty."""

    async def append(self, tp: TopicPartition, messages: Iterable[Message]) -> int:
        """Write outside any transaction. Gives the offset after the last message."""

    async def producer(self, name: str, topics: Sequence[str]) -> Producer:
        """Fence whoever held `name`, and settle their transaction."""

    async def subscribe(self, group: str, topics: Sequence[str], on_assignment: OnAssignment) -> Subscription:
        """Join a group."""

    async def close(self) -> None: ...
