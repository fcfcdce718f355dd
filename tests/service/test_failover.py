"""Redis's primary changes under a running worker."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from redis import Redis as RedisClient

from deploy.local import Redis, ReplicatedRedis, Valkey
from deploy.local.server import HOST
from masterystream.service.backends.connections import redis_table
from masterystream.service.backends.memory import MemoryLog
from masterystream.service.settings import Settings
from tests.service.live import Live, answers, until


@asynccontextmanager
async def one_address(ports):
    """As a managed Redis's endpoint: a new connection goes to `ports[0]`, and old ones stay put."""

    async def relay(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def accept(reader, writer):
        node_reader, node_writer = await asyncio.open_connection(HOST, ports[0])
        await asyncio.gather(relay(reader, node_writer), relay(node_reader, writer))

    async with await asyncio.start_server(accept, HOST, 0) as server:
        yield f"redis://{HOST}:{server.sockets[0].getsockname()[1]}"


@asynccontextmanager
async def serving(url):
    settings = Settings(redis=url, partitions=3, http_port=0)
    async with redis_table(settings) as table:
        live = Live(settings, MemoryLog(), table)
        async with live.worker() as worker:
            yield live, worker


@pytest.mark.parametrize("students", [9, 2000], ids=["a script", "a transaction"])
@pytest.mark.parametrize("server", [Redis, Valkey])
async def test_a_failover_behind_one_address_with_the_old_connections_left_open(server, students):
    entries = answers(2 * students, students)
    with server() as first, server("--replicaof", HOST, str(first.port)) as second:
        ports, old = [first.port], RedisClient(HOST, first.port)

        async def is_in_sync():
            return old.info("replication").get("slave0", {}).get("state") == "online"

        async def has_failed_over():
            return old.info("replication")["master_failover_state"] == "no-failover"

        async with one_address(ports) as url, serving(url) as (live, worker):
            await live.count(entries[:students])
            await asyncio.gather(*(live.table.position(0) for _ in range(30)))  # fills the pool
            await until(is_in_sync)
            old.execute_command("FAILOVER")
            await until(has_failed_over)
            ports[0] = second.port
            await live.count(entries[students:])
            await live.expect_replay(entries)
            assert 1 <= worker.counters.sums["reopenings"] <= 6


async def test_sentinel_finds_the_next_primary_though_the_first_sentinel_is_silent():
    entries = answers(200)
    with ReplicatedRedis() as redis:
        async with serving(redis.url) as (live, _):
            await live.count(entries[:100])
            redis.primary.kill()
            redis.sentinels[0].freeze()
            await live.count(entries[100:])
            await live.expect_replay(entries)
