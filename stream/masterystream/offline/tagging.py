"""The skills of a frame's answers."""

from collections.abc import Mapping, Sequence

import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import SKILL_SEPARATOR


def tags(item_skills: Mapping[str, Sequence[str]]) -> pl.Expr:
    """Each answer's skills as these are listed for its item. Null for an item that is not listed."""
    listed = {item: SKILL_SEPARATOR.join(skills) for item, skills in item_skills.items()}
    return pl.col("item_id").cast(pl.String).replace_strict(listed, default=None, return_dtype=pl.String)


def with_engine_skills(rows: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """Each answer's skills as the engine takes them: its own, else its item's, under their present names."""
    catalog, skills = engine.catalog or Catalog(), pl.col("skills").cast(pl.String)
    if untagged := rows.filter(skills == "")["item_id"].unique().to_list():
        listed = {**engine.model.item_skills, **{item.item_id: item.skills for item in catalog.items}}
        of_item = tags({item: listed.get(item, ()) for item in untagged})
        skills = pl.when(skills == "").then(of_item).otherwise(skills)
    if present := {old: skill for skill, names in catalog.former_names.items() for old in names}:
        renamed = skills.str.split(SKILL_SEPARATOR).list.eval(pl.element().replace(present))
        skills = renamed.list.unique(maintain_order=True).list.join(SKILL_SEPARATOR)
    return rows.with_columns(skills=skills)
