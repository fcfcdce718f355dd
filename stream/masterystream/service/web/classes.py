"""A course's or a group's students together: a page of them, a figure for each skill, and their goals."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any, Literal, NamedTuple

from masterystream.core.engine import Engine
from masterystream.core.results import STATES
from masterystream.events.outputs.standings import SkillStanding
from masterystream.service.backends.table import Member
from masterystream.service.store import Store
from masterystream.service.web import replies
from masterystream.service.web.standings import Progress, Standings

STUDENTS_PER_PAGE = 200
_SEARCHED_PER_READ, _SEARCHED_PER_PAGE = 5_000, 50_000
_BRIEF_FIELDS = tuple(replies.BriefStanding.__annotations__)


class Class(NamedTuple):
    kind: Literal["course", "group"]
    id: str


class Page(NamedTuple):
    students: dict[str, Progress]
    next_after: str | None


def _natural(name: str) -> list[Any]:
    """A key under which "unit 2" comes before "Unit 10"."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _folded(text: str) -> str:
    """With no capitals or accents, which people leave out when they search."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


class Classes:
    def __init__(self, engine: Engine, store: Store) -> None:
        self._store, self._standings = store, Standings(engine, store)
        catalog = engine.catalog
        self._teaching_order = {skill: place for place, skill in enumerate(catalog.skills if catalog else ())}
        self._taught_in: defaultdict[str, set[str]] = defaultdict(set)
        for item in catalog.items if catalog else ():
            for course_id in item.courses or ("",):
                self._taught_in[course_id].update(item.skills)

    async def students(
        self, which: Class, after: str, limit: int, now: int, search: str = "", brief: bool = False
    ) -> replies.StudentPage:
        page = await self._page(which, after, limit, now, search)
        skills = self._columns(which, page.students.values())
        shown, rows = set(skills), []
        for student_id, each in page.students.items():
            standings: list[Any] = [skill for skill in each.skills if skill["skill"] in shown]
            if brief:
                standings = [{name: skill[name] for name in _BRIEF_FIELDS} for skill in standings]
            rows.append(replies.Row(student_id=student_id, name=each.name, skills=standings))
        return {"skills": skills, "students": rows, "next_after": page.next_after}

    async def skills(self, which: Class, after: str, limit: int, now: int) -> replies.SkillPage:
        page = await self._pages(which, after, limit, now)
        by_skill = defaultdict(list)
        for each in page.students.values():
            for standing in each.skills:
                by_skill[standing["skill"]].append(standing)
        skills = [_summary(skill, by_skill[skill]) for skill in self._columns(which, page.students.values())]
        return {"students": len(page.students), "skills": skills, "next_after": page.next_after}

    async def goals(self, which: Class, after: str, limit: int, now: int) -> replies.GoalPage:
        page = await self._pages(which, after, limit, now)
        goals: list[replies.MemberGoal] = [
            {"student_id": student_id, **goal}
            for student_id, each in page.students.items()
            for goal in each.goals
        ]
        return {"goals": goals, "next_after": page.next_after}

    async def _pages(self, which: Class, after: str, limit: int, now: int) -> Page:
        """In pages of the usual size, so that those which a grid has just asked for are not loaded again."""
        students: dict[str, Progress] = {}
        next_after: str | None = after
        while next_after is not None and len(students) < limit:
            size = min(limit - len(students), STUDENTS_PER_PAGE)
            some, next_after = await self._page(which, next_after, size, now)
            students |= some
        return Page(students, next_after)

    async def _page(self, which: Class, after: str, limit: int, now: int, search: str = "") -> Page:
        if search:
            listed, next_after = await self._search(which, after, limit, _folded(search))
        else:
            listed, next_after = await self._listed(which, after, limit), None
        ids = [member.student_id for member in listed]
        students = await self._standings.of(ids[:limit], now, view=(which, after, limit, bool(search)))
        return Page(students, ids[limit - 1] if len(ids) > limit else next_after)

    async def _listed(self, which: Class, after: str, limit: int) -> list[Member]:
        """One more than `limit`, if there is one."""
        if which.kind == "group":
            return await self._store.members(which.id, after, limit + 1)
        return [Member(each, None) for each in await self._store.enrolled(which.id, after, limit + 1)]

    async def _search(
        self, which: Class, after: str, limit: int, text: str
    ) -> tuple[list[Member], str | None]:
        """The matches, and where the search stopped if that was short of the end."""
        found: list[Member] = []
        for _ in range(_SEARCHED_PER_PAGE // _SEARCHED_PER_READ):
            listed = await self._listed(which, after, _SEARCHED_PER_READ)
            found += [each for each in listed if text in _folded(f"{each.student_id}\0{each.name or ''}")]
            if len(found) > limit or len(listed) <= _SEARCHED_PER_READ:
                return found, None
            after = listed[-1].student_id
        return found, after

    def _columns(self, which: Class, students: Iterable[Progress]) -> list[str]:
        """The catalog's skills for the course, or for the members' courses, and others that were met."""
        order, met, courses = self._teaching_order, set[str](), set[str]()
        for each in students:
            met.update(standing["skill"] for standing in each.skills)
            if which.kind == "group":
                met.update(skill for goal in each.goals for skill in goal["skills"])
                courses.update(filter(None, [each.course_id]))
        if which.kind == "course":
            courses = {which.id}
            if which.id and which.id in self._taught_in:  # skills of its students' other courses are left out
                met -= order.keys()
        taught = [self._taught_in.get(course_id, ()) for course_id in ("", *courses)] if courses else [order]
        return sorted(
            met.union(*taught), key=lambda skill: (order.get(skill, len(order)), _natural(skill), skill)
        )


def _summary(skill: str, standings: list[SkillStanding]) -> replies.SkillSummary:
    states = Counter(standing["state"] for standing in standings)
    figures = [standing["p_skill"] for standing in standings if standing["attempts"]]
    return {
        "skill": skill,
        "students": len(figures),
        "answers": sum(standing["attempts"] for standing in standings),
        "p_skill": round(fmean(figures), 6) if figures else None,
        "states": {state: states[state] for state in STATES},
    }
