"""Stream processors as running processes, each on topics of its own."""

import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import psutil
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.environments import NO_TELEMETRY, PROGRAMS, python_of
from deploy.local import Kafka, Redis, free_port

from .timing import require
from .workload import MASTERYSTREAM

PATIENCE = 600  # seconds


def broker() -> Kafka:
    """Records carry the broker's own time, which tells when a contestant's last output arrived."""
    return Kafka(
        {"log.message.timestamp.type": "LogAppendTime", "log.segment.delete.delay.ms": 0}, full_jit=True
    )


@dataclass(frozen=True)
class Contestant:
    name: str
    peer: str | None
    """The environment and program in benchmarks/peers, or None for masterystream's worker."""
    arguments: Sequence[object] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    copies: int = 1


@dataclass
class Running:
    contestant: Contestant
    bootstrap: str
    admin: AdminClient
    app: str
    partitions: int
    log: Path
    children: list[subprocess.Popen] = field(default_factory=list)
    redis: Redis | None = None
    http_ports: list[int] = field(default_factory=list)

    def topic(self, name: str) -> str:
        return f"{self.app}.{name}"

    def cpu(self) -> float:
        """Seconds used so far by its processes, and by Redis if it has one. The broker is not counted."""
        pids = [child.pid for child in self.children] + ([self.redis.pid] if self.redis else [])
        return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)

    def environment(self) -> dict[str, str]:
        """What points a masterystream command at this worker's topics and table."""
        own = {"KAFKA": self.bootstrap, "REDIS": self.redis.url, "APP_ID": self.app}
        return os.environ | {f"MASTERYSTREAM_{k}": v for k, v in {**own, **self.contestant.settings}.items()}

    def wait_until(self, done: Callable[[], bool], pause: float = 0.0) -> None:
        deadline = time.monotonic() + PATIENCE
        while not done():
            if time.monotonic() > deadline or any(child.poll() is not None for child in self.children):
                require(False, f"{self.contestant.name} did not finish:\n{self.log.read_text()[-3000:]}")
            time.sleep(pause)


@contextmanager
def started(contestant: Contestant, kafka: Kafka, partitions: int = 12) -> Iterator[Running]:
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap})
    app = f"bench-{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        running = Running(contestant, kafka.bootstrap, admin, app, partitions, folder / "log")
        names = ["answers", "beliefs"] if contestant.peer else ["answers"]
        for created in admin.create_topics([NewTopic(running.topic(n), partitions) for n in names]).values():
            created.result()
        stack.callback(_delete_topics, admin, app)
        log = stack.enter_context(running.log.open("w"))
        if contestant.peer:
            command = [python_of(contestant.peer), PROGRAMS / f"{contestant.peer}_beta.py"]
            own = {"PEER_KAFKA": kafka.bootstrap, "PEER_APP": app, "PEER_FOLDER": str(folder)}
            environments = [os.environ | NO_TELEMETRY | own]
        else:
            command = [MASTERYSTREAM, "worker", "--no-learn"]
            running.redis = stack.enter_context(Redis())
            running.http_ports = [free_port() for _ in range(contestant.copies)]
            environments = [
                running.environment() | {"MASTERYSTREAM_HTTP_PORT": str(port)} for port in running.http_ports
            ]
        command += map(str, contestant.arguments)
        for environment in environments:
            child = subprocess.Popen(command, env=environment, stdout=log, stderr=log, cwd=folder)
            stack.callback(child.wait)
            stack.callback(child.kill)
            running.children.append(child)
        running.wait_until(lambda: all(map(is_ready, running.http_ports)), pause=0.2)
        yield running


def is_ready(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port)) as worker:
        try:
            worker.request("GET", "/health/ready")
            return worker.getresponse().status == 200
        except OSError:
            return False


def _delete_topics(admin: AdminClient, app: str) -> None:
    topics = [topic for topic in admin.list_topics().topics if app in topic]
    for deleted in admin.delete_topics(topics).values():
        deleted.result()
