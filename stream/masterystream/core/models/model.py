"""A model as a value: its name and its numbers, built in or fitted."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from masterystream.core.errors import MasteryError
from masterystream.core.jit import Array
from masterystream.core.models.baselines import SLOPE_GRID
from masterystream.core.models.names import AFM_RATE, BKT, DEFAULT_MODEL, MODEL_NAMES
from masterystream.core.models.parameters import (
    ITEM_PARAMETERS,
    SETTINGS,
    SHARED,
    SKILL_PARAMETERS,
    SKILL_SETTINGS,
    Parameters,
)

RATED_VARIANCE = 0.1  # how far off a catalog's difficulty is taken to be


@dataclass(frozen=True, eq=False)
class Model:
    name: str = DEFAULT_MODEL
    settings: Mapping[str, float] = field(default_factory=dict)
    skill_names: Sequence[str] = ()
    item_skills: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def prior(cls, name: str = DEFAULT_MODEL) -> "Model":
        """The model with its built-in parameters, for use before there is a log to fit."""
        if name not in MODEL_NAMES:
            raise MasteryError(f"There is no model called {name!r}. Choose one of: {', '.join(MODEL_NAMES)}.")
        return cls(name)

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
        return hashlib.sha256(repr(self.to_dict()).encode()).hexdigest()[:12]

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.name, "settings": {**SETTINGS, **self.settings}}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Model":
        return cls(data["model"], data["settings"])

    def parameters(
        self,
        skills: Sequence[str],
        items: Sequence[str],
        item_skills: Sequence[tuple[str, ...]],
        difficulties: Sequence[float | None],
    ) -> Parameters:
        """A row for each of these skills and items, and a last one for any other."""
        settings = {**SETTINGS, **self.settings}
        shared: Array = np.zeros(1, SHARED)
        shared["kind"] = self.kind
        for name, value in settings.items():
            shared[name] = value
        skill_rows: Array = np.zeros(len(skills) + 1, SKILL_PARAMETERS)
        for name, value in {**SKILL_SETTINGS, "start": settings["start"], "slope": settings["slope"]}.items():
            skill_rows[name] = value
        rated = np.array([*difficulties, None], float)
        item_rows: Array = np.zeros(len(items) + 1, ITEM_PARAMETERS)
        item_rows["rated"] = ~np.isnan(rated)
        item_rows["easiness"] = -np.nan_to_num(rated)
        item_rows["variance"] = np.where(np.isnan(rated), settings["item_variance"], RATED_VARIANCE)
        return Parameters(shared, skill_rows, item_rows)
