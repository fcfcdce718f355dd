"""A partition's checkpoint, which ends every transaction, and the position of its copy in the table."""

import zlib
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ValidationError, model_validator

from masterystream.service.backends.log import Log, Message, Record, TopicPartition
from masterystream.service.errors import NeedsOperator

CHECKPOINT_KEY = b"#"  # no page's key is this short

# A new field with a default needs no new version. Raise it when an older release must not go on from here.
CHECKPOINT_VERSION = 2
# Each turns the fields of a version into those of the next.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: lambda fields: fields | {"shared_producer": fields.get("pool", "")},
}


class Fingerprint(NamedTuple):
    """Identifies the last record read, since offsets cannot tell a topic from one recreated in its name."""

    offset: int
    crc: int

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record.offset, zlib.crc32(record.value or b"", (record.timestamp or 0) & 0xFFFFFFFF))


class Checkpoint(BaseModel, frozen=True):
    version: int = CHECKPOINT_VERSION
    lineage: str  # chosen at random for a partition's first checkpoint
    homes: int  # the count of partitions that students are spread over
    model: str  # the kind last used
    digest: str = ""  # of the parameters last used
    revision: int = 0  # of the configuration that the last record was counted under
    offsets: dict[str, int] = {}  # the next to read, by topic
    fingerprints: dict[str, Fingerprint] = {}
    topic_ids: dict[str, str] = {}  # of the inputs, where Kafka gives them
    time: int = 0  # of the commit, in seconds since the epoch
    deletions: int = 0  # transactions that have written tombstones
    shared_producer: str = ""  # the name of the one that may commit the next checkpoint

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "version" not in fields:
            return fields
        if fields["version"] not in (*_MIGRATIONS, CHECKPOINT_VERSION):
            raise ValueError("unknown version")
        for version in range(int(fields["version"]), CHECKPOINT_VERSION):
            fields = _MIGRATIONS[version](fields) | {"version": version + 1}
        return fields

    def message(self) -> Message:
        return CHECKPOINT_KEY, self.model_dump_json().encode(), ()


class TablePosition(BaseModel, frozen=True):
    """The table holds the state topic up to `offset`, which follows `checkpoint` unless it is restoring."""

    checkpoint: Checkpoint
    offset: int
    restoring: bool = False

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, stored: bytes | None) -> Self | None:
        """None for a copy that is absent or unreadable, since either is simply rebuilt."""
        try:
            return cls.model_validate_json(stored or b"")
        except ValidationError:
            return None


def transactional_id(app_id: str, partition: int) -> str:
    """Whoever took this id last owns the partition, and alone can name a shared producer for it."""
    return f"{app_id}-{partition}"


async def last_checkpoint(log: Log, state: TopicPartition) -> TablePosition | None:
    """The last committed checkpoint, as the position that a complete copy would have."""
    start, end = await log.bounds(state)
    span = 4  # it is just before the last commit marker, unless aborted records follow
    while end > start:
        first, found = max(start, end - span), None
        async with aclosing(log.read(state, first, end)) as runs:
            async for records in runs:
                found = next((record for record in reversed(records) if record.key == CHECKPOINT_KEY), found)
        if found:
            return TablePosition(checkpoint=_decode(found), offset=found.offset + 1)
        end, span = first, span * 16
    return None


def _decode(record: Record) -> Checkpoint:
    try:
        return Checkpoint.model_validate_json(record.value or b"")
    except ValidationError:
        raise NeedsOperator(
            f"The checkpoint at offset {record.offset} of {record.topic} partition {record.partition} is not "
            f"in formats 1 to {CHECKPOINT_VERSION}, which this release reads. "
            "Run the release that wrote it, or a later one."
        ) from None
