"""What plays answers onto the stage: a simulated class, or a log."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Protocol

from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.service.demo.classroom import Classroom
from masterystream.service.demo.stage import Stage
from masterystream.service.settings import Output

_GROUP = "Simulated class"
_LOG_SECONDS = 30  # how long a watcher's log takes to play, where that is a sensible pace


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
            await stage.enrol(_GROUP, self._classroom.students)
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
