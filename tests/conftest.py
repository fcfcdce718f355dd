"""What every test shares: real servers, and property tests that give the same verdict on each run."""

import os
import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import docker
import pytest
from hypothesis import HealthCheck, settings

from deploy.local import Kafka, Redis, ServerError

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A developer's own settings must neither change a test nor point it at a real cluster.
for name in [name for name in os.environ if name.startswith("MASTERYSTREAM_")]:
    del os.environ[name]
# A refit comes when it is ready, so only a test of learning switches it on.
os.environ["MASTERYSTREAM_LEARN"] = "false"


def pytest_xdist_setupnodes():
    """Compile the worker's code once, before parallel processes would each compile it for themselves."""
    subprocess.run(
        [sys.executable, "-m", "masterystream", "demo", "--answers", "600", "--learn"], capture_output=True
    )


class Services(NamedTuple):
    kafka: str
    redis: str


@pytest.fixture(scope="session")
def services():
    """Kafka's bootstrap address and Redis's URL. Tests share them, so each takes an app id of its own.

    A test that kills, flushes or secures a server starts one for itself from `deploy.local`.
    """
    with ExitStack() as stack:
        if running := os.environ.get("LOCAL_SERVICES"):
            yield Services(*running.split())
        elif docker_answers():
            yield containers(stack)
        else:
            yield processes(stack)


def docker_answers():
    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException:
        return False


def containers(stack):
    from testcontainers.community.kafka import KafkaContainer
    from testcontainers.community.redis import RedisContainer

    kafka = KafkaContainer("confluentinc/cp-kafka:7.9.0").with_kraft()
    kafka.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
    kafka.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
    kafka.with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
    kafka.with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
    stack.enter_context(kafka)
    redis = stack.enter_context(RedisContainer("redis:7.4"))
    address = f"{redis.get_container_host_ip()}:{redis.get_exposed_port(6379)}"
    return Services(kafka.get_bootstrap_server(), f"redis://{address}")


def processes(stack):
    try:
        redis = stack.enter_context(Redis())
        kafka = stack.enter_context(Kafka())
    except ServerError as error:
        pytest.fail(str(error), pytrace=False)
    return Services(kafka.bootstrap, redis.url)
