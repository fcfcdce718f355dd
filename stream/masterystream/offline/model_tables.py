"""A model's skills and items as frames."""

from typing import NamedTuple

import numpy as np
import polars as pl

from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.storage import PLACES
from masterystream.offline.choices import ModelChoice, model_for


class ModelTables(NamedTuple):
    skills: pl.DataFrame
    items: pl.DataFrame


def describe(model: ModelChoice) -> ModelTables:
    """A row for each skill and each item of a `Model` or a model file, with the numbers that its fit set."""
    fitted = model_for(model)
    prior, count = Model(fitted.name), len(fitted.item_skills)
    items = pl.DataFrame(
        {"item_id": list(fitted.item_skills), "skills": [list(each) for each in fitted.item_skills.values()]},
        {"item_id": pl.String, "skills": pl.List(pl.String)},
    )
    if fitted.type.fits_items:
        easiness, variance = (fitted.items[name][:count].astype(float) for name in ("easiness", "variance"))
        items = items.with_columns(difficulty=0 - easiness, difficulty_error=np.sqrt(variance))
    sizes = dict(items["skills"].explode().value_counts().rows())
    skills = pl.DataFrame(
        {"skill": fitted.skill_names, "items": [sizes.get(skill, 0) for skill in fitted.skill_names]},
        {"skill": pl.String, "items": pl.Int64},
    ).with_columns(**_learned(fitted.skills[:-1], prior.skills[-1]))
    return ModelTables(*(table.with_columns(pl.col(pl.Float64).round(PLACES)) for table in (skills, items)))


def _learned(rows: Array, built_in: Array) -> dict[str, Array]:
    """The plain columns that the fit moved. The rest belong to other kinds of model, or to the network."""
    plain = (name for name in rows.dtype.names or () if rows[name].ndim == 1)
    return {name: rows[name].astype(float) for name in plain if (rows[name] != built_in[name]).any()}
