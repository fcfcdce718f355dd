"""Apache Kafka, as one node or as three, run from the jars that pom.xml lists."""

import base64
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from .server import HOST, Server, ServerError, cache_folder, free_port

POM = Path(__file__).with_name("pom.xml")

_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 32 << 20,
    # After a crash the broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
}
_ONE_OF_THREE = {
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    # Kafka's own defaults, since they decide how long a silent broker is waited for.
    "broker.session.timeout.ms": 9000,
    "broker.heartbeat.interval.ms": 2000,
    # Or after a few faults one broker would lead everything.
    "leader.imbalance.check.interval.seconds": 10,
}
_QUICK_START = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
_FULL_SPEED = ["-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]


class Kafka(Server):
    """Clients connect to `bootstrap`, in plain text.

    `properties` are added to server.properties and win over the defaults.
    `listeners` adds listeners by protocol: `{"SASL_SSL": free_port()}`.
    `advertised_port` is where clients of `bootstrap` are sent, for a proxy that forwards to `port`.
    `full_jit` runs the JVM as production would, at the price of a slower start.
    """

    ready_line = "Kafka Server started"

    def __init__(
        self,
        properties: Mapping[str, object] | None = None,
        *,
        listeners: Mapping[str, int] | None = None,
        advertised_port: int | None = None,
        port: int | None = None,
        full_jit: bool = False,
    ) -> None:
        super().__init__(port)
        self.full_jit = full_jit
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.bootstrap = f"{HOST}:{advertised_port or self.port}"
        # The node talks to itself on listeners of its own, which no proxy or password is in front of.
        own = {"INTERNAL": free_port(), "CONTROLLER": free_port()}
        self.controller = f"{HOST}:{own['CONTROLLER']}"
        bound = {"PLAINTEXT": self.port, **(listeners or {}), **own}
        self.properties = {
            **_ONE_SMALL_NODE,
            "listeners": _addresses(bound),
            "advertised.listeners": _addresses(bound | {"PLAINTEXT": advertised_port or self.port}),
            "listener.security.protocol.map": ",".join(
                f"{name}:{'PLAINTEXT' if name in own else name}" for name in bound
            ),
            "controller.quorum.voters": f"1@{self.controller}",
            **(properties or {}),
        }

    def prepare(self) -> list[str]:
        settings = "server.properties"
        (self.folder / settings).write_text("".join(f"{k}={v}\n" for k, v in self.properties.items()))
        jvm = [java(), "-cp", str(jars() / "*"), "-Dorg.slf4j.simpleLogger.showDateTime=true"]
        if not (self.folder / "data").exists():
            arguments = ["format", f"--cluster-id={self.cluster_id}", "--config", settings]
            _run([*jvm, *_QUICK_START, "kafka.tools.StorageTool", *arguments], self.folder)
        return [*jvm, *(_FULL_SPEED if self.full_jit else _QUICK_START), "kafka.Kafka", settings]


class KafkaCluster(ExitStack):
    """Three nodes, each of them a broker and a controller. `each` has any further arguments of each node."""

    def __init__(
        self, properties: Mapping[str, object] | None = None, each: Sequence[Mapping[str, Any]] = ({}, {}, {})
    ) -> None:
        super().__init__()
        self.nodes = [Kafka({**(properties or {}), **_ONE_OF_THREE}, **arguments) for arguments in each]
        self.bootstrap = ",".join(node.bootstrap for node in self.nodes)
        voters = ",".join(f"{number}@{node.controller}" for number, node in enumerate(self.nodes, 1))
        for number, node in enumerate(self.nodes, 1):
            node.cluster_id = self.nodes[0].cluster_id
            node.properties |= {"node.id": number, "controller.quorum.voters": voters}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for node in self.nodes:
                stack.callback(node.close)
            with ThreadPoolExecutor(len(self.nodes)) as threads:  # none is ready until most are up
                list(threads.map(Kafka.start, self.nodes))
            self.push(stack.pop_all())
        return self


def jars() -> Path:
    """The folder of Kafka's jars, fetched by Maven on first use."""
    folder = cache_folder() / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            if shutil.which("mvn") is None:
                raise ServerError(
                    "Install Maven, which fetches Kafka: `apt install maven` or `brew install maven`."
                )
            print(f"Fetching Kafka into {folder} (once)", file=sys.stderr)
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
            shutil.copy(POM, folder)
            _run(["mvn", "--batch-mode", "--quiet", *goal], folder)
            (folder / "complete").touch()
    return folder


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    path = shutil.which("java", path=home and f"{home}/bin")
    if path is None:
        raise ServerError(
            "Install Java 17 or later, with Maven: `apt install maven` or `brew install maven`."
        )
    return path


def _addresses(ports: Mapping[str, int]) -> str:
    return ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items())


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if "UnsupportedClassVersionError" in done.stdout:
        raise ServerError(f"Install Java 17 or later: {command[0]} is too old for Kafka 4.")
    if done.returncode:
        raise ServerError(f"{command[0]} failed. Its output ends:\n{done.stdout[-3000:]}")
