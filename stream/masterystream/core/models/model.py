"""A model as a value: its name and its numbers, built in or fitted."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.models.parameters import (
    ASSESSMENT_SETTINGS,
    NETWORK,
    SETTINGS,
    SETTINGS_ROW,
    Parameters,
)
from masterystream.core.models.registry import BY_CODE, DEFAULT_MODEL, MODELS, ModelType
from masterystream.core.models.storage import (
    PLACES,
    Layout,
    Tables,
    columns_of,
    item_defaults,
    skill_defaults,
)

if TYPE_CHECKING:
    from _typeshed import StrPath

RATED_VARIANCE = 0.2  # how far off a catalog's difficulty is taken to be: about twenty answers' worth
_OWN_SETTINGS = {
    "ema_rate": ("ema",),
    "error_decay": ("afm-error", "pfa-error"),
}  # and the models that use them


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model:
    """`Model()` and `Model("bkt")` hold built-in priors; `fit` and `Model.load` give fitted models."""

    name: str
    settings: Mapping[str, float]
    skill_names: Sequence[str]
    item_skills: Mapping[str, tuple[str, ...]]
    skills: Array  # a row for each name, and a last one for any other skill
    items: Array  # likewise
    network: Array  # one record, or none
    fitted_on: Mapping[str, Any]  # the fingerprint of its training answers, if known; no part of the digest
    _stored: Tables  # the same numbers in the columns that they came in, for the digest and for saving

    def __init__(self, name: str = DEFAULT_MODEL, **settings: float) -> None:
        if name not in MODELS:
            raise MasteryError(f"There is no model called {name!r}. Choose one of: {', '.join(MODELS)}.")
        if unknown := settings.keys() - SETTINGS.keys():
            raise MasteryError(f"Models have no setting {min(unknown)!r}. They have: {', '.join(SETTINGS)}.")
        curve = dict(zip(("start", "slope"), MODELS[name].curve or (), strict=False))
        settings = SETTINGS | curve | settings
        _check_shares(settings)
        skills = {"name": [], **_as_saved(skill_defaults(settings))}
        items = {"id": [], "skills": [], **_as_saved(item_defaults(settings))}
        self._fill({"model": name, "settings": settings, "skills": skills, "items": items, "network": {}})

    def _fill(self, data: Mapping[str, Any]) -> None:
        stored, items = Tables.from_dict(data), data["items"]
        tables = stored.upgraded()
        vars(self).update(
            name=data["model"],
            settings=MappingProxyType(tables.settings),
            skill_names=tuple(data["skills"]["name"]),
            item_skills=MappingProxyType(dict(zip(items["id"], map(tuple, items["skills"]), strict=True))),
            skills=tables.skills,
            items=tables.items,
            network=tables.network,
            fitted_on=MappingProxyType(dict(data.get("fitted_on", {}))),
            _stored=stored,
        )

    @classmethod
    def prior(cls, name: str = DEFAULT_MODEL, **settings: float) -> Self:
        """The model with its built-in parameters, for use before there is a log to fit."""
        return cls(name, **settings)

    @classmethod
    def load(cls, path: "StrPath") -> "Model":
        from masterystream.offline.model_file import load_model

        return load_model(path)

    def save(self, path: "StrPath") -> None:
        from masterystream.offline.model_file import save_model

        save_model(self, path)

    @classmethod
    def of(
        cls,
        params: Parameters,
        skills: Sequence[str],
        item_skills: Mapping[str, tuple[str, ...]],
        fitted_on: Mapping[str, Any] | None = None,
    ) -> Self:
        """The model that these parameters make up, rounded as its file will be."""
        row = params.settings
        settings = {key: float(f"{row[key][0]:.6g}") for key in SETTINGS}
        network = row[list(NETWORK.names or ())][: row["has_network"][0]]
        tables = Tables(Layout.current(), settings, params.skills, params.items, network)
        return cls.from_dict(_plain(BY_CODE[row["kind"][0]].name, skills, item_skills, tables, fitted_on))

    def with_settings(self, **settings: float) -> Self:
        """The same model with other settings, such as `ema_rate` or `error_decay`."""
        for key in settings.keys() & _OWN_SETTINGS.keys():
            if self.name not in _OWN_SETTINGS[key]:
                users = " or ".join(_OWN_SETTINGS[key])
                raise MasteryError(
                    f"The model {self.name!r} does not use {key}. Leave it out, or choose {users}."
                )
        checked = type(self)(self.name, **{**self.settings, **settings}).settings
        tables = Tables(Layout.current(), checked, self.skills, self.items, self.network)
        return self.from_dict(_plain(self.name, self.skill_names, self.item_skills, tables, self.fitted_on))

    def for_assessment(self) -> Self:
        """The built-in priors less their learning. What was fitted or set by hand is kept."""
        if self.item_skills:
            return self
        built_in = type(self)(self.name).settings
        kept = {key: value for key, value in self.settings.items() if value != built_in[key]}
        content = type(self)(self.name, **ASSESSMENT_SETTINGS | kept).to_dict()
        content["skills"]["learn"] = 0.0
        return self.from_dict(content)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, by column, in the layout that the model was made or stored in."""
        return _plain(self.name, self.skill_names, self.item_skills, self._stored, self.fitted_on)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        model = cls.__new__(cls)
        model._fill(data)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        sizes = f"{len(self.skill_names)} skills, {len(self.item_skills)} items"
        return f"<Model {self.name} {self.digest}: {sizes}>"

    @property
    def type(self) -> ModelType:
        """The model's row of the registry."""
        return MODELS[self.name]

    @property
    def kind(self) -> int:
        return self.type.code

    @property
    def default_criterion(self) -> float:
        return self.type.default_criterion

    @property
    def grid_rows(self) -> int:
        return self.type.grid_rows

    @cached_property
    def digest(self) -> str:
        items = (name for item, skills in self.item_skills.items() for name in (item, *skills, ""))
        digest = hashlib.sha256("\0".join([self.name, *self.skill_names, *items]).encode())
        stored = self._stored
        for numbers in (
            np.array(list(stored.settings.values())),
            stored.skills,
            stored.items,
            stored.network,
        ):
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
        settings: Array = np.zeros(1, SETTINGS_ROW)
        settings["kind"], settings["has_network"] = self.kind, len(self.network)
        settings["default_criterion"] = self.default_criterion
        for key, value in self.settings.items():
            settings[key] = value
        for key in NETWORK.names or ():
            settings[key][: len(self.network)] = self.network[key]
        item_rows = _rows(self.item_skills, items)
        params = Parameters(settings, self.skills[_rows(self.skill_names, skills)], self.items[item_rows])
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
            skill: sum(values) / len(values) for skill, values in known.items() if self.type.fits_items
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


