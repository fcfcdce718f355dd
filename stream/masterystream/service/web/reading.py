"""The API's reads. Students come from the table on every request, so any worker answers for any of them."""

from collections.abc import Callable, Iterable, Sequence

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.core.state import layout
from masterystream.core.state.students import Students
from masterystream.core.text import key_for
from masterystream.events.outputs import assignments, history, views
from masterystream.events.outputs.schemas import Task
from masterystream.service.store import Store
from masterystream.service.web.classes import Classes
from masterystream.service.web.problems import Refused
from masterystream.service.web.replies import Student


class Reader:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.classes, catalog = Classes(engine, store), engine.catalog
        self._skills = frozenset(catalog.skills if catalog else ())
        self._titles = {item.item_id: item.title for item in (catalog.items if catalog else ()) if item.title}
        self._compile()

    def _compile(self) -> None:
        """A first call would stall the agents for seconds, so each is made before they start."""
        students = self.engine.new_students()
        self.engine.step(students, Batch.of([Entry("student", "answer", "item", "", "skill", 1.0)]))
        self.belief(students, "student")
        history.summary(self.engine, students, "student")
        views.next_tasks(self.engine, students, "student")
        self.engine.bring_up_to_date(students, ["student"])

    async def _load(self, student_id: str) -> Students:
        return await self.store.load(self.engine.new_students(), [student_id])

    def belief(self, students: Students, student_id: str, now: int = NO_TIME) -> views.Belief | None:
        return views.belief(self.engine, students, student_id, now)

    async def student(self, student_id: str, now: int) -> Student | None:
        students = await self._load(student_id)
        belief = self.belief(students, student_id, now)
        if belief is None:
            return None
        rows = views.rows_of(students.view(student_id), layout.HISTORY)  # type: ignore[arg-type]
        await self.store.name_items(students, student_id, history.unnamed_items(self.engine, rows))
        if (summary := history.summary(self.engine, students, student_id)) is None:
            return None
        return {
            **belief,
            **summary,
            "titles": self.titles(answer["item_id"] for answer in summary["recent"]),
            "name": assignments.name_of(students, student_id),
            "groups": assignments.groups_of(students, student_id),
            "goals": assignments.goals_of(self.engine, students, student_id),
        }

    def titles(self, item_ids: Iterable[str | None]) -> dict[str, str]:
        return {each: self._titles[each] for each in item_ids if each in self._titles}

    async def tasks(
        self,
        student_id: str,
        k: int,
        skills: list[str],
        course_id: str,
        now: int,
        goal_id: str = "",
        policy: str = "",
        exclude: Sequence[str] = (),
    ) -> list[Task]:
        engine, students = self.engine, await self._load(student_id)
        skills = _parted(skills, lambda name: name in self._skills or name in engine.model.skill_names)
        exclude = _parted(exclude, lambda name: key_for(name) in engine.item_names)
        try:
            return views.next_tasks(
                engine,
                students,
                student_id,
                k,
                skills,
                course_id,
                now,
                goal_id=goal_id,
                policy=policy,
                exclude=exclude,
            )
        except MasteryError as error:
            raise Refused(400, str(error)) from None


def _parted(names: Iterable[str], is_known: Callable[[str], bool]) -> list[str]:
    """A comma parts names, unless the catalog or the model has that very name."""
    parted: list[str] = []
    for name in names:
        parted += [name] if is_known(name) else filter(None, map(str.strip, name.split(",")))
    return parted
