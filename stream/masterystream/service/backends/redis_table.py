"""The table in Redis. A partition is a position, a sorted set as its index and some hashes, in one slot."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, Self
from zlib import crc32

from redis.asyncio import Redis, RedisCluster
from redis.exceptions import RedisClusterException, RedisError

from masterystream.core.state.keys import ENROLMENT_TAG, MEMBERSHIP_TAG
from masterystream.service.backends import redis_client
from masterystream.service.backends.table import Member
from masterystream.service.errors import Mismatch, Unavailable
from masterystream.service.settings import Settings

HASHES = 32  # for each partition's records, since a managed Redis may not migrate a key of over 256 MB
FILLER = b"#"  # a field of every hash, which no record's key is as short as

_CONNECTIONS = 32
_ARGUMENTS_PER_COMMAND = 400  # even, and far below the 8,000 at which Lua's unpack() fails
_FAILURE_SECONDS = _MAILBOX_SECONDS = 60
_GROUPS = (
    b"\xff"  # begins a group's entries in the index. No text has this byte, so they follow every course's
)


class Keys(NamedTuple):
    position: str
    courses: str  # the index, of groups too
    format_1: str  # the one hash in which format 1 kept the records and the position
    hashes: tuple[str, ...]
    failure: str

    @property
    def of_the_copy(self) -> tuple[str, ...]:
        return self.position, self.courses, self.format_1, *self.hashes


@cache
def keys_of(app_id: str, partition: int) -> Keys:
    slot = f"{app_id}:{{{app_id}:{partition}}}"
    hashes = tuple(f"{slot}:records:{number}" for number in range(HASHES))
    return Keys(f"{slot}:position", f"{slot}:courses", f"{slot}:state", hashes, f"{slot}:failure")


def _hash_of(key: bytes) -> int:
    """By what follows the tag and the page number, so that all of a student's records are in one hash."""
    return crc32(key[4:]) % HASHES


# A script gets the position, the index, format 1's hash, and then the hashes that it needs.
# Redis can evict any of them alone, so none is ever empty, and the position is void if one is missing.
# A copy in format 1 is void too, and so is rebuilt and deleted.
_POSITION = """
local index = KEYS[2]
local whole = redis.call('EXISTS', index, unpack(KEYS, 4)) == #KEYS - 2 and redis.call('EXISTS', KEYS[3]) == 0
local position = whole and redis.call('GET', KEYS[1]) or ''
"""
# ARGV has runs of: which hash, a count, and that many fields.
_READ = """
local found, at = {position}, 1
while at <= #ARGV do
    local last = at + 1 + ARGV[at + 1]
    found[#found + 1] = redis.call('HMGET', KEYS[4 + ARGV[at]], unpack(ARGV, at + 2, last))
    at = last + 1
end
return found
"""
# redis-py repeats a command whose reply was lost, so finding the new position is success.
_COMPARE = """
if position ~= ARGV[1] then return position == ARGV[2] and 1 or 0 end
"""
_WIPE = """
redis.call('UNLINK', unpack(KEYS))
redis.call('ZADD', index, 0, '')
for n = 4, #KEYS do redis.call('HSET', KEYS[n], '#', '') end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""
# After the two positions ARGV has runs of: a command, which hash, a count, and that many arguments.
# An entry of the index is course, student and the record's key, with zeros between; or group, student, key
# and name. A zero for a value deletes the record. A script does not roll back, so the position is set last.
_WRITE = r"""
local function entry(key, value)
    local student, cut = '\0' .. key:sub(5) .. '\0' .. key, value:find('\0', 1, true)
    if not cut then return value .. student end
    return '\255' .. value:sub(1, cut - 1) .. student .. value:sub(cut)
end
local function enrol(records, first, last)
    for at = first, last, 2 do
        local key, value = ARGV[at], ARGV[at + 1]
        local former = redis.call('HGET', records, key)
        if former and former ~= value then redis.call('ZREM', index, entry(key, former)) end
        if value == '\0' then
            redis.call('HDEL', records, key)
        else
            redis.call('HSET', records, key, value)
            redis.call('ZADD', index, '0', entry(key, value))
        end
    end
