"""Requests over many connections, each of which waits for its reply before it sends the next."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import aiohttp
import numpy as np
import psutil
import uvloop

from benchmarks.environments import PROGRAMS
from deploy.local import Redis, free_port

from .contestants import is_ready
from .timing import Rate, Run, require

Request = tuple[str, str, str | None]  # method, path and body


class Server(NamedTuple):
    port: int
    cpu: Callable[[], float]  # seconds so far, Redis's included


@contextmanager
def bare_endpoint() -> Iterator[Server]:
    port = free_port()
    with (
        Redis() as redis,
        subprocess.Popen([sys.executable, PROGRAMS / "aiohttp_beta.py", redis.url, str(port)]) as child,
    ):
        try:
            while not is_ready(port):
                require(child.poll() is None, "the bare endpoint did not start")
                time.sleep(0.1)
            yield Server(
                port, lambda: sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in (child.pid, redis.pid))
            )
        finally:
            child.kill()


def measure(
    name: str, server: Server, spells: Sequence[Sequence[Request]], connections: int
) -> tuple[Rate, float]:
    """The medians of the rate and of the p99 in milliseconds. The first spell only warms the server up."""
    runs, p99s = [], []
    for requests in spells:
        cpu, wall = server.cpu(), time.perf_counter()
        waits = uvloop.run(_ask(server.port, requests, connections))
        runs.append(Run(server.cpu() - cpu, time.perf_counter() - wall))
        p99s.append(np.percentile(waits, 99) * 1000)
    rate, p99 = Rate.of(name, len(spells[-1]), runs[1:]), float(np.median(p99s[1:]))
    print(f"  {name}: p99 {p99:.1f} ms on {connections} connections")
    return rate, p99


async def _ask(port: int, requests: Sequence[Request], connections: int) -> list[float]:
    queue, headers, waits = iter(requests), {"Content-Type": "application/json"}, []

    async def connection() -> None:
        for method, path, body in queue:
            start = time.perf_counter()
            async with session.request(method, path, data=body, headers=headers) as reply:
                text = await reply.read()
                require(
                    reply.status == 200 or (reply.ok and "wait" not in path), f"{method} {path}: {text!r}"
                )
            waits.append(time.perf_counter() - start)

    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        await asyncio.gather(*(connection() for _ in range(connections)))
    return waits
