"""From a user's choices, as names, paths or objects, to an engine."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.models.registry import DEFAULT_MODEL, MODEL_NAMES
from masterystream.core.policy.rules import Rules

FilePath: TypeAlias = str | PathLike[str]
ModelChoice: TypeAlias = Model | FilePath | None
"""A model, a model's name, or a model file. None is the default model's built-in priors."""
CatalogChoice: TypeAlias = Catalog | FilePath | None


def model_for(model: ModelChoice, name: str | None = None) -> Model:
    """`name`, if given too, must agree with the model."""
    if model is None:
        return Model.prior(name or DEFAULT_MODEL)
    if isinstance(model, str) and model in MODEL_NAMES:
        chosen = Model.prior(model)
    elif isinstance(model, Model):
        chosen = model
    elif not Path(model).exists():
        raise MasteryError(f"{model} is neither a model file nor one of {', '.join(MODEL_NAMES)}.")
    else:
        chosen = Model.load(model)
    if name not in (None, chosen.name):
        raise MasteryError(f"{model} holds the model {chosen.name!r}, not {name!r}. Leave out --model.")
    return chosen


def catalog_for(catalog: CatalogChoice, prerequisites: FilePath | None = None) -> Catalog | None:
    if isinstance(catalog, str | PathLike):
        return Catalog.load(catalog, prerequisites)
    if not isinstance(catalog, Catalog | None):
        raise MasteryError(f"A catalog is a Catalog or the path of a table, not {type(catalog).__name__}.")
    if prerequisites is not None:
        raise MasteryError("A table of prerequisites goes with a catalog file. Give --catalog too.")
    return catalog


def engine_for(
    model: ModelChoice = None,
    catalog: CatalogChoice = None,
    *,
    model_name: str | None = None,
    prerequisites: FilePath | None = None,
    criterion: float | None = None,
    criteria: Mapping[str, float] | None = None,
    policy: str = "practice",
) -> Engine:
    rules = Rules(criterion, policy, criteria or {})
    return Engine(model_for(model, model_name), catalog_for(catalog, prerequisites), rules)
