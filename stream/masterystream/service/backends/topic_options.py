"""The options of the app's topics: what a worker creates them with, and what it advises."""

DAY_MS = 86_400_000
SAFE_REPLICAS = 3

_COMPACTED = {
    "cleanup.policy": "compact",
    # This bounds how long an erased student's pages stay on the brokers' disks.
    "max.compaction.lag.ms": DAY_MS,
    # The newest segment is never compacted, so small ones keep a rebuild short.
    "segment.bytes": 64 << 20,
    # Transaction markers are kept as long as tombstones, and a rebuild has to read past each one.
    "delete.retention.ms": DAY_MS // 24,
}
_EVERY_TOPIC = {
    "segment.ms": DAY_MS,
    "retention.bytes": -1,
    "max.message.bytes": 2 << 20,
    "unclean.leader.election.enable": "false",
}


def compacted() -> dict[str, str]:
    return {name: str(value) for name, value in (_COMPACTED | _EVERY_TOPIC).items()}


def expiring(days: int) -> dict[str, str]:
    options = {"cleanup.policy": "delete", "retention.ms": days * DAY_MS, **_EVERY_TOPIC}
    return {name: str(value) for name, value in options.items()}


def replicated() -> dict[str, str]:
    """For a topic of SAFE_REPLICAS."""
    return {"min.insync.replicas": str(SAFE_REPLICAS - 1)}


def create_command(topic: str, partitions: int, options: dict[str, str], replicas: int | None) -> str:
    factor = f" --replication-factor {replicas}" if replicas else ""
    configs = "".join(f" --config {name}={value}" for name, value in options.items())
    return f"kafka-topics --create --topic {topic} --partitions {partitions}{factor}{configs}"


def alter_command(topic: str, options: dict[str, str]) -> str:
    return f"kafka-configs --alter --topic {topic} --add-config {','.join(map('='.join, options.items()))}"
