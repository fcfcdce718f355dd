"""Running an app in this process, and the replay that it must equal."""

import asyncio
import random
from collections import defaultdict
from contextlib import asynccontextmanager

import orjson

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry
from masterystream.core.models.model import Model
from masterystream.events.inputs.parser import encode_entry
from masterystream.events.outputs.builders import Source, as_dicts
from masterystream.events.outputs.table import events_of
from masterystream.service.backends.log import TopicPartition
from masterystream.service.worker import Worker

START = 1_700_000_000_000_000
CATALOG = Catalog([Item(f"q{n}", (f"k{n % 6}",), n / 10 - 1) for n in range(18)])
EVENT_TOPICS = ("beliefs", "mastery", "recommendations")


def engine(name="adaptive"):
    return Engine(Model.prior(name), CATALOG)


def answer(student, number, *, score=1.0, item=0, course="maths", flags=0, time=None):
    when = START + number * 1_000_000 if time is None else time
    return Entry(student, f"e{number}", f"q{item}", course, f"k{item % 6}", score, when, flags)


def answers(count, students=9, first=0):
    draw = random.Random(first)
    return [
        answer(f"s{draw.randrange(students)}", n, score=float(draw.random() < 0.85), item=draw.randrange(18))
        for n in range(first, first + count)
    ]


def by_student(events):
    grouped = defaultdict(list)
    for event in events:
        topic = event["type"] if event["type"].startswith(("belief.", "task.")) else "mastery"
        grouped[event["student_id"], topic].append(event)
    return dict(grouped)


def replayed(entries, using=None):
    using, batch = using or engine(), Batch.of(entries)
    source = Source(batch, using.step(using.new_students(), batch), using)
    return by_student(as_dicts(events_of(source)))


def save(path, entries):
    path.write_bytes(b"\n".join(map(encode_entry, entries)))


def events_in(*paths):
    return by_student(orjson.loads(line) for path in paths for line in path.read_text().splitlines())


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not await condition():
            await asyncio.sleep(0.02)


class Live:
    def __init__(self, settings, log, table):
        self.settings, self.log, self.table = settings, log, table

    @asynccontextmanager
    async def worker(self, using=None, **changes):
        settings = self.settings.model_copy(update=changes)
        async with await Worker.prepare(settings, using or engine(), self.log, self.table) as worker:
            self.store = worker.store
            yield worker

    async def count(self, entries):
        assert await self.store.wait_for(await self.store.append(entries), 60)

    async def put(self, partition, *values, key=None, headers=()):
        await self.log.append(
            TopicPartition(self.settings.topic("answers"), partition), [(key, v, headers) for v in values]
        )

    async def read(self, role):
        topic = self.settings.topic(role)
        tps = [TopicPartition(topic, n) for n in range((await self.log.partitions())[topic])]
        return [
            orjson.loads(record.value)
            for tp in tps
            async for run in self.log.read(tp, *await self.log.bounds(tp))
            for record in run
        ]

    async def events(self):
        return by_student([event for role in EVENT_TOPICS for event in await self.read(role)])

    async def expect(self, role, count):
        """A topic's events, once it has this many. Readers can see a commit a moment after the table does."""

        async def arrived():
            return len(await self.read(role)) >= count

        await until(arrived)
        return await self.read(role)

    async def expect_replay(self, entries, using=None):
        expected = replayed(entries, using)

        async def arrived():
            return sum(map(len, (await self.events()).values())) >= sum(map(len, expected.values()))

        await until(arrived)
        assert await self.events() == expected
