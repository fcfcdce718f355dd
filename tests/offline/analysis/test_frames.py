"""What an analyst takes away as frames."""

import numpy as np
import polars as pl

import masterystream
from masterystream.offline.simulation import Simulation
from tests.offline.fitted import classroom


def test_a_model_gives_its_skills_and_items(tmp_path):
    masterystream.fit(classroom()).save(tmp_path / "model.json")
    skills, items = masterystream.describe(tmp_path / "model.json")
    truth = (
        Simulation()
        .course.table()
        .select("item_id", true="difficulty", tags=pl.col("skills").str.split("~~"))
    )
    items = items.join(truth, "item_id")
    assert items.height > 290 and (items["skills"].list.sort() == items["tags"].list.sort()).all()
    assert np.corrcoef(items["difficulty"], items["true"])[0, 1] > 0.7
    assert skills["items"].sum() == items["skills"].list.len().sum() and skills["slope"].mean() > 0.2


def test_a_model_gives_only_the_numbers_of_its_own_kind():
    skills, items = masterystream.describe(masterystream.fit(classroom(), "bkt"))
    assert skills.columns == ["skill", "items", "known", "learn", "guess", "slip"]
    assert items.columns == ["item_id", "skills"]
    assert masterystream.describe("adaptive").skills.is_empty()
