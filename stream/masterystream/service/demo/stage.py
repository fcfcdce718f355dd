"""A worker in memory, with a stand-in for the platform on its topics."""

from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import orjson

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.events.inputs.records import parse_fields
from masterystream.offline.learning.limits import FIRST_FIT
from masterystream.service.backends.log import TopicPartition
from masterystream.service.backends.memory import MemoryLog, MemoryTable
from masterystream.service.learning.study import Study
from masterystream.service.settings import Output, Settings
from masterystream.service.web.classes import Class
from masterystream.service.web.reading import Reader
from masterystream.service.web.replies import CoursePage
from masterystream.service.web.routes import mount
from masterystream.service.worker import Worker

_PARTITIONS = 2
_LONGEST_BATCH = 60  # seconds
_NEWS_KEPT = 3


class Stage:
    """Plays the platform's part: it writes answers, and reads the events that come back."""

    def __init__(self, worker: Worker, log: MemoryLog) -> None:
        self.url, self._worker, self._log = worker.url, worker, log
        self._reader = Reader(worker.engine, worker.store)
        self.answers = 0
        self.counts: Counter[str] = Counter()  # of mastery events, by type
        self.news: deque[dict[str, Any]] = deque(maxlen=_NEWS_KEPT)
        self.left_out: Counter[str] = Counter()  # dead letters, by cause

    @property
    def reader(self) -> Reader:
        if self._reader.engine is not self._worker.engine:
            self._reader = Reader(self._worker.engine, self._worker.store)
        return self._reader

    async def learn(self) -> None:
        """Make any fit that is due here and now, since a run at full speed would end before a child did."""
        if self._worker.settings.learn:
            await self._worker.learner.turn(Study.run)

    @property
    def learning(self) -> str:
        """A line on what the learner has done."""
        follower = self._worker.follower
        if follower.in_force.revision.learning != "on":
            return "The model does not learn."
        fits = follower.topic.fits
        if not fits:
            return f"The model refits itself once there are {FIRST_FIT} answers."
        better = sum(fit.outcome == "better" for fit in fits)
        return f"Refits: {len(fits)}. Those that took over, being better on unseen students: {better}."

    async def enrol(self, group_id: str, student_ids: Iterable[str]) -> None:
        joining = {"type": "group.joined", "event_id": "roster", "group_id": group_id}
        await self.reader.store.append(parse_fields({**joining, "student_id": each}) for each in student_ids)

    async def play(self, entries: Sequence[Entry]) -> None:
        store = self.reader.store
        ends = await store.append(entries)
        if not await store.wait_for(ends, _LONGEST_BATCH):
            raise MasteryError(f"The agents did not take a batch of answers within {_LONGEST_BATCH} seconds.")
        for partition, end in ends.items():
            self._log.expire(TopicPartition(store.topics.answers, partition), end)
        self.answers += len(entries)
        news = await self.take("mastery")
        self.news.extend(event for event in news if "skill" in event)
        self.counts.update(event["type"] for event in news)
        self.left_out.update(letter["cause"] for letter in await self.take("dead-letters"))

    async def take(self, output: Output) -> list[Any]:
        """An output topic's new events. They are then dropped, so that a long log fits in memory."""
        events: list[Any] = []
        for partition in range(_PARTITIONS):
            tp = TopicPartition(self.reader.store.topics.outputs[output], partition)
            start, end = await self._log.bounds(tp)
            async for records in self._log.read(tp, start, end):
                events += [orjson.loads(record.value or b"") for record in records]
            self._log.expire(tp, end)
        return events

    async def largest_course(self, most_students: int) -> tuple[CoursePage, int]:
        """Its first students, and how many it has."""
        courses = await self.reader.store.courses()
        course_id = max(courses, key=courses.__getitem__, default="")
        page = await self.reader.classes.students(Class("course", course_id), "", most_students, NO_TIME)
        return {"course_id": course_id, **page}, courses.get(course_id, 0)


@asynccontextmanager
async def staged(
    engine: Engine, outputs: Sequence[Output], http_port: int | None, learn: bool | None = False
) -> AsyncIterator[Stage]:
    outputs = "mastery", "dead-letters", *outputs
    settings = Settings.load(outputs=outputs, partitions=_PARTITIONS, http_port=http_port, learn=learn)
    log = MemoryLog()
    worker = await Worker.prepare(settings, engine, log, MemoryTable())
    mount(worker, demo=True)
    async with worker:
        await worker.ready()
        yield Stage(worker, log)