end
local at = 3
while at <= #ARGV do
    local command, records, last = ARGV[at], KEYS[4 + ARGV[at + 1]], at + 2 + ARGV[at + 2]
    if command == 'enrol' then
        enrol(records, at + 3, last)
    else
        redis.call(command, records, unpack(ARGV, at + 3, last))
    end
    at = last + 1
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""
_COUNTS = r"""
local found, from = {position}, ARGV[1]
while true do
    local member = redis.call('ZRANGEBYLEX', index, from, ARGV[2], 'LIMIT', 0, 1)[1]
    if not member then return found end
    local id = member:sub(1, member:find('\0', 1, true) - 1)
    from = '[' .. id .. '\1'
    found[#found + 1] = {id, redis.call('ZLEXCOUNT', index, '[' .. id .. '\0', '(' .. id .. '\1')}
end
"""
_RANGE = """
return {position, redis.call('ZRANGEBYLEX', index, ARGV[1], ARGV[2], 'LIMIT', 0, ARGV[3])}
"""
_POST = """
if redis.call('RPUSH', KEYS[1], ARGV[1]) == 1 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
"""
_COLLECT = """
local messages = redis.call('LRANGE', KEYS[1], 0, -1)
if #messages > 0 then redis.call('DEL', KEYS[1]) end
return messages
"""


def _runs(by_hash: Mapping[int, list[bytes]]) -> Iterator[tuple[int, list[bytes]]]:
    for number, arguments in by_hash.items():
        for first in range(0, len(arguments), _ARGUMENTS_PER_COMMAND):
            yield number, arguments[first : first + _ARGUMENTS_PER_COMMAND]


def _commands(name: str, by_hash: Mapping[int, list[bytes]]) -> list[Any]:
    return [*chain.from_iterable((name, number, len(run), *run) for number, run in _runs(by_hash))]


