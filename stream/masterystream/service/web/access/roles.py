"""Who is asking."""

from typing import Literal, NamedTuple, TypeAlias

Role: TypeAlias = Literal["main", "teacher", "reader", "producer"]


class Caller(NamedTuple):
    role: Role
    groups: tuple[str, ...] = ()  # a teacher's
    name: str | None = None

    def sees(self, group_id: str) -> bool:
        return self.role != "teacher" or group_id in self.groups


MAIN = Caller("main")
