"""Whether the topics' partitions, options and replicas are safe."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.service.backends.kafka.log import KafkaLog
from masterystream.service.backends.topic_options import DAY_MS, SAFE_REPLICAS, alter_command, compacted
from masterystream.service.ops.doctor.finding import Finding
from masterystream.service.settings import Settings

_OPTIONS = (
    "cleanup.policy",
    "retention.ms",
    "max.compaction.lag.ms",
    "max.message.bytes",
    "min.insync.replicas",
    "unclean.leader.election.enable",
)


async def examine_topics(
    settings: Settings, log: KafkaLog, names: list[str], homes: int, brokers: int
) -> AsyncIterator[Finding]:
    described, options = await log.describe(), await log.admin.options_of(names, *_OPTIONS)
    cleanups = {settings.topics.state: _compaction, settings.topics.config: _keeps_configuration}
    for name in names:
        given = options.get(name, {})
        cleanup = cleanups.get(name, _expiry)
        found = [
            *_partition_count(settings, name, len(described[name]), homes),
            *(cleanup(name, given)),
            *_message_size(settings, name, given),
            *_replication(name, described[name], given, brokers),
        ]
        if name not in options:
            text = f"The settings of {name} cannot be read. Allow DescribeConfigs on it."
            found.append(Finding("problem" if name == settings.topics.state else "warning", text))
        elif unknown := [option for option in _OPTIONS if option not in given]:
            found.append(
                Finding("warning", f"Kafka does not give {', '.join(unknown)} of {name}, so check by hand.")
            )
        all_well = Finding("ok", f"{name} has {len(described[name])} partitions and safe settings.")
        for finding in found or [all_well]:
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


def _compaction(name: str, options: dict[str, str]) -> Iterator[Finding]:
    fix = alter_command(name, compacted())
    if (policy := options.get("cleanup.policy", "compact")) != "compact":
        yield Finding(
            "problem", f"{name} has cleanup.policy={policy} and would lose students. Set it to compact: {fix}"
        )
    elif int(options.get("max.compaction.lag.ms", 0)) > DAY_MS:
        yield Finding(
            "problem",
            f"{name} can keep an erased student's pages for over two days. Set max.compaction.lag.ms: {fix}",
        )


def _keeps_configuration(name: str, options: dict[str, str]) -> Iterator[Finding]:
    if (policy := options.get("cleanup.policy", "compact")) != "compact":
        yield Finding(
            "problem",
            f"{name} has cleanup.policy={policy} and would lose the model and the catalog. "
            f"Set it to compact: {alter_command(name, compacted())}",
        )


def _expiry(name: str, options: dict[str, str]) -> Iterator[Finding]:
    if "compact" in options.get("cleanup.policy", ""):
        yield Finding(
            "problem",
            f"{name} is compacted, which drops all but each student's last record. "
            "Set cleanup.policy to delete.",
        )
    elif int(options.get("retention.ms", 0)) < 0:
        yield Finding("warning", f"{name} keeps erased students' records for ever. Set retention.ms.")


def _message_size(settings: Settings, name: str, options: dict[str, str]) -> Iterator[Finding]:
    if (
        name != settings.topics.answers
        and int(options.get("max.message.bytes", MAX_RECORD_BYTES)) < MAX_RECORD_BYTES
    ):
        yield Finding(
            "warning",
            "A large event would stall a partition. "
            f"Raise max.message.bytes of {name} to {MAX_RECORD_BYTES:,} or more.",
        )


def _replication(
    name: str, partitions: list[dict[str, Any]], options: dict[str, str], brokers: int
) -> Iterator[Finding]:
    replicas = min(len(partition["replicas"]) for partition in partitions)
    in_sync = min(len(partition["isr"]) for partition in partitions)
    needed = int(options.get("min.insync.replicas", 0))
    if brokers >= SAFE_REPLICAS > replicas:
        yield Finding(
            "problem", f"{name} has a replication factor of {replicas}. Reassign it to {SAFE_REPLICAS}."
        )
    elif replicas >= SAFE_REPLICAS and needed == 1:
        yield Finding("problem", f"{name} acknowledges what one broker has. Set min.insync.replicas to 2.")
    if leaderless := [str(partition["partition"]) for partition in partitions if partition["leader"] < 0]:
        yield Finding(
            "problem", f"{name} has no leader for partitions {', '.join(leaderless)}. Bring its brokers back."
        )
    elif in_sync < min(needed, replicas):
        yield Finding(
            "problem", f"{name} has too few replicas in sync to take writes. Bring its brokers back."
        )
    if options.get("unclean.leader.election.enable") == "true":
        yield Finding(
            "problem", f"{name} can lose committed records. Set unclean.leader.election.enable to false."
        )
