"""What `doctor` checks. It changes nothing."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack
from typing import Any, Literal, NamedTuple

from redis.asyncio import RedisCluster
from redis.exceptions import RedisError

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.backends.kafka.log import SAFE_REPLICAS, KafkaLog
from masterystream.service.backends.log import TopicPartition
from masterystream.service.backends.redis_table import RedisTable
from masterystream.service.commit.checkpoint import Checkpoint, TablePosition
from masterystream.service.commit.gaps import Gap, survey
from masterystream.service.commit.topics import app_checkpoint, count_homes
from masterystream.service.settings import Settings

_CONFIGS = (
    "cleanup.policy",
    "retention.ms",
    "min.insync.replicas",
    "unclean.leader.election.enable",
    "max.message.bytes",
)


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    text: str  # with its fix, unless all is well


def examine_engine(engine: Engine) -> Iterator[Finding]:
    model = engine.model
    if model.digest == model.prior(model.name).digest:
        yield Finding(
            "warning",
            f"The {model.name} model has built-in priors. "
            "Fit one to your answers with `fit`, and give --model-file.",
        )
    else:
        yield Finding("ok", f"The model is {model.name} {model.digest}, fitted.")
    if engine.catalog is None:
        yield Finding("warning", "With no catalog, recommendations name a skill and no item. Give --catalog.")
    else:
        yield Finding("ok", f"The catalog has {len(engine.catalog.items):,} items.")


async def examine_servers(settings: Settings, engine: Engine | None) -> AsyncIterator[Finding]:
    async with AsyncExitStack() as stack:
        table = None
        try:
            table = await stack.enter_async_context(redis_table(settings))
            yield Finding("ok", f"Redis answers at {settings.redis_address}.")
            yield await _eviction(table)
        except MasteryError as error:
            yield Finding("problem", str(error))
        try:
            log = await stack.enter_async_context(kafka_log(settings))
            async for finding in _examine_app(settings, engine, log, table):
                yield finding
        except MasteryError as error:
            yield Finding("problem", str(error))


async def _eviction(table: RedisTable) -> Finding:
    client = table.client
    try:
        if isinstance(client, RedisCluster):
            nodes = [await client.info("memory", target_nodes=node) for node in client.get_primaries()]
        else:
            nodes = [await client.info("memory")]
    except RedisError:
        return Finding("warning", "Redis does not allow INFO. See that its maxmemory-policy is noeviction.")
    for node in nodes:
        limit, policy = node.get("maxmemory"), node.get("maxmemory_policy", "")
        if limit and policy.startswith("allkeys"):
            return Finding(
                "problem",
                f"Redis evicts by {policy}, and each eviction costs a partition's rebuild. "
                "Set maxmemory-policy to noeviction.",
            )
        if limit and node["used_memory"] > 0.9 * limit:
            return Finding(
                "problem", "Redis is over 90% full, and workers stall when it is. Raise maxmemory."
            )
    return Finding("ok", "Redis will not evict the tables.")


async def _examine_app(
    settings: Settings, engine: Engine | None, log: KafkaLog, table: RedisTable | None
) -> AsyncIterator[Finding]:
    brokers, topics, described = await log.brokers(), settings.topics, await log.describe()
    yield Finding("ok", f"Kafka answers at {settings.kafka}.")
    if brokers < SAFE_REPLICAS:
        yield Finding(
            "warning",
            f"Kafka has fewer than {SAFE_REPLICAS} brokers, so a lost disk can lose students. "
            "Add brokers for production.",
        )
    names = [*topics.inputs, topics.state, *topics.outputs.values()]
    if absent := [name for name in names if name not in described]:
        yield Finding("warning", f"Not created yet: {', '.join(absent)}. Start a worker, which creates them.")
    if topics.answers in absent:
        return
    checkpoint = await app_checkpoint(log, topics)
    homes = await count_homes(log, topics, checkpoint)
    for name, configs in (await log.configs(set(names) - set(absent), *_CONFIGS)).items():
        found = [
            *_partition_count(settings, name, len(described[name]), homes),
            *_cleanup(settings, name, configs),
            *_replication(name, described[name], configs, brokers),
        ]
        all_well = Finding("ok", f"{name} has {len(described[name])} partitions and safe settings.")
        for finding in found or [all_well]:
            yield finding
    if checkpoint and engine:
        yield _model_kind(settings, engine, checkpoint)
    if table:
        async for finding in _progress(settings, log, table, len(described[topics.answers])):
            yield finding


def _partition_count(settings: Settings, name: str, count: int, homes: int) -> Iterator[Finding]:
    topics = settings.topics
    facts = f"{name} has {count} partitions, and the students are spread over {homes}."
    if name == topics.answers and count < homes:
        yield Finding("problem", f"{facts} Give it {homes}.")
    elif name == topics.answers and count > homes:
        yield Finding("warning", f"{facts} The added ones only forward; to use them, start a new app id.")
    elif name in topics.outputs.values() and homes % count:
        yield Finding(
            "warning",
            f"{facts} Its events keep their order, but are not where their keys hash to. "
            f"Recreate it with {homes}.",
        )


def _cleanup(settings: Settings, name: str, configs: dict[str, str]) -> Iterator[Finding]:
    policy = configs["cleanup.policy"]
    if name == settings.topics.state:
        if policy != "compact":
            yield Finding(
                "problem", f"{name} has cleanup.policy={policy} and would lose students. Set it to compact."
            )
    elif "compact" in policy:
        yield Finding(
            "problem",
            f"{name} is compacted, which drops all but each student's last record. "
            "Set cleanup.policy to delete.",
        )
    elif int(configs["retention.ms"]) < 0:
        yield Finding("warning", f"{name} keeps erased students' records for ever. Set retention.ms.")
    if name != settings.topics.answers and int(configs["max.message.bytes"]) < MAX_RECORD_BYTES:
        yield Finding(
            "warning",
            "A large event would stall a partition. "
            f"Raise max.message.bytes of {name} to {MAX_RECORD_BYTES:,} or more.",
        )


def _replication(
    name: str, partitions: list[dict[str, Any]], configs: dict[str, str], brokers: int
) -> Iterator[Finding]:
    replicas = min(len(partition["replicas"]) for partition in partitions)
    in_sync = min(len(partition["isr"]) for partition in partitions)
    needed = int(configs["min.insync.replicas"])
    if replicas < min(brokers, SAFE_REPLICAS):
        yield Finding(
            "problem",
            f"{name} has a replication factor of {replicas}. Reassign it to {min(brokers, SAFE_REPLICAS)}.",
        )
    elif replicas >= SAFE_REPLICAS and needed < 2:
        yield Finding("problem", f"{name} acknowledges what one broker has. Set min.insync.replicas to 2.")
    if in_sync < min(needed, replicas):
        yield Finding(
            "problem", f"{name} has too few replicas in sync to take writes. Bring its brokers back."
        )
    if configs["unclean.leader.election.enable"] == "true":
        yield Finding(
            "problem", f"{name} can lose committed records. Set unclean.leader.election.enable to false."
        )


def _model_kind(settings: Settings, engine: Engine, checkpoint: Checkpoint) -> Finding:
    try:
        checkpoint.check_model(engine.model.name, settings.app_id, settings.topics.answers)
    except MasteryError as error:
        return Finding("problem", str(error))
    return Finding("ok", f"The model is of the kind that traced the students, {checkpoint.model}.")


async def _progress(
    settings: Settings, log: KafkaLog, table: RedisTable, partitions: int
) -> AsyncIterator[Finding]:
    topics, incomplete, lag = settings.topics, [], 0
    for number in range(partitions):
        stored, last, gaps = await survey(log, table, topics, number)
        for gap in gaps.values():
            yield Finding("problem", str(Gap(gap, settings, number)))
        if (copy := TablePosition.decode(stored)) is None or copy.restoring:
            incomplete.append(str(number))
        start, end = await log.bounds(TopicPartition(topics.answers, number))
        lag += max(0, end - max(start, last.checkpoint.offsets.get(topics.answers, 0) if last else 0))
    if incomplete:
        yield Finding(
            "warning",
            f"Redis has no complete copy of partitions {', '.join(incomplete)}. A running worker builds one.",
        )
    yield Finding("ok", f"{lag:,} records of {topics.answers} are waiting.")
