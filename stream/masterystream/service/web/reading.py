"""The API's reads. Students come from the table on every request, so any worker answers for any of them."""

from collections import defaultdict

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.core.state import layout
from masterystream.core.state.students import Students
from masterystream.events.outputs import history, views
from masterystream.events.outputs.schemas import Task
from masterystream.service.store import Store
from masterystream.service.web.replies import CoursePage, Row, Student
from masterystream.service.web.standings import Standings


class Reader:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self._standings = Standings(engine, store)
        catalog = engine.catalog
        self._teaching_order = {skill: place for place, skill in enumerate(catalog.skills if catalog else ())}
        self._taught_in: defaultdict[str, set[str]] = defaultdict(set)
        for item in catalog.items if catalog else ():
            for course_id in item.courses or ("",):
                self._taught_in[course_id].update(item.skills)
        self._compile()

    def _compile(self) -> None:
        """A first call would stall the agents for seconds, so each is made before they start."""
        students = self.engine.new_students()
        self.engine.step(students, Batch.of([Entry("student", "answer", "item", "", "skill", 1.0)]))
        self.belief(students, "student")
        history.summary(self.engine, students, "student")
        views.next_tasks(self.engine, students, "student")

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
        summary = history.summary(self.engine, students, student_id)
        return {**belief, **summary} if summary else None

    async def tasks(self, student_id: str, k: int, skills: list[str], course_id: str, now: int) -> list[Task]:
        """A comma parts skills, unless the catalog or the model has a skill of that very name."""
        asked: list[str] = []
        for name in skills:
            known = name in self._teaching_order or name in self.engine.model.skill_names
            asked += [name] if known else filter(None, map(str.strip, name.split(",")))
        students = await self._load(student_id)
        return views.next_tasks(self.engine, students, student_id, k, asked, course_id, now)

    async def course_page(self, course_id: str, after: str, limit: int, now: int = NO_TIME) -> CoursePage:
        listed = await self.store.enrolled(course_id, after, limit + 1)
        standings = await self._standings.of(listed[:limit], now, view=(course_id, after, limit))
        skills = self._columns(course_id, {skill["skill"] for each in standings.values() for skill in each})
        shown = set(skills)
        rows: list[Row] = [
            {"student_id": student_id, "skills": [skill for skill in each if skill["skill"] in shown]}
            for student_id, each in standings.items()
        ]
        next_after = listed[limit - 1] if len(listed) > limit else None
        return {"course_id": course_id, "skills": skills, "students": rows, "next_after": next_after}

    def _columns(self, course_id: str, met: set[str]) -> list[str]:
        """Where the catalog describes the course, skills that it gives to other courses are left out."""
        order, taught = self._teaching_order, self._taught_in[""]
        if course_id and course_id in self._taught_in:
            taught, met = taught | self._taught_in[course_id], met - order.keys()
        return sorted(taught | met, key=lambda skill: (order.get(skill, len(order)), skill))
