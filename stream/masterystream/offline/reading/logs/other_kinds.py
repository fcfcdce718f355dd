"""A table's rows whose `type` is not an answer. The contract's parser reads them, one by one."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.events.inputs.parser import entry_of
from masterystream.offline.reading.fields import cells, scores

_TO_BE_DERIVED = "-"


def record_entry(row: Mapping[str, str], tidy: Callable[[str], str]) -> Entry:
    """Raises Rejected. The time is left to the caller, as only a whole column tells how to read dates."""
    fields = {name: _value(name, cell, tidy) for name, cell in row.items() if cell.strip()}
    entry = entry_of({"event_id": _TO_BE_DERIVED, **fields}, NO_TIME)
    if "event_id" not in fields:
        entry.event_id = ""
    return entry


def _value(name: str, cell: str, tidy: Callable[[str], str]) -> Any:
    """A cell that cannot be tidied is passed on in a list, which the contract rejects by its field's name."""
    try:
        if name == "context":
            return json.loads(cell)
        if name == "skills":
            return cells.names(cell, tidy)
        return scores.mark(cell) if name == "score" else tidy(cell.strip() if name == "type" else cell)
    except ValueError:
        return [[cell]]
