"""The real log and table, for as long as a command needs them."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.service.backends.kafka.log import KafkaLog
from masterystream.service.backends.redis_table import RedisTable
from masterystream.service.commit.topics import app_checkpoint, count_homes
from masterystream.service.learning.topic import ConfigTopic
from masterystream.service.settings import Settings
from masterystream.service.store import Store

_T = TypeVar("_T")


@asynccontextmanager
async def kafka_log(settings: Settings) -> AsyncIterator[KafkaLog]:
    log = await KafkaLog.connect(settings)
    try:
        yield log
    finally:
        await log.close()


@asynccontextmanager
async def redis_table(settings: Settings) -> AsyncIterator[RedisTable]:
    table = await RedisTable.connect(settings)
    try:
        yield table
    finally:
        await table.close()


@asynccontextmanager
async def connected_store(settings: Settings) -> AsyncIterator[Store]:
    topics = settings.topics
    async with kafka_log(settings) as log, redis_table(settings) as table:
        homes = await count_homes(log, topics, await app_checkpoint(log, topics))
        yield Store(log, table, topics, homes)


async def engine_in_force(store: Store) -> Engine:
    topic = ConfigTopic(store.log, store.topics.config)
    if (revision := await topic.read_if_present()) is None:
        raise MasteryError(f"{topic.name} holds no configuration. Check --app-id, and start a worker.")
    return await topic.engine(revision)


def run(main: Coroutine[Any, Any, _T]) -> _T:
    """Run a command's work. What fails is raised with its remedy, so aiokafka need not log it as well."""
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)
