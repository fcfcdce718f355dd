"""Students' histories as a log's frame: the answers that count now, with their standing scores."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.state import layout
from masterystream.core.state.students import Students
from masterystream.core.text import spelled
from masterystream.events.outputs.views import labels_of
from masterystream.offline.learning.limits import MAX_OF_ONE_STUDENT

_LABELLED = ("skills", "course", "note")


class Histories:
    """Nothing of an erased student, a voided answer or a void item is among them."""

    def __init__(self, engine: Engine, students: Students, student_ids: Sequence[str]) -> None:
        self._engine, self._students, self._student_ids = engine, students, student_ids
        evidence = engine.evidence_of(students, student_ids)
        place = np.arange(len(evidence)) - np.searchsorted(evidence["student"], evidence["student"])
        self._evidence = evidence = evidence[place < MAX_OF_ONE_STUDENT]
        self._rows = np.empty(len(evidence), layout.HISTORY_ROW)
        self._labels = [""]  # every student's, in turn
        first_label = np.empty(len(evidence), np.int64)
        bounds = np.searchsorted(evidence["student"], np.arange(len(student_ids) + 1)).tolist()
        for student_id, (start, end) in zip(student_ids, pairwise(bounds), strict=True):
            student: Any = students.view(student_id)
            self._rows[start:end] = student.history[evidence["row"][start:end]]
            first_label[start:end] = len(self._labels)
            self._labels += labels_of(student).values()
        self._texts: dict[str, Array] = {
            name: np.where(self._rows[name] == layout.NO_LABEL, 0, first_label + self._rows[name])
            for name in _LABELLED
        }

    def __len__(self) -> int:
        return len(self._rows)

    def unnamed_items(self) -> list[int]:
        """The keys of the items whose records must be loaded into the students before `frame`."""
        return [key for key in np.unique(self._rows["target"]).tolist() if key not in self._engine.item_names]

    def frame(self) -> pl.DataFrame:
        engine, evidence, rows = self._engine, self._evidence, self._rows
        labels = pl.Series(self._labels, dtype=pl.String)
        skills, course, note = (labels.gather(self._texts[name]) for name in _LABELLED)
        keys, item = np.unique(rows["target"], return_inverse=True)
        stored, known, listed = self._students.item_names.all(), engine.item_names, engine.listed_items
        named = pl.Series([known.get(key) or stored.get(key) for key in keys.tolist()], dtype=pl.String)
        spelling = pl.Series([*map(spelled, keys.tolist())], dtype=pl.String)
        # An answer that named no skills still names none, so that its item's present ones are used.
        is_listed = np.array([key in listed for key in keys.tolist()], bool)[item]
        retagged = is_listed & ((rows["flags"] & layout.FROM_CATALOG > 0) | evidence["carried"])
        return pl.select(
            student_id=pl.Series(self._student_ids, dtype=pl.String).gather(evidence["student"].copy()),
            event_id=pl.Series(evidence["row"].copy()).cast(pl.String),
            item_id=pl.coalesce(named.gather(item), note.replace("", None), spelling.gather(item)),
            course_id=course,
            skills=skills.set(pl.Series(retagged), ""),
            score=pl.Series(evidence["score"].astype(float).round(6)),
            time=pl.Series(evidence["time"].copy()),
            flags=pl.Series(np.zeros(len(rows), np.uint8)),
            kind=pl.Series(np.zeros(len(rows), np.uint8)),
        )
