"""Connecting to Redis: one node, a Cluster, or the primary that Sentinel names."""

from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError

_TIMEOUT = 10
_SENTINEL_TIMEOUT = 1  # after which the next one is asked


async def connect(url: str, stack: AsyncExitStack) -> Redis | RedisCluster:
    """A client that has answered once, and that `stack` closes."""
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": _TIMEOUT,
        "socket_connect_timeout": _TIMEOUT / 2,
        "retry": Retry(NoBackoff(), 1),  # enough to replace a connection that died in the pool
    }
    client: Redis | RedisCluster
    if urlsplit(url).scheme.endswith("+sentinel"):
        client = _through_sentinel(url, options, stack)
    else:
        async with Redis.from_url(url, **options) as probe:
            clustered = b"cluster" in await probe.execute_command("HELLO")
        client = (RedisCluster if clustered else Redis).from_url(url, **options)
    stack.push_async_callback(client.aclose)
    await client.initialize()
    await client.ping()
    return client


def _through_sentinel(url: str, options: dict[str, Any], stack: AsyncExitStack) -> Redis:
    """redis+sentinel://[user:password@]host:port,host:port/name[/db][?sentinel_password=...]"""
    # A retry goes to the same node, so one that has timed out is left for the next command to ask about.
    options = options | {"retry": Retry(NoBackoff(), 1, (RedisConnectionError,))}
    parts = urlsplit(url)
    credentials, at, addresses = parts.netloc.rpartition("@")
    name, _, db = parts.path[1:].partition("/")
    given: dict[str, Any] = {**parse_url(f"redis://{credentials}{at}/{db}?{parts.query}")}
    login = {key: given.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    given["ssl"] = parts.scheme.startswith("rediss")
    tls = {key: value for key, value in given.items() if key.startswith("ssl")}
    quick = {"socket_timeout": _SENTINEL_TIMEOUT, "socket_connect_timeout": _SENTINEL_TIMEOUT}
    hosts = [urlsplit(f"//{address}") for address in addresses.split(",")]
    sentinel = Sentinel(
        [(host.hostname or "", host.port or 26379) for host in hosts],
        sentinel_kwargs=options | quick | login | tls,
        **options | given,
    )
    for each in sentinel.sentinels:
        stack.push_async_callback(each.aclose)
    return sentinel.master_for(name)
