"""The Faust app: the agents, the consumer loop that feeds them, and the web server."""

import asyncio
import logging
import socket
from typing import Any, Self

import faust
import faust.app
from aiohttp import web
from mode import CrashingSupervisor

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry
from masterystream.core.state import pages
from masterystream.events.outputs.builders import Source
from masterystream.events.outputs.receipts import receipts
from masterystream.service.backends.log import Log, home_of
from masterystream.service.backends.table import Table
from masterystream.service.commit.topics import app_checkpoint, count_homes, ensure_topics
from masterystream.service.context import WorkerContext
from masterystream.service.learning.follower import Follower
from masterystream.service.learning.learner import Learner
from masterystream.service.learning.monitoring import LearningMetrics
from masterystream.service.learning.topic import ConfigTopic
from masterystream.service.mailbox import Mailbox
from masterystream.service.ops.health import operator_routes
from masterystream.service.ops.metrics import Counters, Metrics
from masterystream.service.processing.agent import trace_answers
from masterystream.service.processing.consumer import ConsumerLoop
from masterystream.service.settings import Settings
from masterystream.service.store import Store
from masterystream.service.web.server import WebServer, listen, url_of

_AGENTS = 64  # each waits on Kafka for most of a batch, so there are enough to keep partitions apart
_STOP_SECONDS = 3
_REQUEST_LINE_BYTES = 1 << 16  # the longest id, percent-encoded, passes aiohttp's own limit


class _App(faust.App):
    logger = logging.getLogger("faust.app")

    class BootStrategy(faust.app.BootStrategy):
        # Faust's consumer and tables acknowledge work that failed, so ConsumerLoop replaces them.
        enable_kafka = False
        enable_sensors = False

    async def on_first_start(self) -> None:
        """Faust would make folders here for its local tables."""


class Worker:
    """`prepare` one, add any routes to `web_app`, and run it with `async with`."""

    def __init__(self, context: WorkerContext, listener: socket.socket) -> None:
        self.settings, self.follower, self.counters = context.settings, context.follower, context.counters
        self.store = Store(context.log, context.table, self.settings.topics, context.homes)
        self.mailbox, self.url = context.mailbox, url_of(listener)

        self.app = _App(
            self.settings.app_id, agent_supervisor=CrashingSupervisor, loop=asyncio.get_running_loop()
        )
        chunks: Any = self.app.channel()
        self.app.agent(chunks, concurrency=_AGENTS)(trace_answers)
        self.consumer = ConsumerLoop(context, chunks.put)
        self.app.service(self.consumer)  # type: ignore[arg-type]

        metrics = Metrics(lambda: self.engine.model, self.counters, self.consumer.statuses)
        self.learner = Learner(self.settings, self.follower, self.store)
        metrics.registry.register(LearningMetrics(self.follower, self.learner))
        self.web_app = web.Application(handler_args={"max_line_size": _REQUEST_LINE_BYTES})
        self.web_app.add_routes(operator_routes(self.consumer, context.table, metrics.registry))
        self.app.web_server(WebServer(self.web_app, listener))

    @classmethod
    async def prepare(cls, settings: Settings, engine: Engine, log: Log, table: Table) -> Self:
        """Refuse what cannot work, and create the topics, before joining the group disturbs anyone.

        `engine` is what the worker's flags ask for, which is applied if it differs from the last flags.
        """
        topics, listener = settings.topics, listen(settings)
        try:
            checkpoint = await app_checkpoint(log, topics)
            await log.create(topics.answers, checkpoint.homes if checkpoint else settings.partitions)
            homes = await count_homes(log, topics, checkpoint)
            await ensure_topics(log, topics, homes)
            follower = await Follower.start(ConfigTopic(log, topics.config), engine, settings.learn)
            _compile(follower.engine)
        except BaseException:
            listener.close()
            raise
        return cls(WorkerContext(settings, follower, log, table, homes, Counters(), Mailbox(table)), listener)

    @property
    def engine(self) -> Engine:
        """The one now in force."""
        return self.follower.engine

    async def __aenter__(self) -> Self:
        self.app.flow_control.resume()
        await self.app.start()
        self._tasks = [
            asyncio.create_task(self.follower.follow()),
            asyncio.create_task(self.learner.run(lambda: self.consumer.owns(0))),
        ]
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await self.app.stop()
        self.mailbox.close()
        await asyncio.wait(self._tasks, timeout=_STOP_SECONDS)

    async def ready(self) -> None:
        """Wait until every partition of this worker is being served."""
        while self.consumer.problems():
            await asyncio.sleep(0.01)


def _compile(engine: Engine) -> None:
    """Call each compiled function now: compiling can take longer than the group waits for a heartbeat."""
    students, copy = engine.new_students(), engine.new_students()
    entries = [Entry("student", "answer", "item", "course", "skill", 1.0)] * 2
    source = Source(batch := Batch.of(entries), engine.step(students, batch), engine)
    list(receipts(engine, students, entries, source, {1: True}))
    pages.load(copy, {key: value for key, value in zip(*pages.changes(students), strict=True) if value})
    copy.trim(0)
    home_of("student", 1)