def _as_saved(columns: Mapping[str, float]) -> dict[str, float]:
    """Rounded as a model file will be, so that saving keeps the digest."""
    return {key: round(value, PLACES) for key, value in columns.items()}


def _check_shares(settings: Mapping[str, float]) -> None:
    for key in ("ema_rate", "error_decay", "repeat_weight"):
        if not 0 < settings[key] <= 1:
            raise MasteryError(
                f"{key} is {settings[key]}; give a number above 0 and at most 1, such as {SETTINGS[key]}."
            )


def _rows(known: Iterable[str], wanted: Sequence[str]) -> Array:
    rows = {name: row for row, name in enumerate(known)}
    return np.array([*(rows.get(name, -1) for name in wanted), -1])


def _plain(
    name: str,
    skills: Sequence[str],
    item_skills: Mapping[str, tuple[str, ...]],
    tables: Tables,
    fitted_on: Mapping[str, Any] | None,
) -> dict[str, Any]:
    return {
        "model": name,
        "layout": tables.layout.to_dict(),
        "settings": dict(tables.settings),
        "skills": {"name": list(skills), **columns_of(tables.skills)},
        "items": {
            "id": list(item_skills),
            "skills": [list(listed) for listed in item_skills.values()],
            **columns_of(tables.items),
        },
        "network": columns_of(tables.network),
        **({"fitted_on": dict(fitted_on)} if fitted_on else {}),
    }
