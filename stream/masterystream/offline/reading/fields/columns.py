"""Finding the columns that hold each field, by their usual names or by the user's."""

import re
from collections.abc import Mapping, Sequence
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
    wanted = plain_name(name)
    return [
        position
        for position, column in enumerate(header)
        if plain_name(column) == wanted
        or (repeated and plain_name(_REPEAT_SUFFIX.sub("", column.strip())) == wanted)
    ]


def find_columns(header: Sequence[str], names: Names, where: str) -> Positions:
    found = {}
    for field, choices in names.items():
        repeated = field in _REPEATABLE
        positions = next(filter(None, (named(header, name, repeated) for name in choices)), [])
        if len(positions) > 1 and not repeated:
            both = " and ".join(f"{position + 1} ({header[position]!r})" for position in positions[:2])
            raise MasteryError(f"{where}: columns {both} could both hold {field}. Remove or rename one.")
        if positions:
            found[field] = positions
    return found


def listing(header: Sequence[str]) -> str:
    names = [shown(name) for name in header if name.strip()]
    return ", ".join(names[:30]) + (", ..." if len(names) > 30 else "") or "none"
