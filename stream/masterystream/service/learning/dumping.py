"""Which configuration each record of a dump was counted under."""

from bisect import bisect_right
from collections import Counter, defaultdict
from contextlib import aclosing, suppress
from typing import Any, Self

from masterystream.events.inputs.dumps import CONFIGURATION, REVISION
from masterystream.offline.configurations import cell_of
from masterystream.service.backends.log import Log, Record, TopicPartition, home_of
from masterystream.service.commit.topics import app_checkpoint, count_homes
from masterystream.service.errors import NeedsOperator
from masterystream.service.learning.records import Switch
from masterystream.service.learning.topic import ConfigTopic
from masterystream.service.processing.decoding import forwarded_origin
from masterystream.service.settings import Topics

_Place = tuple[int, int]  # an offset, and how many of that record's entries went to the same home before


class Revisions:
    """Give it each entry of the answers topic in its partition's order, even one that is left out.

    An entry is counted at its student's home. So one that was forwarded follows that partition's switches.
    """

    def __init__(self, topic: ConfigTopic, homes: int) -> None:
        self._topic, self._homes = topic, homes
        # By partition and home: from which place on each revision holds.
        self._starts: defaultdict[tuple[int, int], list[tuple[_Place, int]]] = defaultdict(list)
        self._record: Record | None = None
        self._sent: Counter[int] = Counter()  # the record's entries so far, by home
        self._described: set[int] = set()
        self._parts_written: set[str] = set()

    @classmethod
    async def read(cls, log: Log, topics: Topics) -> Self:
        topic = ConfigTopic(log, topics.config)
        if await topic.read_if_present() is None:
            return cls(topic, 1)
        self = cls(topic, await count_homes(log, topics, await app_checkpoint(log, topics)))
        by_home = defaultdict(list)
        for switch in await topic.switches():
            by_home[switch.partition].append(switch)
        await topic.refresh()  # afterwards, so that it has every revision that a switch names
        for home, switches in by_home.items():
            self._starts[home, home] = [((s.offsets.get(topics.answers, 0), 0), s.revision) for s in switches]
            if home < self._homes:
                await self._follow_forwarded(TopicPartition(topics.forwarded, home), switches)
        return self

    async def _follow_forwarded(self, tp: TopicPartition, switches: list[Switch]) -> None:
        log, offsets = self._topic.log, [switch.offsets.get(tp.topic, 0) for switch in switches]
        places: dict[int, _Place] = {}
        async with aclosing(log.read(tp, *await log.bounds(tp))) as runs:
            async for records in runs:
                for record in records:
                    if origin := forwarded_origin(record):
                        (partition, offset), last = origin, places.get(origin[0], (-1, 0))
                        place = places[partition] = offset, last[1] + 1 if last[0] == offset else 0
                        revision = switches[max(bisect_right(offsets, record.offset) - 1, 0)].revision
                        starts = self._starts[partition, tp.partition]
                        if not starts or starts[-1][1] != revision:
                            starts.append((place, revision))

    def of(self, record: Record, student_id: str) -> int | None:
        """What no worker has counted yet goes under its partition's last revision."""
        if (latest := self._topic.latest) is None:
            return None
        if record is not self._record:
            self._record, self._sent = record, Counter()
        home = home_of(student_id, self._homes)
        place = record.offset, self._sent[home]
        self._sent[home] += 1
        if not (starts := self._starts.get((record.partition, home))):
            return latest.number
        return starts[max(bisect_right(starts, place, key=lambda start: start[0]) - 1, 0)][1]

    async def describe(self, rows: list[dict[str, Any]]) -> None:
        """Put each revision's configuration on the first of the rows to be written that has it."""
        for row in rows:
            if (number := row[REVISION]) and number not in self._described:
                self._described.add(number)
                revision, parts = self._topic.revisions[number - 1], {}
                for blob in (revision.model, revision.catalog):
                    if blob and blob.digest not in self._parts_written:
                        with suppress(
                            NeedsOperator
                        ):  # `replay` says what is lacking; the answers matter more
                            parts[blob.digest] = await self._topic.get(blob)
                self._parts_written |= parts.keys()
                row[CONFIGURATION] = cell_of(
                    revision.model.digest, revision.catalog_digest, revision.rules, parts
                )
