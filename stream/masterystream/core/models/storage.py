"""A model's numbers as they were stored, which may be in other columns than this release's.

The digest is taken over the stored columns, so adding or removing a setting or a column changes no
stored model's digest.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from masterystream.core.jit import Array
from masterystream.core.models import parameters

PLACES = 5  # decimal places kept in a model file
_BY_INPUT = ("input_low", "input_high", "input_weights")  # these have an entry for each network input
_MAX_ROW_GROWTH = 64  # a stored row this many times as wide as today's is damage, and could fill memory


class Layout(NamedTuple):
    """The names, order and types of a model's numbers."""

    settings: tuple[str, ...]
    inputs: tuple[str, ...]  # of the network
    skills: np.dtype[Any]
    items: np.dtype[Any]
    network: np.dtype[Any]

    @classmethod
    def current(cls) -> Self:
        rows = parameters.SKILL_PARAMETERS, parameters.ITEM_PARAMETERS, parameters.NETWORK
        return cls(tuple(parameters.SETTINGS), parameters.INPUTS, *rows)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        rows = (
            _row_type(data[part], getattr(cls.current(), part)) for part in ("skills", "items", "network")
        )
        return cls(tuple(data["settings"]), tuple(data["inputs"]), *rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": list(self.settings),
            "inputs": list(self.inputs),
            "skills": _describe(self.skills),
            "items": _describe(self.items),
            "network": _describe(self.network),
        }


class Tables(NamedTuple):
    """All the numbers of a model, in some layout."""

    layout: Layout
    settings: Mapping[str, float]
    skills: Array
    items: Array
    network: Array

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Without a "layout", the data is in this release's."""
        layout = Layout.from_dict(data["layout"]) if "layout" in data else Layout.current()
        skills, items, network = data["skills"], data["items"], data["network"]
        if unlisted := data["settings"].keys() - set(layout.settings):
            raise ValueError(f"the setting {min(unlisted)!r} is not in its layout")
        return cls(
            layout,
            {key: float(data["settings"][key]) for key in layout.settings},
            _table(skills, layout.skills, len(skills["name"]) + 1),
            _table(items, layout.items, len(items["id"]) + 1),
            _table(network, layout.network, int(bool(network))),
        )

    def upgraded(self) -> "Tables":
        """In this release's layout. What was not stored takes its default; what has gone is left out."""
        layout = Layout.current()
        if layout == self.layout:
            return self
        settings = {key: self.settings.get(key, default) for key, default in parameters.SETTINGS.items()}
        network = self._network_on(layout.inputs)
        if "repeat_weight" not in self.settings:
            _upgrade_version_1(settings, network)
        return Tables(
            layout,
            settings,
            _table(skill_defaults(settings) | _fields(self.skills), layout.skills, len(self.skills)),
            _table(item_defaults(settings) | _fields(self.items), layout.items, len(self.items)),
            _table(network, layout.network, len(self.network)),
        )

    def _network_on(self, inputs: tuple[str, ...]) -> dict[str, Array]:
        """The network's fields for these inputs. One that it was not trained on gets weights of zero."""
        fields, stored = _fields(self.network), self.layout.inputs
        places = [stored.index(name) if name in stored else -1 for name in inputs]
        for key in _BY_INPUT:
            fields[key] = np.insert(fields[key], len(stored), 0.0, axis=1)[:, places]
        return fields


def _upgrade_version_1(settings: dict[str, float], network: dict[str, Array]) -> None:
    settings["repeat_weight"] = 1.0  # as it was fitted
    if not settings[
        "pace_seconds"
    ]:  # a log without times left the old built-in values, which bring no review
        settings |= {key: parameters.SETTINGS[key] for key in ("forgetting", "memory_seconds", "relearning")}
    # Its other classes of pause told how long the answer in hand took.
    network["pauses"] = network["pauses"][:, [0, 25, 26, 51]]


def skill_defaults(settings: Mapping[str, float]) -> dict[str, Any]:
    """The columns of a skill that nothing was fitted for. Any other column is zero."""
    population = {"start": settings["start"], "slope": settings["slope"], "spread": settings["item_variance"]}
    return parameters.SKILL_SETTINGS | population


def item_defaults(settings: Mapping[str, float]) -> dict[str, Any]:
    """The columns of an item that nothing was fitted for. Any other column is zero."""
    return {"variance": settings["item_variance"]}


def columns_of(table: Array) -> dict[str, Any]:
    """Rounded plain values, by column. A column of zeros is left out."""
    rounded = {key: column.astype(float).round(PLACES) + 0.0 for key, column in _fields(table).items()}
    return {key: column.tolist() for key, column in rounded.items() if column.any()}


def _fields(table: Array) -> dict[str, Array]:
    return {key: table[key] for key in table.dtype.names or ()}


def _table(columns: Mapping[str, Any], row: np.dtype[Any], count: int) -> Array:
    """A read-only table. A column is given whole, or as one number for every row."""
    table = np.zeros(count, row)
    for key in columns.keys() & (row.names or ()):
        values = np.array(columns[key], float)
        table[key] = values.reshape(table[key].shape) if values.ndim else values
    table.flags.writeable = False
    return table


def _describe(row: np.dtype[Any]) -> list[list[Any]]:
    """Each column's name, bytes a number and shape."""
    return [[key, row[key].base.itemsize, list(row[key].shape)] for key in row.names or ()]


def _row_type(columns: list[list[Any]], current: np.dtype[Any]) -> np.dtype[Any]:
    row = np.dtype([(key, f"f{int(width)}", tuple(shape)) for key, width, shape in columns])
    if not 0 < row.itemsize <= _MAX_ROW_GROWTH * current.itemsize:
        raise ValueError(f"its layout has a row of {row.itemsize} bytes")
    return row
