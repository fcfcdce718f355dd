"""A model, a catalog and the rules, ready to be applied to students."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from masterystream.core import queries, step
from masterystream.core.batch import NUMBERS, Batch
from masterystream.core.buffers import NameBuffer
from masterystream.core.catalog.catalog import Catalog
from masterystream.core.catalog.tables import lay_out
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, NO_TIME
from masterystream.core.inputs.ids import skill_name
from masterystream.core.jit import Array, with_fixed_types
from masterystream.core.limits import MAX_TASKS_PER_REQUEST
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import FEATURE_COUNT
from masterystream.core.policy.rules import Rules
from masterystream.core.results import ANSWER_RESULT, SKILL_RESULT, TASK, Results, Want
from masterystream.core.state.students import Students
from masterystream.core.state.workspace import NAME_BYTES, workspace_for
from masterystream.core.text import name_at

_BYTE = np.dtype(np.uint8)
_NO_FEATURES = np.empty((0, FEATURE_COUNT), np.float32)
_ALL, _FEATURES = int(Want.ALL), int(Want.FEATURES)
_run, _list_tasks = with_fixed_types(step.run), with_fixed_types(queries.list_tasks)


class Engine:
    """It holds scratch space, so use each engine from one thread at a time."""

    def __init__(self, model: Model, catalog: Catalog | None = None, rules: Rules | None = None) -> None:
        self.model, self.catalog, self.rules = model, catalog, rules or Rules()
        self.params, self.tables = lay_out(model, catalog, self.rules)
        work, assess = workspace_for(self.tables), self.rules.policy == "assess"
        self._setup = step.Setup(self.params, self.tables, work, model.kind, model.grid_rows, assess)
        self._names = NameBuffer(8 * NAME_BYTES)

    def new_students(self) -> Students:
        return Students(self.model.kind)

    def step(self, students: Students, batch: Batch, want: int = _ALL) -> Results:
        """Apply a batch to `students`. How answers are cut into batches never changes a result."""
        batch.check()
        self._check_kind(students)
        slots = students.slots(batch.whose) if isinstance(batch.whose, list) else batch.whose
        count, want = len(slots), int(want)
        text, numbers = np.frombuffer(batch.text, _BYTE), np.frombuffer(batch.numbers, NUMBERS)
        output = step.Output(
            # np.empty takes three times as long over a dtype with many fields.
            np.frombuffer(bytearray(count * ANSWER_RESULT.itemsize), ANSWER_RESULT),
            np.frombuffer(bytearray((count + 4) * SKILL_RESULT.itemsize), SKILL_RESULT),
            np.zeros((count, FEATURE_COUNT), np.float32) if want & _FEATURES else _NO_FEATURES,
            self._names.clear(),
        )
        while status := _run(self._setup, students.memory, slots, text, numbers, output, want):
            if status == step.MEMORY_FULL:
                students.enlarge()
            elif status == step.SKILLS_FULL:
                output = output._replace(skills=np.tile(output.skills, 2))
            else:
                output = output._replace(names=self._names.double())
        names, skill_count, news, refused = self._names.read()
        return Results(output.answers, output.skills[:skill_count], names, output.features, news, refused)

    def skills_of(
        self, students: Students, student_ids: Sequence[str], now: int = NO_TIME
    ) -> tuple[Array, list[str | None]]:
        """A SKILL_RESULT for every skill of these held students, with `answer` numbering the student."""
        self._check_kind(students)
        slots = students.held_slots(student_ids)
        count, size = queries.measure_skills(students.memory, slots)
        skills, names = np.zeros(count, SKILL_RESULT), self._names.clear(size)
        queries.describe_skills(self._setup, students.memory, slots, now, skills, names)
        return skills, self._names.read()[0]

    def tasks_for(
        self,
        students: Students,
        student_id: str,
        k: int = 1,
        skills: Sequence[str] = (),
        course_id: str = "",
        now: int = NO_TIME,
    ) -> tuple[Array, list[str | None]]:
        """Up to `k` TASK rows, best first. With no item to give, one row says why."""
        if not 1 <= k <= MAX_TASKS_PER_REQUEST:
            raise MasteryError(f"k is {k}; ask for 1 to {MAX_TASKS_PER_REQUEST} tasks.")
        request = FIELD_END.join([student_id, course_id, *map(skill_name, skills), ""]).encode()
        if request.count(0) != len(skills) + 2:
            raise MasteryError("An id holds a NUL character. Remove it and ask again.")
        self._check_kind(students)
        if student_id not in students:
            students = self.new_students()
        slot, asked = students.slot(student_id), np.empty(len(skills), np.uint64)
        tasks, names = np.empty(k, TASK), self._names.clear(2 * k * NAME_BYTES)
        text = np.frombuffer(request, _BYTE)
        while not (count := _list_tasks(self._setup, students.memory, slot, text, asked, now, tasks, names)):
            students.enlarge()
        return tasks[:count], self._names.read()[0]

    @cached_property
    def item_names(self) -> dict[int, str]:
        """The ids of the catalog's and the model's items, by key."""
        text, items = self.tables.names.tobytes(), self.tables.items[:-1]
        return {key: name_at(text, start) for key, start in items[["key", "name_at"]].tolist()}

    def _check_kind(self, students: Students) -> None:
        if students.model_kind != self._setup.model_kind:
            raise MasteryError(f"These students were not traced by a model of the kind {self.model.name!r}.")
