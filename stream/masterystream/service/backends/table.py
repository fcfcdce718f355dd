"""The table: a copy of the state topic that can be read by key, with an index of courses and groups.

Each partition stores its position: how much of the state topic it holds. Every write is a compare-and-set on
the position and every read returns it, so a wiped or rolled-back table is never taken for one with fewer
students.
"""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple, Protocol


class Member(NamedTuple):
    student_id: str
    name: str | None


class Table(Protocol):
    async def position(self, partition: int) -> bytes | None:
        """The partition's position, or None if its records or its index are gone."""

    async def read(self, partition: int, keys: Sequence[bytes]) -> tuple[bytes | None, list[bytes | None]]:
        """The position and the keys' values, at one instant."""

    async def write(
        self,
        partition: int,
        expected: bytes | None,
        position: bytes,
        keys: Sequence[bytes],
        values: Sequence[bytes | None],
    ) -> None:
        """Set or delete records with distinct keys, and move the position, at once. Raises Mismatch."""

    async def wipe(self, partition: int, expected: bytes | None, position: bytes) -> None:
        """Empty the partition and set its position, at once. Raises Mismatch."""

    def keys(self, partition: int) -> AsyncIterator[list[bytes]]:
        """The keys of all its records, some at a time."""

    async def courses(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        """The position, and each course's count of students."""

    async def enrolled(
        self, partition: int, course_id: str, after: str, limit: int
    ) -> tuple[bytes | None, list[str]]:
        """The position, and the first students of a course whose ids sort after `after`."""

    async def groups(self, partition: int) -> tuple[bytes | None, dict[str, int]]:
        """The position, and each group's count of members."""

    async def members(
        self, partition: int, group_id: str, first: str, limit: int
    ) -> tuple[bytes | None, list[Member]]:
        """The position, and a group's members in order of id, from the id `first` on."""

    async def note_failure(self, partition: int, reason: str) -> None:
        """Leave word for `doctor` of why the partition fails, for a minute or so. "" takes it back."""

    async def failure(self, partition: int) -> str: ...

    async def post(self, mailbox: str, message: bytes) -> None:
        """Leave a message for another worker. It is dropped if nobody collects it within a minute or so."""

    async def collect(self, mailbox: str) -> list[bytes]:
        """Take the messages, oldest first."""

    async def close(self) -> None: ...
