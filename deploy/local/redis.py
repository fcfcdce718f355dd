"""The system's redis-server."""

import shutil

from .server import HOST, Server, ServerError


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

    def prepare(self) -> list[str]:
        return [program(), "--bind", HOST, "--port", str(self.port), "--save", "", *self.arguments]


def program() -> str:
    path = shutil.which("redis-server") or shutil.which("valkey-server")
    if path is None:
        raise ServerError("Install Redis: `apt install redis-server` or `brew install redis`.")
    return path
