"""Simulated students, who answer whatever is recommended to them and learn as they go."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from time import time_ns

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.inputs.entry import Entry
from masterystream.events.outputs.schemas import Task

PATIENCE = 250  # answers, after which a student leaves


@dataclass
class _Student:
    """The truth about a student, which the engine never sees."""

    levels: dict[str, float]
    rate: float
    pace: float  # the chance of answering in a turn
    practice: Counter[str] = field(default_factory=Counter)
    answered: int = 0

    def chance(self, item: Item) -> float:
        known = [self.levels[skill] + self.rate * math.log1p(self.practice[skill]) for skill in item.skills]
        return 1 / (1 + math.exp((item.difficulty or 0) - sum(known) / len(known)))


class Classroom:
    """They take the catalog's first course."""

    def __init__(self, catalog: Catalog, size: int, seed: int) -> None:
        self._random = random.Random(seed)
        self.course_id = next((course for item in catalog.items for course in item.courses), "")
        self._items = {item.item_id: item for item in catalog.items}
        self.students = {f"student-{number:02}": self._draw(catalog) for number in range(1, size + 1)}
        self._given: dict[str, Item] = {}

    def _draw(self, catalog: Catalog) -> _Student:
        ability = self._random.gauss(0.7, 0.9)
        levels = {skill: self._random.gauss(ability, 1.1) for skill in catalog.skills}
        return _Student(levels, rate=self._random.uniform(0.3, 1.3), pace=self._random.uniform(0.5, 1))

    @property
    def busy(self) -> bool:
        return bool(self._given)

    def give(self, student_id: str, task: Task) -> None:
        """Hand a student their next task. One with no item ends their lesson."""
        if student_id in self.students:
            self._given.pop(student_id, None)
            if task["item_id"] is not None and self.students[student_id].answered < PATIENCE:
                self._given[student_id] = self._items[task["item_id"]]

    def turn(self, most: int) -> list[Entry]:
        """The answers of up to `most` students, each of whom then waits for a new task."""
        waiting = self._random.sample(sorted(self._given), len(self._given))
        ready = [each for each in waiting if self._random.random() < self.students[each].pace] or waiting[:1]
        return [self._answer(student_id) for student_id in ready[:most]]

    def _answer(self, student_id: str) -> Entry:
        student, item = self.students[student_id], self._given.pop(student_id)
        score = float(self._random.random() < student.chance(item))
        student.practice.update(item.skills)
        student.answered += 1
        event_id = f"answer-{student.answered}"
        return Entry(student_id, event_id, item.item_id, self.course_id, "", score, time_ns() // 1000)
