"""Real Kafka and Redis as child processes, for machines without Docker. Standard library only."""

from .kafka import Kafka, KafkaCluster
from .redis import Redis, ReplicatedRedis, Sentinel, Valkey
from .server import Server, ServerError, free_port

__all__ = [
    "Kafka",
    "KafkaCluster",
    "Redis",
    "ReplicatedRedis",
    "Sentinel",
    "Server",
    "ServerError",
    "Valkey",
    "free_port",
]
