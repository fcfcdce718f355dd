"""What a partition has processed since its last commit."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from masterystream.events.outputs.receipts import Receipt
from masterystream.service.backends.log import Fetch, Message, TopicPartition
from masterystream.service.commit.checkpoint import Fingerprint
from masterystream.service.mailbox import Ticket
from masterystream.service.ops.metrics import ChunkCounts

_BATCH_SECONDS = 5.0  # a partition that is behind commits this often, and so writes its students seldom


@dataclass
class PendingBatch:
    """One transaction's worth of chunks. The changes to its students are in the partition's cache."""

    chunks: int = 0  # that have been begun
    commit_by: float = 0.0  # on the monotonic clock
    unsent: Mapping[TopicPartition, Iterable[Message]] = field(default_factory=dict)  # the last chunk's
    is_partly_sent: bool = False  # whether the partition's own producer holds earlier chunks' events
    offsets: dict[str, int] = field(default_factory=dict)  # the next to read, by topic
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    revision: int = 0  # of the configuration, if a chunk has switched to another
    counts: list[ChunkCounts] = field(default_factory=list)
    receipts: list[tuple[Ticket, Receipt]] = field(default_factory=list)  # for requests that wait
    published: float | None = None  # when its first record was, in seconds since the epoch

    def begin_chunk(self) -> None:
        if not self.chunks:
            self.commit_by = time.monotonic() + _BATCH_SECONDS
        self.chunks += 1

    @property
    def is_due(self) -> bool:
        return self.chunks > 0 and time.monotonic() >= self.commit_by

    def add(
        self,
        fetches: Sequence[Fetch],
        messages: Mapping[TopicPartition, Iterable[Message]],
        counts: ChunkCounts,
    ) -> None:
        """Take in a processed chunk. Its messages must be sent or committed before the next is added."""
        self.unsent = messages
        self.counts.append(counts)
        for topic, records, end in fetches:
            self.offsets[topic] = end
            if records:
                self.fingerprints[topic] = Fingerprint.of(records[-1])
                self.published = self.published or (records[0].timestamp or 0) / 1000
