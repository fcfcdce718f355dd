"""A Q-matrix: a row an item and a column a skill, with 1 where the item needs the skill."""

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.containers.tables import Table, plain_name
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.fields.columns import Positions, listing

TICKS = "ticks"
"""The field of a Q-matrix's columns, in place of `skills`."""

_ROW_NAMES = ("", "id", "name", "unnamed0")


def q_matrix_columns(table: Table, columns: Positions) -> Positions | None:
    """The table's columns as a Q-matrix has them, or None if it is none. Raises if its items have no ids."""
    listed = columns.get("skills", [])
    if listed and (len(listed) < 2 or not cells.are_indicators([*map(table.sample, listed)])):
        return None
    others = {name: positions for name, positions in columns.items() if name != "skills"}
    taken = {at for positions in others.values() for at in positions}
    free = [
        at for at, name in enumerate(table.header) if at not in taken and plain_name(name) not in _ROW_NAMES
    ]
    ticks = [at for at in free if _holds_ticks(table, at)]
    if sum(any(cells.or_none(cells.indicator, cell) for cell in table.filled(at)) for at in ticks) < 2:
        return None
    if "item_id" not in others:
        names = table.filled(0)
        if 0 in ticks or 0 in taken or len(set(names)) < len(names):
            raise MasteryError(
                f"{table.name}: looks like a Q-matrix of the skills {listing(table.header)}, but has no "
                "column of items' ids, and its rows could be counted from 0 or from 1. Add a column "
                "item_id, with the ids that the log uses."
            )
        others["item_id"] = [0]
    elif len(ticks) < len(free) / 2:  # a table of items with a few flags, whose skills have an unusual name
        return None
    return others | {TICKS: ticks}


def _holds_ticks(table: Table, at: int) -> bool:
    """Mostly, so that a mistyped cell is reported and does not hide its skill."""
    ticks = [cells.or_none(cells.indicator, cell) for cell in table.filled(at)]
    return 3 * ticks.count(None) <= len(ticks)
