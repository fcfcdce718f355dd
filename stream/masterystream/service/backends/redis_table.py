"""The table in Redis: for each partition a hash of records and a sorted set of enrolments, in one slot."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError

from masterystream.core.state.pages import ENROLMENT_TAG
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.settings import Settings

_CONNECTIONS = 32
_TIMEOUT = 10
_ARGUMENTS_PER_COMMAND = 400
_POSITION_FIELD = b"#"  # no record's key is this short

# Redis can evict one key and keep the other. The index always has an empty member, so its loss shows.
_POSITION = """
local records, index = KEYS[1], KEYS[2]
local position = redis.call('EXISTS', index) == 1 and redis.call('HGET', records, '#') or ''
"""
# redis-py repeats a command whose reply was lost, so finding the new position is success.
_COMPARE = """
if position ~= ARGV[1] then return position == ARGV[2] and 1 or 0 end
"""
_WIPE = """
redis.call('UNLINK', records, index)
redis.call('ZADD', index, 0, '')
redis.call('HSET', records, '#', ARGV[2])
return 1
"""
# A member is course, student and the record's key, with zeros between; a zero for a course ends an enrolment.
# A script does not roll back, so the position is written last.
# unpack() fails near 8,000 values, so they go in runs.
_WRITE = r"""
local function in_runs(command, first, last)
    for at = first, last, 1000 do redis.call(command, records, unpack(ARGV, at, math.min(at + 999, last))) end
end
local function enrol(first, last)
    local keys, members = {}, {}
    for at = first, last, 2 do keys[#keys + 1] = ARGV[at] end
    for n, former in ipairs(redis.call('HMGET', records, unpack(keys))) do
        local key, course = keys[n], ARGV[first + 2 * n - 1]
        local suffix = '\0' .. key:sub(5) .. '\0' .. key
        if former and former ~= course then redis.call('ZREM', index, former .. suffix) end
        if course ~= '\0' then
            members[#members + 1] = '0'
            members[#members + 1] = course .. suffix
        end
    end
    if #members > 0 then redis.call('ZADD', index, unpack(members)) end
end
local others = 5 + ARGV[3]
local deletions = #ARGV + 1 - ARGV[4]
for at = 5, others - 1, 1000 do enrol(at, math.min(at + 999, others - 1)) end
in_runs('HSET', 5, deletions - 1)
in_runs('HDEL', deletions, #ARGV)
redis.call('HSET', records, '#', ARGV[2])
return 1
"""
_COURSES = r"""
local found, from = {position}, '('
while true do
    local member = redis.call('ZRANGEBYLEX', index, from, '+', 'LIMIT', 0, 1)[1]
    if not member then return found end
    local course = member:sub(1, member:find('\0', 1, true) - 1)
    from = '[' .. course .. '\1'
    found[#found + 1] = {course, redis.call('ZLEXCOUNT', index, '[' .. course .. '\0', '(' .. course .. '\1')}
end
"""
_ENROLLED = """
return {position, redis.call('ZRANGEBYLEX', index, ARGV[1], ARGV[2], 'LIMIT', 0, ARGV[3])}
"""


class RedisTable:
    def __init__(self, client: Redis | RedisCluster, settings: Settings) -> None:
        self.client = client
        self._settings = settings
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        self._position, self._wipe, self._write, self._courses, self._enrolled = (
            client.register_script(_POSITION + body)
            for body in ("return position", _COMPARE + _WIPE, _COMPARE + _WRITE, _COURSES, _ENROLLED)
        )

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        url = settings.redis.get_secret_value()
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": _TIMEOUT,
            "socket_connect_timeout": _TIMEOUT / 2,
            "retry": Retry(NoBackoff(), 1),  # enough to replace a connection that died in the pool
        }
        try:
            async with Redis.from_url(url, **options) as probe:
                clustered = b"cluster" in await probe.execute_command("HELLO")
            client = await (RedisCluster if clustered else Redis).from_url(url, **options)
        except (RedisError, RedisClusterException, OSError, TypeError, ValueError) as error:
            raise Unavailable(
                f"Cannot use Redis at {settings.redis_address}: {str(error).rstrip('.')}. "
                "Check that it is running, and MASTERYSTREAM_REDIS."
            ) from None
        return cls(client, settings)

    async def position(self, partition: int) -> bytes | None:
        return await self._call(self._position, self._keys(partition)) or None

    async def read(self, partition: int, keys: Sequence[bytes]) -> tuple[bytes | None, list[bytes | None]]:
        position, *values = await self._call(
            self.client.hmget, self._keys(partition)[0], [_POSITION_FIELD, *keys]
        )
        return position, values

    async def write(
        self,
        partition: int,
        expected: bytes | None,
        position: bytes,
        keys: Sequence[bytes],
        values: Sequence[bytes | None],
    ) -> None:
        enrolments: list[bytes] = []
        deletions: list[bytes] = []
        pairs: list[bytes] = []
        for key, value in zip(keys, values, strict=True):
            if key[0] == ENROLMENT_TAG:
                enrolments += key, b"\0" if value is None else value
            elif value is not None:
                pairs += key, value
            if value is None:
                deletions.append(key)
        leading = [expected or b"", position, len(enrolments), len(deletions), *enrolments]
        if len(pairs) <= _ARGUMENTS_PER_COMMAND:
            done = await self._call(self._write, self._keys(partition), [*leading, *pairs, *deletions])
        else:
            done = await self._call(self._write_many, self._keys(partition), [*leading, *deletions], pairs)
        if not done:
            raise Mismatch(partition)

    async def _write_many(self, keys: tuple[str, str], arguments: list[Any], pairs: list[bytes]) -> Any:
        """Values cost Redis four times as much in a script, so they go before it, in one transaction."""
        expected, position = arguments[:2]
        async with self.client.pipeline(transaction=True) as transaction:
            await transaction.watch(*keys)
            if (found := await self._position(keys)) != expected:
                return found == position
            transaction.multi()
            for first in range(0, len(pairs), _ARGUMENTS_PER_COMMAND):
                transaction.execute_command("HSET", keys[0], *pairs[first : first + _ARGUMENTS_PER_COMMAND])
            transaction.eval(_POSITION + _COMPARE + _WRITE, len(keys), *keys, *arguments)
            return (await transaction.execute())[-1]

    async def wipe(self, partition: int, expected: bytes | None, position: bytes) -> None:
        if not await self._call(self._wipe, self._keys(partition), [expected or b"", position]):
            raise Mismatch(partition)

    async def courses(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        position, *counts = await self._call(self._courses, self._keys(partition))
        return position or None, {course.decode(): count for course, count in counts}

    async def enrolled(
        self, partition: int, course_id: str, after: str, limit: int
    ) -> tuple[bytes | None, list[str]]:
        arguments = [f"[{course_id}\0{after}\1", f"({course_id}\1", limit]
        position, members = await self._call(self._enrolled, self._keys(partition), arguments)
        return position or None, [member.split(b"\0")[1].decode() for member in members]

    async def close(self) -> None:
        await self.client.aclose()

    def _keys(self, partition: int) -> tuple[str, str]:
        slot = f"{self._settings.app_id}:{{{self._settings.app_id}:{partition}}}"
        return f"{slot}:state", f"{slot}:courses"

    async def _call(self, command: Callable[..., Awaitable[Any] | Any], *arguments: Any) -> Any:
        try:
            async with self._turns:
                return await command(*arguments)
        except (RedisError, RedisClusterException, OSError) as error:
            raise Unavailable(f"Redis at {self._settings.redis_address} failed: {error}") from error
