"""A worker in memory, and the two things that play answers into it: a simulated class, or a log."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any, Protocol

import orjson

from masterystream.core.engine import Engine
from masterystream.core.entry import NO_TIME, Entry
from masterystream.core.errors import MasteryError
from masterystream.service.demo.classroom import Classroom
from masterystream.service.log import Place
from masterystream.service.memory import MemoryLog, MemoryTable
from masterystream.service.settings import Output, Settings
from masterystream.service.web import mount
from masterystream.service.web.reading import Reader
from masterystream.service.web.replies import CoursePage
from masterystream.service.worker import Worker

_PARTITIONS = 2
_LONGEST_BATCH = 60  # seconds
_LOG_SECONDS = 30  # how long a watcher's log takes to play, where that is a sensible pace
_NEWS_KEPT = 3


class Stage:
    """Plays the platform's part: it writes answers, and reads the events that come back."""

    def __init__(self, worker: Worker, log: MemoryLog) -> None:
        self.url, self.reader, self._log = worker.url, Reader(worker.engine, worker.store), log
        self.answers = 0
        self.counts: Counter[str] = Counter()  # of mastery events, by type
        self.news: deque[dict[str, Any]] = deque(maxlen=_NEWS_KEPT)
        self.left_out: Counter[str] = Counter()  # dead letters, by cause

    async def play(self, entries: Sequence[Entry]) -> None:
        store = self.reader.store
        ends = await store.append(entries)
        if not await store.wait_for(ends, _LONGEST_BATCH):
            raise MasteryError(f"The agents did not take a batch of answers within {_LONGEST_BATCH} seconds.")
        for partition, end in ends.items():
            self._log.expire(Place(store.topics.answers, partition), end)
        self.answers += len(entries)
        news = await self.take("mastery")
        self.news.extend(event for event in news if "skill" in event)
        self.counts.update(event["type"] for event in news)
        self.left_out.update(letter["cause"] for letter in await self.take("dead-letters"))

    async def take(self, output: Output) -> list[Any]:
        """An output topic's new events. They are then dropped, so that a long log fits in memory."""
        events: list[Any] = []
        for partition in range(_PARTITIONS):
            place = Place(self.reader.store.topics.outputs[output], partition)
            start, end = await self._log.bounds(place)
            async for records in self._log.read(place, start, end):
                events += [orjson.loads(record.value or b"") for record in records]
            self._log.expire(place, end)
        return events

    async def largest_course(self, most_students: int) -> tuple[CoursePage, int]:
        """Its first students, and how many it has."""
        courses = await self.reader.store.courses()
        course_id = max(courses, key=courses.__getitem__, default="")
        return await self.reader.course_page(course_id, "", most_students), courses.get(course_id, 0)


@asynccontextmanager
async def staged(engine: Engine, outputs: Sequence[Output], http_port: int | None) -> AsyncIterator[Stage]:
    outputs = "mastery", "dead-letters", *outputs
    settings = Settings.load(outputs=outputs, partitions=_PARTITIONS, http_port=http_port)
    log = MemoryLog()
    worker = await Worker.prepare(settings, engine, log, MemoryTable())
    mount(worker, demo=True)
    async with worker:
        await worker.ready()
        yield Stage(worker, log)


class Source(Protocol):
    outputs: Sequence[Output]  # the topics that it reads
    head_start: int  # answers played at once, so that a watcher does not begin with an empty grid
    answers_a_second: float

    async def advance(self, stage: Stage, most: int) -> bool:
        """Play up to `most` answers. False if none was left."""


class SimulatedClass:
    outputs: Sequence[Output] = ("recommendations",)
    head_start = 600
    answers_a_second = 8.0

    def __init__(self, classroom: Classroom) -> None:
        self._classroom = classroom

    async def advance(self, stage: Stage, most: int) -> bool:
        if not stage.answers:
            for student_id in self._classroom.students:
                (task,) = await stage.reader.tasks(student_id, 1, [], self._classroom.course_id, NO_TIME)
                self._classroom.give(student_id, task)
        if not self._classroom.busy:
            return False
        await stage.play(self._classroom.turn(most))
        for event in await stage.take("recommendations"):
            self._classroom.give(event["student_id"], event)
        return True


class RecordedClass:
    outputs: Sequence[Output] = ()
    head_start = 0

    def __init__(self, entries: Iterator[Entry], count: int) -> None:
        self._entries = entries
        self.answers_a_second = min(max(count / _LOG_SECONDS, 8.0), 40_000.0)

    async def advance(self, stage: Stage, most: int) -> bool:
        if entries := list(islice(self._entries, most)):
            await stage.play(entries)
        return bool(entries)


async def play_until(stage: Stage, source: Source, total: int, batch: int) -> None:
    """Play until the stage has had `total` answers, or the source has no more."""
    while stage.answers < total and await source.advance(stage, min(batch, total - stage.answers)):
        await asyncio.sleep(0)
