"""The message on the agent's channel."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from masterystream.service.backends.log import Fetch
from masterystream.service.commit.protocol import OwnedPartition
from masterystream.service.errors import Unavailable


class Chunk:
    """Records of one partition. The agents have one chunk of a partition at a time, so order is kept."""

    def __init__(
        self, partition: OwnedPartition, fetches: Sequence[Fetch], *, more: bool = False, failure: str = ""
    ) -> None:
        self.partition, self.fetches = partition, fetches
        self.more = more  # whether the partition is behind, so that the commit may wait for later chunks
        self.failure = failure  # if set, its one record is not decoded, but dead-lettered with this message
        self.outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()

    @property
    def is_divisible(self) -> bool:
        return sum(len(fetch.records) for fetch in self.fetches) > 1

    @contextmanager
    def acknowledging(self) -> Iterator[None]:
        """Tell the partition's runner how the chunk went. An error is the runner's to handle."""
        outcome = self.outcome
        try:
            yield
        except Exception as error:
            outcome.set_result(error)
        except asyncio.CancelledError:
            outcome.set_result(Unavailable("Its batch was abandoned."))
            if (agent := asyncio.current_task()) and agent.cancelling():  # and not just what it was awaiting
                raise
        else:
            outcome.set_result(None)
        finally:
            # An idle agent keeps its last chunk, which must not keep a dropped partition's cache alive.
            del self.partition, self.fetches, self.outcome
