"""A model as a value: its name and its numbers, built in or fitted."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.models.baselines import SLOPE_GRID
from masterystream.core.models.names import ADAPTIVE, AFM_RATE, BKT, DEFAULT_MODEL, MODEL_NAMES
from masterystream.core.models.parameters import (
    ITEM_PARAMETERS,
    NETWORK,
    SETTINGS,
    SHARED,
    SKILL_PARAMETERS,
    SKILL_SETTINGS,
    Parameters,
)

RATED_VARIANCE = 0.2  # how far off a catalog's difficulty is taken to be: about twenty answers' worth
PLACES = 5  # decimal places kept in a model file


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    settings: Mapping[str, float]
    skill_names: Sequence[str]
    item_skills: Mapping[str, tuple[str, ...]]
    skills: Array  # a row for each name, and a last one for any other skill
    items: Array  # likewise
    network: Array  # one record, or none

    @classmethod
    def prior(cls, name: str = DEFAULT_MODEL, **settings: float) -> Self:
        """The model with its built-in parameters, for use before there is a log to fit."""
        if name not in MODEL_NAMES:
            raise MasteryError(f"There is no model called {name!r}. Choose one of: {', '.join(MODEL_NAMES)}.")
        if unknown := settings.keys() - SETTINGS.keys():
            raise MasteryError(f"Models have no setting {min(unknown)!r}. They have: {', '.join(SETTINGS)}.")
        settings = SETTINGS | settings
        skills = {key: [value] for key, value in SKILL_SETTINGS.items()}
        skills |= {"name": [], "start": [settings["start"]], "slope": [settings["slope"]]}
        skills["spread"] = [settings["item_variance"]]
        items = {"id": [], "skills": [], "variance": [settings["item_variance"]]}
        return cls.from_dict(
            {"model": name, "settings": settings, "skills": skills, "items": items, "network": {}}
        )

    @classmethod
    def of(
        cls, params: Parameters, skills: Sequence[str], item_skills: Mapping[str, tuple[str, ...]]
    ) -> Self:
        """The model that these parameters make up, rounded as its file will be."""
        shared = params.shared
        settings = {key: float(f"{shared[key][0]:.6g}") for key in SETTINGS}
        network = shared[list(NETWORK.names or ())][: shared["has_network"][0]]
        name = MODEL_NAMES[shared["kind"][0]]
        return cls.from_dict(
            cls(name, settings, skills, item_skills, params.skills, params.items, network).to_dict()
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, by column. A column of zeros is left out."""
        return {
            "model": self.name,
            "settings": dict(self.settings),
            "skills": {"name": list(self.skill_names), **_columns(self.skills)},
            "items": {
                "id": list(self.item_skills),
                "skills": [list(skills) for skills in self.item_skills.values()],
                **_columns(self.items),
            },
            "network": _columns(self.network),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        skills, items = data["skills"], data["items"]
        return cls(
            data["model"],
            MappingProxyType({key: float(data["settings"][key]) for key in SETTINGS}),
            tuple(skills["name"]),
            MappingProxyType(dict(zip(items["id"], map(tuple, items["skills"]), strict=True))),
            _table(skills, SKILL_PARAMETERS, len(skills["name"]) + 1),
            _table(items, ITEM_PARAMETERS, len(items["id"]) + 1),
            _table(data["network"], NETWORK, int(bool(data["network"]))),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        sizes = f"{len(self.skill_names)} skills, {len(self.item_skills)} items"
        return f"<Model {self.name} {self.digest}: {sizes}>"

    @property
    def kind(self) -> int:
        return MODEL_NAMES.index(self.name)

    @property
    def default_criterion(self) -> float:
        return 0.95 if self.kind == BKT else 0.85

    @property
    def grid_rows(self) -> int:
        return SLOPE_GRID if self.kind == AFM_RATE else 0

    @cached_property
    def digest(self) -> str:
        items = (name for item, skills in self.item_skills.items() for name in (item, *skills, ""))
        digest = hashlib.sha256("\0".join([self.name, *self.skill_names, *items]).encode())
        for numbers in (np.array(list(self.settings.values())), self.skills, self.items, self.network):
            digest.update(numbers.tobytes())
        return digest.hexdigest()[:12]

    def parameters(
        self,
        skills: Sequence[str],
        items: Sequence[str],
        item_skills: Sequence[tuple[str, ...]],
        difficulties: Sequence[float | None],
    ) -> Parameters:
        """A row for each of these skills and items, and a last one for any other."""
        shared: Array = np.zeros(1, SHARED)
        shared["kind"], shared["has_network"] = self.kind, len(self.network)
        for key, value in self.settings.items():
            shared[key] = value
        for key in NETWORK.names or ():
            shared[key][: len(self.network)] = self.network[key]
        item_rows = _rows(self.item_skills, items)
        params = Parameters(shared, self.skills[_rows(self.skill_names, skills)], self.items[item_rows])
        self._rate(params.items, item_skills, np.array(difficulties, float), item_rows >= 0)
        return params

    def _rate(
        self, items: Array, item_skills: Sequence[tuple[str, ...]], given: Array, fitted: Array
    ) -> None:
        """Take a catalog's difficulties as the prior of each item's easiness, in place of zero."""
        rated = np.flatnonzero(~np.isnan(given))
        # A fitted skill's start already holds the mean difficulty of the items that it was fitted on.
        known: dict[str, list[float]] = {}
        for row in rated[fitted[rated]].tolist():
            for skill in item_skills[row]:
                known.setdefault(skill, []).append(given[row])
        typical = {
            skill: sum(values) / len(values) for skill, values in known.items() if self.kind == ADAPTIVE
        }
        anchors = [
            sum(typical.get(s, 0.0) for s in item_skills[row]) / max(len(item_skills[row]), 1)
            for row in rated.tolist()
        ]

        variance = items["variance"][rated]
        precision = np.maximum(0.0, 1 / variance - 1 / self.items["variance"][-1]) + 1 / RATED_VARIANCE
        weighted = items["easiness"][rated] / variance + (anchors - given[rated]) / RATED_VARIANCE
        items["easiness"][rated] = weighted / precision
        items["variance"][rated] = 1 / precision
        items["rated"][rated] = 1


def _rows(known: Iterable[str], wanted: Sequence[str]) -> Array:
    rows = {name: row for row, name in enumerate(known)}
    return np.array([*(rows.get(name, -1) for name in wanted), -1])


def _columns(table: Array) -> dict[str, Any]:
    rounded = {key: table[key].astype(float).round(PLACES) + 0.0 for key in table.dtype.names or ()}
    return {key: column.tolist() for key, column in rounded.items() if column.any()}


def _table(columns: Mapping[str, Any], row: np.dtype[Any], count: int) -> Array:
    table = np.zeros(count, row)
    for key in columns.keys() & (row.names or ()):
        table[key] = np.array(columns[key], float).reshape(table[key].shape)
    table.flags.writeable = False
    return table
