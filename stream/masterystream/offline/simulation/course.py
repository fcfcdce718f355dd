"""A simulated course. It depends on its size alone, so cohorts with different seeds share one."""

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.offline.reading.fields.cells import LIST_SEPARATOR

CATALOG_COLUMNS = {
    "item_id": pl.String,
    "skills": pl.String,
    "difficulty": pl.Float64,
    "generated": pl.Boolean,
}
SHARE_WITH_TWO_SKILLS = 0.1


class Course:
    """Skill k has the items from k * items_a_skill on. In a plain course they are all alike.

    Each is `generated`, since a simulated student never remembers a solution.
    """

    def __init__(self, skills: int, items_a_skill: int, varied: bool) -> None:
        random, count = np.random.default_rng([skills, items_a_skill]), skills * items_a_skill
        self.skill_count, self.items_a_skill = skills, items_a_skill
        self.skill_easiness = random.normal(0, 0.5, skills) if varied else np.zeros(skills)
        self.difficulty = random.normal(0, 0.8, count).round(2) if varied else np.zeros(count)

        own = np.arange(count) // items_a_skill
        builds_on_last = varied & (random.random(count) < SHARE_WITH_TWO_SKILLS) & (own > 0)
        self.item_skills = np.stack([own, own - builds_on_last])  # an item with one skill names it twice

        self.skill_names = [f"skill-{skill + 1}" for skill in range(skills)]
        self.items = [
            Item(
                f"q{row + 1}",
                tuple(self.skill_names[skill] for skill in sorted(set(pair))),
                difficulty,
                generated=True,
            )
            for row, (pair, difficulty) in enumerate(
                zip(self.item_skills.T.tolist(), self.difficulty.tolist(), strict=True)
            )
        ]

    def catalog(self) -> Catalog:
        return Catalog(self.items)

    def table(self) -> pl.DataFrame:
        """The catalog as a content team would keep it."""
        rows = [
            (item.item_id, LIST_SEPARATOR.join(item.skills), item.difficulty, item.generated)
            for item in self.items
        ]
        return pl.DataFrame(rows, CATALOG_COLUMNS, orient="row")
