"""Who is asking."""

from typing import Literal, NamedTuple, TypeAlias

Role: TypeAlias = Literal["main", "teacher", "reader", "producer"]


class Caller(NamedTuple):
    role: Role
    groups: tuple[str, ...] = ()  # a teacher's
    name: str | None = None


MAIN = Caller("main")
