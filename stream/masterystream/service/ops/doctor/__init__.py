"""What `doctor` checks. It changes nothing."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.backends.kafka.log import KafkaLog
from masterystream.service.backends.redis_table import RedisTable
from masterystream.service.backends.topic_options import SAFE_REPLICAS
from masterystream.service.commit.topics import app_checkpoint, count_homes
from masterystream.service.ops.doctor.configuration import examine_configuration
from masterystream.service.ops.doctor.finding import Finding
from masterystream.service.ops.doctor.partitions import examine_partitions
from masterystream.service.ops.doctor.table import examine_table
from masterystream.service.ops.doctor.topics import examine_topics
from masterystream.service.settings import Settings


def examine_engine(engine: Engine) -> Iterator[Finding]:
    """The files that were given, which is all that can be known without the servers."""
    model = engine.model
    if model.item_skills:
        yield Finding("ok", f"The model file holds {model.name} {model.digest}, fitted.")
    if engine.catalog:
        yield Finding("ok", f"The catalog has {len(engine.catalog.items):,} items.")


async def examine_servers(settings: Settings, given: Engine | None = None) -> AsyncIterator[Finding]:
    async with AsyncExitStack() as stack:
        table = None
        try:
            table = await stack.enter_async_context(redis_table(settings))
            async for finding in examine_table(settings, table):
                yield finding
        except MasteryError as error:
            yield Finding("problem", str(error))
        try:
            log = await stack.enter_async_context(kafka_log(settings))
            async for finding in _examine_app(settings, log, table):
                yield finding
            async for finding in examine_configuration(settings, given, log):
                yield finding
        except MasteryError as error:
            yield Finding("problem", str(error))


async def _examine_app(settings: Settings, log: KafkaLog, table: RedisTable | None) -> AsyncIterator[Finding]:
    brokers = len((await log.cluster.metadata([])).brokers)
    topics, described = settings.topics, await log.describe()
    yield Finding("ok", f"Kafka answers at {settings.kafka}.")
    if brokers < SAFE_REPLICAS:
        yield Finding(
            "warning",
            f"Kafka has fewer than {SAFE_REPLICAS} brokers up, so a lost disk can lose students. "
            "Add brokers for production, or bring them back.",
        )
    names = [*topics.inputs, topics.state, topics.config, *topics.outputs.values()]
    if absent := [name for name in names if name not in described]:
        yield Finding("warning", f"Not created yet: {', '.join(absent)}. Start a worker, which creates them.")
    if topics.answers in absent:
        return
    try:
        checkpoint = await app_checkpoint(log, topics)
    except MasteryError as error:  # the topics' own findings may say why
        checkpoint = None
        yield Finding("problem", str(error))
    homes = await count_homes(log, topics, checkpoint)
    async for finding in examine_topics(
        settings, log, [name for name in names if name not in absent], homes, brokers
    ):
        yield finding
    if table:
        async for finding in examine_partitions(settings, log, table):
            yield finding
