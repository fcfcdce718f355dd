"""The configuration topic: compacted, with a partition for each kind of record.

Every worker follows the small records of the first. Large parts lie apart, and are read only when needed.
Switches lie apart too, as they are written in transactions, and an open one holds up readers.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from secrets import token_hex

from pydantic import ValidationError

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.offline.configurations import unpacked_catalog, unpacked_model
from masterystream.service.backends import topic_options
from masterystream.service.backends.log import Log, Message, Record, TopicPartition
from masterystream.service.errors import NeedsOperator
from masterystream.service.learning.records import Blob, Fit, Revision, Switch

PARTITIONS = 3
SPREAD_SECONDS = 5  # for a revision to reach every worker
_PIECE_BYTES = 256 << 10
_REVISION, _FIT = b"revision/", b"fit/"


class ConfigTopic:
    """`revisions` and `fits` are as of the last `refresh`, oldest first."""

    def __init__(self, log: Log, name: str) -> None:
        self.log, self.name = log, name
        self._index, self._blobs, self._switches = (TopicPartition(name, n) for n in range(PARTITIONS))
        self.revisions: list[Revision] = []
        self._fits: dict[bytes, Fit] = {}
        self._position = 0
        self._review: tuple[Blob, bytes] | None = None
        self._deleted: set[Blob] = set()
        self._turn = asyncio.Lock()

    @property
    def latest(self) -> Revision | None:
        return self.revisions[-1] if self.revisions else None

    @property
    def fits(self) -> list[Fit]:
        return [*self._fits.values()]

    async def ensure(self) -> None:
        await self.log.create(self.name, PARTITIONS, compacted=True)
        if (await self.log.partitions())[self.name] < PARTITIONS:
            await self.log.grow(self.name, PARTITIONS)
        if not await self.log.is_compacted(self.name):
            fix = topic_options.alter_command(self.name, topic_options.compacted())
            raise NeedsOperator(
                f"{self.name} would lose the model and the catalog when its records expire. "
                f"Set its cleanup.policy to compact, with: {fix}"
            )

    async def read_if_present(self) -> Revision | None:
        """The latest revision, for a command that must create nothing."""
        if (await self.log.partitions()).get(self.name, 0) >= PARTITIONS:
            await self.refresh()
        return self.latest

    async def await_followers(self) -> None:
        """Wait until the latest revision is old enough to be in force on every worker."""
        if latest := await self.read_if_present():
            await asyncio.sleep(min(max(latest.time + SPREAD_SECONDS - time.time(), 0), SPREAD_SECONDS))

    async def refresh(self) -> None:
        async with self._turn:
            start, end = await self.log.bounds(self._index)
            if end < self._position:  # the topic was recreated
                self.revisions, self._fits, self._position = [], {}, 0
            async for record in self._records(self._index, max(start, self._position), end):
                self._take(record)
                self._position = record.offset + 1
            self._position = end

    def _take(self, record: Record) -> None:
        key = record.key or b""
        try:
            if record.value is None:
                self._fits.pop(key, None)
            elif key.startswith(_FIT):
                self._fits[key] = Fit.model_validate_json(record.value)
            elif key.startswith(_REVISION):
                revision = Revision.model_validate_json(record.value)
                if revision.number == len(self.revisions) + 1:
                    self.revisions.append(revision)
        except ValidationError:
            raise NeedsOperator(
                f"Offset {record.offset} of {self.name} partition 0 is in no format that this release reads. "
                "Run the release that wrote it, or a later one."
            ) from None

    async def propose(self, revision: Revision) -> bool:
        """False if another writer took its number first. None is ever deleted, so all agree on that."""
        await self.log.append(self._index, [_message(_REVISION + revision.token.encode(), revision)])
        await self.refresh()
        return revision in self.revisions[revision.number - 1 : revision.number]

    async def note(self, fit: Fit) -> None:
        await self.log.append(self._index, [_message(_FIT + fit.token.encode(), fit)])
        await self.refresh()

    async def put(self, digest: str, data: bytes) -> Blob:
        _, start = await self.log.bounds(self._blobs)
        pieces = [data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES)]
        blob = Blob(digest=digest, name=token_hex(8), pieces=len(pieces), start=start, end=start)
        messages = [(key, piece, ()) for key, piece in zip(blob.keys, pieces, strict=True)]
        return blob.model_copy(update={"end": await self.log.append(self._blobs, messages)})

    async def get(self, blob: Blob) -> bytes:
        found = {each.key: each.value async for each in self._records(self._blobs, blob.start, blob.end)}
        pieces = [piece for key in blob.keys if (piece := found.get(key))]
        if len(pieces) < blob.pieces:
            raise NeedsOperator(
                f"{self.name} no longer holds {blob.digest}. If you have its file, give it to "
                "`masterystream apply`."
            )
        return b"".join(pieces)

    async def delete(self, blobs: Iterable[Blob], fits: Iterable[Fit] = ()) -> None:
        blobs = set(blobs) - self._deleted
        await self.log.append(self._blobs, [(key, None, ()) for blob in blobs for key in blob.keys])
        self._deleted |= blobs
        await self.log.append(self._index, [(_FIT + fit.token.encode(), None, ()) for fit in fits])

    async def review(self) -> bytes | None:
        """The latest, packed."""
        if (blob := next((fit.review for fit in reversed(self.fits) if fit.review), None)) is None:
            return None
        if self._review is None or self._review[0] != blob:
            self._review = blob, await self.get(blob)
        return self._review[1]

    async def model(self, blob: Blob) -> Model:
        return await asyncio.to_thread(unpacked_model, await self.get(blob))

    async def catalog(self, blob: Blob | None) -> Catalog | None:
        return await asyncio.to_thread(unpacked_catalog, await self.get(blob)) if blob else None

    async def engine(self, revision: Revision, held: Engine | None = None) -> Engine:
        """A revision's engine, with any parts that `held` has. Threads build it, so that answers go on."""
        rules = Rules(**revision.rules)
        has_model = held and held.model.digest == revision.model.digest
        has_catalog = held and (held.catalog and held.catalog.digest) == revision.catalog_digest
        if held and has_model and has_catalog and held.rules == rules:
            return held
        model = held.model if held and has_model else await self.model(revision.model)
        catalog = held.catalog if held and has_catalog else await self.catalog(revision.catalog)
        return await asyncio.to_thread(Engine, model, catalog, rules)

    def switch_messages(self, switch: Switch) -> dict[TopicPartition, list[Message]]:
        """For the transaction of the first batch that is counted under the revision."""
        return {self._switches: [_message(token_hex(8).encode(), switch)]}

    async def switches(self) -> list[Switch]:
        records = self._records(self._switches, *await self.log.bounds(self._switches))
        return [Switch.model_validate_json(record.value) async for record in records if record.value]

    async def _records(self, tp: TopicPartition, start: int, end: int) -> AsyncIterator[Record]:
        async with aclosing(self.log.read(tp, start, end)) as runs:
            async for records in runs:
                for record in records:
                    yield record


def _message(key: bytes, record: Revision | Fit | Switch) -> Message:
    return key, record.model_dump_json().encode(), ()
