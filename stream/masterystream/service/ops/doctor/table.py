"""Whether Redis takes writes, and will keep them."""

from collections.abc import AsyncIterator

from redis.asyncio import RedisCluster
from redis.exceptions import ReadOnlyError, RedisError

from masterystream.service.backends.redis_table import RedisTable, keys_of
from masterystream.service.ops.doctor.finding import Finding
from masterystream.service.settings import Settings


async def examine_table(settings: Settings, table: RedisTable) -> AsyncIterator[Finding]:
    yield await _writes(settings, table)
    yield await _eviction(table)


async def _writes(settings: Settings, table: RedisTable) -> Finding:
    where = f"Redis at {settings.redis_address}"
    try:  # it sets a key only if that exists, and this one never does
        await table.client.set(f"{keys_of(settings.app_id, 0).position}:probe", "", xx=True)
    except ReadOnlyError:
        return Finding(
            "problem",
            f"{where} is a read-only replica. Give MASTERYSTREAM_REDIS the primary's address, or Sentinel's.",
        )
    except RedisError as error:
        return Finding("problem", f"{where} refuses writes, so every partition waits: {error}")
    return Finding("ok", f"{where} takes writes.")


async def _eviction(table: RedisTable) -> Finding:
    client = table.client
    try:
        if isinstance(client, RedisCluster):
            nodes = [await client.info("memory", target_nodes=node) for node in client.get_primaries()]
        else:
            nodes = [await client.info("memory")]
    except RedisError:
        return Finding("warning", "Redis does not allow INFO. See that its maxmemory-policy is noeviction.")
    for node in nodes:
        limit, policy = node.get("maxmemory"), node.get("maxmemory_policy", "")
        if limit and policy.startswith("allkeys"):
            return Finding(
                "problem",
                f"Redis evicts by {policy}, and each eviction costs a partition's rebuild. "
                "Set maxmemory-policy to noeviction.",
            )
        if limit and node["used_memory"] > 0.9 * limit:
            return Finding(
                "problem", "Redis is over 90% full, and workers stall when it is. Raise maxmemory."
            )
    return Finding("ok", "Redis will not evict the tables.")
