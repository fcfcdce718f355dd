"""A server process with its own port and data folder, which never outlives the process that made it."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
START_SECONDS = 120

# Below the range that systems give to outgoing connections, so a port stays free across a restart.
_PORTS = range(20_000, 32_000)
_ports_given: set[int] = set()

# Its input ends when this process does, even by SIGKILL, which no `finally` would survive.
_WATCHDOG = 'read _; kill -KILL "$1"; sleep 1; rm -rf "$2"'


class ServerError(Exception):
    """A server cannot be started; the message says what to do."""


def free_port() -> int:
    """A loopback port that nothing holds and that this process has not been given before."""
    while True:
        port = random.SystemRandom().choice(_PORTS)
        if port in _ports_given:
            continue
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        _ports_given.add(port)
        return port


def cache_folder() -> Path:
    """Where downloads are kept between runs, outside the checkout."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "masterystream"


class Server:
    """`with` starts it and cleans up. In between it can be killed and started again on the same data."""

    ready_line: str
    """What the server logs once it accepts clients."""

    def __init__(self, port: int | None = None) -> None:
        self.name = type(self).__name__
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"masterystream-{self.name.lower()}-"))
        self.log = self.folder / "server.log"
        self._process: subprocess.Popen[bytes] | None = None

    def prepare(self) -> list[str]:
        """Make the folder ready for a start, and return the command to run."""
        raise NotImplementedError

    @property
    def pid(self) -> int:
        return self._running().pid

    def start(self) -> None:
        """Start, or start again after `kill`, and wait until clients are accepted."""
        if self._process is not None:
            raise ServerError(f"{self.name} is already running")
        command = self.prepare()
        # In sessions of their own, so that Ctrl-C lets clients finish before their servers go.
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "watchdog", str(self.pid), str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in (logged := self.log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise ServerError(f"{self.name} did not start. Its log ends:\n{logged[-3000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        """End it as a crash would. The data folder stays."""
        if self._process is None:
            return
        self._watchdog.kill()
        self._watchdog.communicate()
        self._process.kill()
        self._process.wait()
        self._process = None

    def stop(self) -> None:
        """End it as an operator would, and wait until it has gone."""
        self._running().terminate()
        self._running().wait(START_SECONDS)
        self.kill()

    def restart(self) -> None:
        """Crash, then start on the same port and data."""
        self.kill()
        self.start()

    def freeze(self) -> None:
        """Suspend it: connections stay open and nothing is answered."""
        self._running().send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._running().send_signal(signal.SIGCONT)

    def close(self) -> None:
        """End it and delete its data."""
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            raise ServerError(f"{self.name} is not running")
        return self._process