class RedisTable:
    def __init__(self, client: Redis | RedisCluster, settings: Settings) -> None:
        self.client = client
        self._settings = settings
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        self._closing = AsyncExitStack()
        self._position, self._read, self._wipe, self._write, self._counts, self._range = (
            client.register_script(_POSITION + body)
            for body in ("return position", _READ, _COMPARE + _WIPE, _COMPARE + _WRITE, _COUNTS, _RANGE)
        )
        self._post, self._collect = map(client.register_script, (_POST, _COLLECT))

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        try:
            async with AsyncExitStack() as stack:
                table = cls(await redis_client.connect(settings.redis.get_secret_value(), stack), settings)
                table._closing = stack.pop_all()
        except (RedisError, RedisClusterException, OSError, TypeError, ValueError) as error:
            raise Unavailable(
                f"Cannot use Redis at {settings.redis_address}: {str(error).rstrip('.')}. "
                "Check that it is running, and MASTERYSTREAM_REDIS."
            ) from None
        return table

    async def position(self, partition: int) -> bytes | None:
        return await self._call(self._position, self._keys(partition).of_the_copy) or None

    async def read(self, partition: int, keys: Sequence[bytes]) -> tuple[bytes | None, list[bytes | None]]:
        names, by_hash = self._keys(partition), defaultdict(list)
        for key in keys:
            by_hash[_hash_of(key)].append(key)
        needed = [
            names.position,
            names.courses,
            names.format_1,
            *(names.hashes[number] for number in by_hash),
        ]
        runs = [*_runs(dict(enumerate(by_hash.values())))]
        arguments = [*chain.from_iterable((number, len(run), *run) for number, run in runs)]
        position, *values = await self._call(self._read, needed, arguments)
        found = dict(zip(chain.from_iterable(by_hash.values()), chain.from_iterable(values), strict=True))
        return position or None, [found[key] for key in keys]

    async def write(
        self,
        partition: int,
        expected: bytes | None,
        position: bytes,
        keys: Sequence[bytes],
        values: Sequence[bytes | None],
    ) -> None:
        enrolments: defaultdict[int, list[bytes]] = defaultdict(list)
        deletions: defaultdict[int, list[bytes]] = defaultdict(list)
        pairs: defaultdict[int, list[bytes]] = defaultdict(list)
        for key, value in zip(keys, values, strict=True):
            if key[0] in (ENROLMENT_TAG, MEMBERSHIP_TAG):
                enrolments[_hash_of(key)] += key, b"\0" if value is None else value
            elif value is None:
                deletions[_hash_of(key)].append(key)
            else:
                pairs[_hash_of(key)] += key, value
        names = self._keys(partition)
        arguments = [
            expected or b"",
            position,
            *_commands("enrol", enrolments),
            *_commands("HDEL", deletions),
        ]
        if len(keys) <= _ARGUMENTS_PER_COMMAND:
            done = await self._call(self._write, names.of_the_copy, arguments + _commands("HSET", pairs))
        else:
            done = await self._call(self._write_many, names, arguments, pairs)
        if not done:
            raise Mismatch(partition)

    async def _write_many(self, names: Keys, arguments: list[Any], pairs: Mapping[int, list[bytes]]) -> Any:
        """Values cost Redis four times as much in a script, so they go before it, in one transaction."""
        (expected, position), keys = arguments[:2], names.of_the_copy
        async with self.client.pipeline(transaction=True) as transaction:
            await transaction.watch(*keys)
            if (found := await self._position(keys)) != expected:
                return found == position
            transaction.multi()
            for number, run in _runs(pairs):
                transaction.execute_command("HSET", names.hashes[number], *run)
            transaction.eval(_POSITION + _COMPARE + _WRITE, len(keys), *keys, *arguments)
            return (await transaction.execute())[-1]

    async def wipe(self, partition: int, expected: bytes | None, position: bytes) -> None:
        if not await self._call(self._wipe, self._keys(partition).of_the_copy, [expected or b"", position]):
            raise Mismatch(partition)

    async def keys(self, partition: int) -> AsyncIterator[list[bytes]]:
        for name in self._keys(partition).hashes:
            yield [key for key in await self._call(self.client.hkeys, name) if key != FILLER]

    async def courses(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        return await self._count(partition, b"(", b"(" + _GROUPS)

    async def groups(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        return await self._count(partition, b"[" + _GROUPS, b"+")

    async def _count(self, partition: int, *bounds: bytes) -> tuple[bytes | None, dict[str, int]]:
        position, *counts = await self._call(self._counts, self._keys(partition).of_the_copy, bounds)
        return position or None, {name.removeprefix(_GROUPS).decode(): count for name, count in counts}

    async def enrolled(
        self, partition: int, course_id: str, after: str, limit: int
    ) -> tuple[bytes | None, list[str]]:
        arguments = [f"[{course_id}\0{after}\1", f"({course_id}\1", limit]
        position, members = await self._call(self._range, self._keys(partition).of_the_copy, arguments)
        return position or None, [member.split(b"\0")[1].decode() for member in members]

    async def members(
        self, partition: int, group_id: str, first: str, limit: int
    ) -> tuple[bytes | None, list[Member]]:
        group = _GROUPS + group_id.encode()
        arguments = [b"[%b\0%b" % (group, first.encode()), b"(%b\1" % group, limit]
        position, entries = await self._call(self._range, self._keys(partition).of_the_copy, arguments)
        parts = (entry.split(b"\0") for entry in entries)
        return position or None, [Member(part[1].decode(), part[-1].decode() or None) for part in parts]

    async def note_failure(self, partition: int, reason: str) -> None:
        name = self._keys(partition).failure
        if reason:
            await self._call(self.client.set, name, reason, _FAILURE_SECONDS)
        else:
            await self._call(self.client.delete, name)

    async def failure(self, partition: int) -> str:
        return (await self._call(self.client.get, self._keys(partition).failure) or b"").decode()

    async def post(self, mailbox: str, message: bytes) -> None:
        await self._call(self._post, [self._mailbox_key(mailbox)], [message, _MAILBOX_SECONDS])

    async def collect(self, mailbox: str) -> list[bytes]:
        return await self._call(self._collect, [self._mailbox_key(mailbox)])

    def _mailbox_key(self, mailbox: str) -> str:
        return f"{self._settings.app_id}:mailbox:{mailbox}"

    async def close(self) -> None:
        await self._closing.aclose()

    def _keys(self, partition: int) -> Keys:
        return keys_of(self._settings.app_id, partition)

    async def _call(self, command: Callable[..., Awaitable[Any] | Any], *arguments: Any) -> Any:
        try:
            async with self._turns:
                return await command(*arguments)
        except (RedisError, RedisClusterException, OSError) as error:
            await self.leave_a_replica(error)
            raise Unavailable(f"Redis at {self._settings.redis_address} failed: {error}") from error

    async def leave_a_replica(self, error: Exception) -> None:
        """After a failover, open connections stay with the former primary. Only new ones find the next."""
        # By its text, since in a script or a transaction the error has another type.
        if isinstance(self.client, Redis) and "read only replica" in str(error):
            await self.client.connection_pool.disconnect()
