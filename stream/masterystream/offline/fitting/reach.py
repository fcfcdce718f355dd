"""Which skills of a fitted model a typical student cannot master in reasonable practice."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.policy.mastery import FEWEST_RIGHT, PLATEAU_AFTER
from masterystream.core.policy.rules import Rules
from masterystream.core.results import Want
from masterystream.core.state.layout import MASTERED
from masterystream.offline.batching import batch_of
from masterystream.offline.fitting.training import Training

STUDENTS = 40  # simulated on each skill
FEWEST_ANSWERS, FEWEST_STUDENTS = 30, 5  # with fewer, a skill's numbers are mostly the population's
MOST_SKILLS = 300  # the most practised are simulated
NAMES_SHOWN = 12


def _share_mastering(engine: Engine, names: Sequence[str], listings: pl.Series, first: Array) -> Array:
    """Students answer fresh items of each skill, each time as likely to be right as `p_skill` says.

    `listings` are the skills that such an item has, and `first` the chance on the first of them.
    """
    skill, random = np.repeat(np.arange(len(names)), STUDENTS), np.random.default_rng(0)
    ids = pl.int_range(len(skill), eager=True).cast(pl.String)
    answers = pl.DataFrame({"student_id": ids, "skills": listings.gather(skill)})
    own_name = pl.Series(names).gather(skill)
    students, chance, mastered = engine.new_students(), first[skill], np.zeros(len(skill), bool)
    for turn in range(PLATEAU_AFTER):
        batch = answers.with_columns(
            **dict.fromkeys(["event_id", "item_id"], pl.lit(f"typical item {turn}")),
            course_id=pl.lit(""),
            time=NO_TIME,
            score=(random.random(len(skill)) < chance).astype(float),
        )
        results = engine.step(students, batch_of(batch), Want.BELIEFS)
        named = pl.Series(results.names).gather(results.skills["name"].copy())
        own = results.skills[(named == own_name.gather(results.skills["answer"].copy())).to_numpy()]
        chance[own["answer"]] = own["p_skill"]
        mastered[own["answer"]] |= own["status"] & MASTERED > 0
    return mastered.reshape(-1, STUDENTS).mean(axis=1)


def _skills(training: Training) -> pl.DataFrame:
    """The well-observed skills, most practised first."""
    answers = training.frame.select("item_id", "skills", "score")[training.pair_answer]
    by_skill = answers.with_columns(row=training.pair_skill, first=training.pair_practice == 0).group_by(
        "row"
    )
    skills = by_skill.agg(
        answers=pl.len(),
        students=pl.col("first").sum(),
        first=pl.col("score").filter("first").mean().round(6),
        listing=pl.col("skills").mode().min(),
        items=pl.col("item_id").unique(),
    ).filter(pl.col("answers") >= FEWEST_ANSWERS, pl.col("students") >= FEWEST_STUDENTS)
    names = pl.Series(training.skill_names, dtype=pl.String).gather(skills["row"])
    return skills.with_columns(name=names).sort("answers", "row", descending=[True, False])


def _with_few_items(skills: pl.DataFrame, catalog: Catalog) -> list[str]:
    pools = {name: set(items) for name, items in skills.select("name", "items").rows()}
    for item in catalog.items:
        for skill in pools.keys() & item.skills:
            pools[skill].add(item.item_id)
    generated = {item.item_id for item in catalog.items if item.generated}
    return [
        name
        for name, items in pools.items()
        if len(items) < FEWEST_RIGHT and name not in items and generated.isdisjoint(items)
    ]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if names[NAMES_SHOWN:] else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def warnings_of(training: Training, model: Model, catalog: Catalog | None) -> list[str]:
    """Each names skills that will be hard to master, and says what to do."""
    catalog, warnings = catalog or Catalog(), []
    skills = _skills(training)
    if model.type.fitter and skills.height:
        engine = Engine(model, Catalog(), Rules(criteria=catalog.criteria))
        engine.params.settings["has_network"] = 0  # it decides nothing
        names, listings, first = skills[:MOST_SKILLS].select("name", "listing", "first")
        shares = _share_mastering(engine, names.to_list(), listings, first.to_numpy())
        hard = [
            f"{name!r} ({share:.0%})"
            for share, name in sorted(zip(shares, names, strict=True))
            if share < 0.5
        ]
        if hard:
            warnings.append(
                f"A typical student cannot master these skills within {PLATEAU_AFTER} answers (the share who "
                f"would): {_listed(hard)}. Most will be announced as stuck or plateaued. Give each a lower "
                "`criterion` in the catalog, add easier items, or split it into smaller skills."
            )
    if few := _with_few_items(skills, catalog):
        warnings.append(
            f"These skills have under {FEWEST_RIGHT} items, so nobody can master them in one sitting: "
            f"{_listed([*map(repr, few)])}. Add items, or mark an item `generated` in the catalog if each "
            "showing is a new problem."
        )
    return warnings
