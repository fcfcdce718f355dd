"""Real Kafka and Redis as child processes, for machines without Docker. Standard library only."""

from .kafka import Kafka
from .redis import Redis
from .server import Server, ServerError, free_port

__all__ = ["Kafka", "Redis", "Server", "ServerError", "free_port"]
