"""Breaks in a partition's history. Nothing can fill one, so the partition stops until someone accepts it."""

from contextlib import aclosing

from masterystream.service.checkpoint import Checkpoint, Fingerprint, Mark
from masterystream.service.errors import NeedsOperator
from masterystream.service.log import Log, Place


class Gap(NeedsOperator):
    def __init__(self, what: str, app_id: str, partition: int) -> None:
        super().__init__(
            f"{what} To accept that, run: masterystream accept-gap {partition} --app-id {app_id}"
        )


def lineage_gap(state: Place, copy: Mark | None, last: Mark | None) -> str | None:
    """Redis may hold the only state that is left, so it is not overwritten without leave."""
    if copy is None or (last and last.checkpoint.lineage == copy.checkpoint.lineage):
        return None
    return (
        f"Redis holds students that {state.topic} partition {state.partition} knows nothing of: the topic "
        "was recreated, or this Redis serves another cluster's app of the same id. Going on discards "
        "Redis's copy, and counts the retained answers that the topic has no checkpoint for."
    )


async def input_gap(log: Log, source: Place, checkpoint: Checkpoint) -> str | None:
    if (offset := checkpoint.offsets.get(source.topic)) is None:
        return None
    start, end = await log.bounds(source)
    name = f"{source.topic} partition {source.partition}"
    if offset < start:
        return f"Offsets {offset} to {start - 1} of {name} were deleted before they were read."
    if offset > end:
        sign = f"ends at offset {end}, before the {offset} already read"
    elif await _was_replaced(log, source, start, checkpoint.fingerprints.get(source.topic)):
        sign = f"has other records before offset {offset} than those that were read"
    else:
        return None
    return f"{name} {sign}: it was recreated or truncated. Going on reads it again from offset {start}."


async def _was_replaced(log: Log, source: Place, start: int, last_read: Fingerprint | None) -> bool:
    if last_read is None or last_read.offset < start:
        return False
    async with aclosing(log.read(source, last_read.offset, last_read.offset + 1)) as runs:
        async for records in runs:
            return Fingerprint.of(records[0]) != last_read
    return True
