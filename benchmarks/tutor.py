"""The engine as a tutor of numbered students on numbered items, for the benchmarks that close the loop."""

import numpy as np

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry

NO_ITEM = -1
MICROSECONDS = 1_000_000


class EngineTutor:
    def __init__(self, engine: Engine):
        self.engine, self.students = engine, engine.new_students()
        self.item_ids = [item.item_id for item in engine.catalog.items]
        self.rows = {None: NO_ITEM} | {item_id: row for row, item_id in enumerate(self.item_ids)}

    def first_items(self, students, now):
        """What each student is given on sitting down."""
        asked = (self.engine.tasks_for(self.students, str(who), now=now * MICROSECONDS) for who in students)
        return np.array([self.rows[names[tasks["item"][0]]] for tasks, names in asked])

    def next_items(self, students, items, right, now):
        """Take in one answer from each student, and give the item of each recommendation."""
        entries = [
            Entry(str(who), str(now), self.item_ids[item], "", "", float(score), now * MICROSECONDS)
            for who, item, score in zip(students.tolist(), items.tolist(), right.tolist(), strict=True)
        ]
        self.results = self.engine.step(self.students, Batch.of(entries))
        return np.array(
            [self.rows[self.results.names[name]] for name in self.results.answers["task"]["item"]]
        )
