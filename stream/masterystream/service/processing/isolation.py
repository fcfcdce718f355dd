"""Isolating a bad record: a chunk that fails on its content is halved until the record stands alone."""

import logging
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

from masterystream.service.backends.log import Fetch
from masterystream.service.commit.protocol import OwnedPartition
from masterystream.service.errors import Unavailable
from masterystream.service.processing.chunk import Chunk

logger = logging.getLogger(__name__)


class Unprocessable(Exception):
    """Something in a chunk made the pure code fail."""


class TooHeavy(Exception):
    """A chunk's students have more state than should be in memory at once."""


@contextmanager
def blaming_content() -> Iterator[None]:
    """Around code that does no I/O, so that its failure can only come from the records."""
    try:
        yield
    except (MemoryError, OSError):  # the machine's fault, which no record should pay for
        raise
    except Exception as error:
        # The error's text might quote a student, so only its type and its line are kept.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Unprocessable(f"{type(error).__name__} in {frame.name}, line {frame.lineno}") from None


async def process_isolating(
    process: Callable[[Chunk], Awaitable[None]],
    partition: OwnedPartition,
    fetches: Sequence[Fetch],
    more: bool = False,
) -> None:
    """Process the records as one chunk, or else in halves, each of which is committed."""
    try:
        await process(Chunk(partition, fetches, more=more))
        return
    except TooHeavy:
        pass
    except Unprocessable as failure:
        if partition.batch.is_partly_sent:  # dropping the cache would lose earlier chunks' changes
            raise Unavailable(f"A batch failed with {failure}, and is tried in parts.") from None
        partition.drop_cache()  # the step may have changed some students
    halves = _halves(fetches)
    for half in halves:
        await process_isolating(process, partition, half)
    if not halves:
        await _retry_or_dead_letter(process, partition, fetches[0])


def _halves(fetches: Sequence[Fetch]) -> list[list[Fetch]]:
    if len(fetches) > 1:
        return [[fetch] for fetch in fetches]
    count = len(fetches[0].records)
    return [[half] for half in fetches[0].split(count // 2)] if count > 1 else []


async def _retry_or_dead_letter(
    process: Callable[[Chunk], Awaitable[None]], partition: OwnedPartition, fetch: Fetch
) -> None:
    """A lone record gets one more try, with nothing cached."""
    try:
        await process(Chunk(partition, [fetch]))
    except Unprocessable as failure:
        if not fetch.records:
            raise
        partition.drop_cache()
        offset = fetch.records[0].offset
        logger.error(
            "Offset %d of %s failed: %s", offset, fetch.topic, failure, extra={"partition": partition.number}
        )
        message = f"The worker failed on this record with {failure}. Please report it as a bug."
        await process(Chunk(partition, [fetch], failure=message))
