"""Finding the columns that hold each field, by their usual names or by the user's."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.rejections import shown
from masterystream.offline.reading.containers.tables import plain_name

Names: TypeAlias = Mapping[str, Sequence[str]]
"""For each field, the names that its column may have, best first."""

Positions: TypeAlias = dict[str, list[int]]
"""For each field that a table has, its columns' positions in the header."""

_REPEATABLE = ("skills", "prerequisites", "former_names")
_REPEAT_SUFFIX = re.compile(r"(\.|_duplicated_|[ _]?)\d{1,2}$")  # skill_2, or what pandas and polars add


def known_names(*names: Names) -> set[str]:
    return {plain_name(name) for table in names for choices in table.values() for name in choices}


def named(header: Sequence[str], name: str, repeated: bool = False) -> list[int]:
    """The positions of the columns with this name; if `repeated`, with a number after it too."""
    return list(_index(tuple(header), repeated).get(plain_name(name), ()))


@lru_cache(maxsize=8)
def _index(header: tuple[str, ...], repeated: bool) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for position, column in enumerate(header):
        stem = _REPEAT_SUFFIX.sub("", column.strip()) if repeated else column
        for name in {plain_name(column), plain_name(stem)}:
            index.setdefault(name, []).append(position)
    return index


def positions_for(header: Sequence[str], field: str, choices: Sequence[str]) -> list[int]:
    """Of the columns that have the best of these names."""
    return next(filter(None, (named(header, name, field in _REPEATABLE) for name in choices)), [])


def find_columns(header: Sequence[str], names: Names, where: str) -> Positions:
    found = {}
    for field, choices in names.items():
        positions = positions_for(header, field, choices)
        if len(positions) > 1 and field not in _REPEATABLE:
            both = " and ".join(f"{position + 1} ({header[position]!r})" for position in positions[:2])
            raise MasteryError(f"{where}: columns {both} could both hold {field}. Remove or rename one.")
        if positions:
            found[field] = positions
    return found


def listing(header: Sequence[str]) -> str:
    names = [shown(name) for name in header if name.strip()]
    return ", ".join(names[:30]) + (", ..." if len(names) > 30 else "") or "none"
