"""A model, a catalog and the rules, ready to be applied to students."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from itertools import compress

import numpy as np

from masterystream.core import queries, step
from masterystream.core.batch import NUMBERS, Batch
from masterystream.core.buffers import ARENA_FULL, ITEMS_FULL, NAMES_FULL, SKILLS_FULL, NameBuffer, Output
from masterystream.core.catalog.catalog import Catalog
from masterystream.core.catalog.tables import lay_out
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, NO_TIME, Entry, Kind, Policy
from masterystream.core.inputs.ids import skill_name, skill_of
from masterystream.core.jit import Array, with_fixed_types
from masterystream.core.limits import MAX_EXCLUDED_ITEMS, MAX_TASKS_PER_REQUEST
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import FEATURE_COUNT
from masterystream.core.policy.rules import Rules
from masterystream.core.results import ANSWER_RESULT, SKILL_RESULT, STANDING, TASK, Results, Want
from masterystream.core.state.students import Students
from masterystream.core.state.workspace import NAME_BYTES, workspace_for
from masterystream.core.text import name_at, pack_names

_BYTE = np.dtype(np.uint8)
_NO_FEATURES = np.empty((0, FEATURE_COUNT), np.float32)
_POLICIES = {policy.word or "": int(policy) for policy in Policy if policy != Policy.PLACE}
_ALL, _FEATURES = int(Want.ALL), int(Want.FEATURES)
_run, _list_tasks = with_fixed_types(step.run), with_fixed_types(queries.list_tasks)
_measure, _describe_skills = with_fixed_types(queries.measure), with_fixed_types(queries.describe_skills)


class Engine:
    """It holds scratch space, so use each engine from one thread at a time."""

    def __init__(self, model: Model, catalog: Catalog | None = None, rules: Rules | None = None) -> None:
        self.model, self.catalog, self.rules = model, catalog, rules or Rules()
        self.params, self.tables = lay_out(model, catalog, self.rules)
        work, assess = workspace_for(self.tables), self.rules.policy == "assess"
        rules = self.rules
        parts = (
            model.digest,
            catalog and catalog.digest,
            rules.criterion or model.default_criterion,
            rules.policy,
        )
        digest = sha256(
            repr(
                (*map(str, parts), sorted((skill_of(s), float(c)) for s, c in rules.criteria.items()))
            ).encode()
        )
        self.config = digest.hexdigest()[:12]
        """A digest of the model, the catalog and the rules together."""
        self.config_key = int(self.config, 16) | 1 << 63  # as students' heads hold it
        self._setup = step.Setup(
            self.params, self.tables, work, np.uint64(self.config_key), model.grid_rows, assess
        )
        self._names = NameBuffer(8 * NAME_BYTES)

    def new_students(self) -> Students:
        return Students()

    def step(self, students: Students, batch: Batch, want: int = _ALL) -> Results:
        """Apply a batch to `students`. How records are cut into batches never changes a result."""
        batch.check()
        slots = students.slots(batch.whose) if isinstance(batch.whose, list) else batch.whose
        count, want, items = len(slots), int(want), students.item_names
        text, numbers = np.frombuffer(batch.text, _BYTE), np.frombuffer(batch.numbers, NUMBERS)
        output = Output(
            # np.empty takes three times as long over a dtype with many fields.
            np.frombuffer(bytearray(count * ANSWER_RESULT.itemsize), ANSWER_RESULT),
            np.frombuffer(bytearray((count + 4) * SKILL_RESULT.itemsize), SKILL_RESULT),
            np.zeros((count, FEATURE_COUNT), np.float32) if want & _FEATURES else _NO_FEATURES,
            self._names.clear(),
        )
        while status := _run(self._setup, students.arena, items.set, slots, text, numbers, output, want):
            if status == ARENA_FULL:
                students.enlarge()
            elif status == ITEMS_FULL:
                items.enlarge()
            elif status == SKILLS_FULL:
                output = output._replace(skills=np.tile(output.skills, 2))
            elif status == NAMES_FULL:
                output = output._replace(names=self._names.double())
            else:
                raise RuntimeError("A student who was loaded without their history can only be described.")
        names, skill_count, news, rejected = self._names.read()
        return Results(output.answers, output.skills[:skill_count], names, output.features, news, rejected)

    def open(self, students: Students, student_ids: Sequence[str]) -> None:
        """Build these students' timelines, and recompute any whose beliefs are of another configuration."""
        self.step(students, Batch.of([Entry(each, kind=Kind.READ) for each in student_ids]), Want.PREDICTIONS)

    def bring_up_to_date(self, students: Students, student_ids: Sequence[str]) -> None:
        """Recompute those of these held students whose beliefs are of another configuration."""
        self._measure(students, student_ids)

    def _measure(self, students: Students, student_ids: Sequence[str]) -> tuple[Array, int, int, int]:
        """Bring held students up to date. Gives their slots, then what `queries.measure` does."""
        slots, stale = students.held_slots(student_ids), np.empty(len(student_ids), bool)
        sizes = _measure(self._setup, students.arena, slots, stale)
        if stale.any():
            self.open(students, list(compress(student_ids, stale)))
            sizes = _measure(self._setup, students.arena, slots, stale)
        return slots, *sizes

    def skills_of(
        self, students: Students, student_ids: Sequence[str], now: int = NO_TIME
    ) -> tuple[Array, list[str | None]]:
        """A STANDING for every skill of these held students, with `answer` numbering the student."""
        slots, count, size, _ = self._measure(students, student_ids)
        skills, names = np.zeros(count, STANDING), self._names.clear(size)
        count = _describe_skills(self._setup, students.arena, slots, now, skills, names)
        return skills[:count], self._names.read()[0]

    def evidence_of(self, students: Students, student_ids: Sequence[str]) -> Array:
        """An EVIDENCE row for each counted answer of these held students, by student and in time order."""
        self.open(students, student_ids)
        slots, _, _, count = self._measure(students, student_ids)
        evidence = np.empty(count, queries.EVIDENCE)
        return evidence[: queries.list_evidence(self._setup, students.arena, slots, evidence)]

    def tasks_for(
        self,
        students: Students,
        student_id: str,
        k: int = 1,
        skills: Sequence[str] = (),
        course_id: str = "",
        now: int = NO_TIME,
        *,
        goal_id: str = "",
        policy: str = "",
        exclude: Sequence[str] = (),
    ) -> tuple[Array, list[str | None]]:
        """Up to `k` TASK rows, best first. With no item to give, one row says why."""
        if not 1 <= k <= MAX_TASKS_PER_REQUEST:
            raise MasteryError(f"k is {k}; ask for 1 to {MAX_TASKS_PER_REQUEST} tasks.")
        if policy not in _POLICIES:
            raise MasteryError(
                f"policy is {policy!r:.60}; ask for practice or assess. A placement test is set as a goal."
            )
        if goal_id and skills:
            raise MasteryError("Both skills and goal_id were given. Ask for one of them.")
        if len(exclude) > MAX_EXCLUDED_ITEMS:
            raise MasteryError(f"exclude has {len(exclude):,} items; give at most {MAX_EXCLUDED_ITEMS:,}.")
        request = FIELD_END.join(
            [student_id, course_id, goal_id, *map(skill_name, skills), *exclude, ""]
        ).encode()
        if request.count(0) != len(skills) + len(exclude) + 3:
            raise MasteryError("An id holds a NUL character. Remove it and ask again.")
        if student_id not in students:
            students = self.new_students()
        slot, asked = students.slot(student_id), np.empty(len(skills), np.uint64)
        tasks, text = np.empty(k, TASK), np.frombuffer(request, _BYTE)
        while True:
            names = self._names.clear(3 * k * NAME_BYTES)
            if count := _list_tasks(
                self._setup, students.arena, slot, text, asked, _POLICIES[policy], now, tasks, names
            ):
                break
            self.open(students, [student_id])
        return tasks[:count], self._names.read()[0]

    @cached_property
    def item_names(self) -> dict[int, str]:
        """The ids of the catalog's and the model's items, by key."""
        text, items = self.tables.names.tobytes(), self.tables.items[:-1]
        return {key: name_at(text, start) for key, start in items[["key", "name_at"]].tolist()}

    @cached_property
    def listed_items(self) -> frozenset[int]:
        """The keys of the catalog's items."""
        return frozenset(self.tables.items["key"][self.tables.items["listed"]].tolist())

    @cached_property
    def offered_skills(self) -> frozenset[str]:
        """The skills that have an item to give, by their present and former names."""
        text, units = self.tables.names.tobytes(), self.tables.units
        starts = self.tables.skills["name_at"][np.unique(units["skill"][units["end"] > units["start"]])]
        offered = {name_at(text, start) for start in starts.tolist()}
        former = self.catalog.former_names if self.catalog else {}
        return frozenset(offered.union(*(former.get(skill, ()) for skill in offered)))

    def criterion_of(self, skill: str) -> float:
        skills = self.tables.skills
        rows = np.flatnonzero(skills["key"] == pack_names([skill])[1][0])
        return float(skills["criterion"][rows[0] if len(rows) else -1])
