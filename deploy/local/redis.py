"""The system's redis-server or valkey-server: one node, or a primary and a replica under Sentinel."""

import shutil
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from .server import HOST, START_SECONDS, Server, ServerError, cache_folder


class Redis(Server):
    """One node that saves nothing by itself. `arguments` go last on its command line, so they win.

    `Redis("--requirepass", "secret")`; for TLS only, `Redis("--port", "0", "--tls-port", str(port), ...,
    port=port)`. A snapshot made with SAVE is `folder / "dump.rdb"`, and the next start loads it.
    """

    ready_line = "Ready to accept connections"

    def __init__(self, *arguments: str, port: int | None = None) -> None:
        super().__init__(port)
        self.arguments = list(arguments)
        self.url = f"redis://{HOST}:{self.port}"

    def program(self) -> str:
        return program()

    def prepare(self) -> list[str]:
        own = ["--bind", HOST, "--port", str(self.port), "--save", "", "--repl-diskless-sync-delay", "0"]
        return [self.program(), *own, *self.arguments]


class Valkey(Redis):
    def program(self) -> str:
        path = shutil.which("valkey-server") or shutil.which(
            "valkey-server", path=cache_folder() / "valkey/bin"
        )
        if path is None:
            raise ServerError("Install Valkey: deploy/local/install valkey")
        return path


class Sentinel(Server):
    """`more` are further lines of its configuration, which win."""

    ready_line = "+monitor"

    def __init__(self, name: str, primary: Redis, *more: str, port: int | None = None) -> None:
        super().__init__(port)
        watching = [
            f"monitor {name} {HOST} {primary.port} 2",
            f"down-after-milliseconds {name} 3000",
            f"failover-timeout {name} 5000",
        ]
        lines = [f"bind {HOST}", f"port {self.port}", *(f"sentinel {line}" for line in watching)]
        (self.folder / "sentinel.conf").write_text("\n".join([*lines, *more, ""]))

    def prepare(self) -> list[str]:
        return [program(), "sentinel.conf", "--sentinel"]

    def ask(self, command: str) -> list[str]:
        """The lines of the reply."""
        with socket.create_connection((HOST, self.port), timeout=START_SECONDS) as connection:
            connection.sendall(f"{command}\r\nPING end\r\n".encode())
            return [*iter(map(str.strip, connection.makefile()).__next__, "end")]


class ReplicatedRedis(ExitStack):
    """A primary, a replica and three sentinels. `with` starts them, and waits until they could fail over."""

    name = "tables"

    def __init__(self, *arguments: str) -> None:
        super().__init__()
        self._arguments = arguments

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            first = stack.enter_context(Redis(*self._arguments))
            second = stack.enter_context(Redis(*self._arguments, "--replicaof", HOST, str(first.port)))
            self.nodes = [first, second]
            _wait(lambda: "succeeded" in first.log.read_text())  # a sentinel looks for replicas seldom
            self.sentinels = [stack.enter_context(Sentinel(self.name, first)) for _ in range(3)]
            self.await_health()
            self.push(stack.pop_all())
        addresses = ",".join(f"{HOST}:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{addresses}/{self.name}"
        return self

    @property
    def primary(self) -> Redis:
        """The node that the first sentinel takes for it."""
        reply = self.sentinels[0].ask(f"SENTINEL GET-MASTER-ADDR-BY-NAME {self.name}")
        return next(node for node in self.nodes if str(node.port) in reply)

    def restart(self, node: Redis) -> None:
        """Crash a node if it runs, and start it in the role that Sentinel now has for it."""
        node.kill()
        primary = self.primary
        following = [] if node is primary else ["--replicaof", HOST, str(primary.port)]
        node.arguments = [*self._arguments, *following]
        node.start()

    def await_health(self) -> None:
        """Wait until the sentinels know each other, and agree on a primary that has a replica in sync."""

        def is_content(sentinel: Sentinel) -> bool:
            primary = sentinel.ask(f"SENTINEL MASTER {self.name}")
            replica = sentinel.ask(f"SENTINEL REPLICAS {self.name}")
            return (
                _field(primary, "port") == str(self.primary.port)
                and (_field(primary, "flags"), _field(primary, "num-other-sentinels")) == ("master", "2")
                and (_field(replica, "flags"), _field(replica, "master-link-status")) == ("slave", "ok")
            )

        _wait(lambda: all(map(is_content, self.sentinels)))


def _field(reply: list[str], name: str) -> str | None:
    return reply[reply.index(name) + 2] if name in reply else None


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ServerError("Redis's primary, replica and sentinels did not come to agree.")
        time.sleep(0.1)


def program() -> str:
    path = shutil.which("redis-server") or shutil.which("valkey-server")
    if path is None:
        raise ServerError("Install Redis: `apt install redis-server` or `brew install redis`.")
    return path
