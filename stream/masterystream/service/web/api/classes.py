"""Reading a class: a course, whose students have answered in it, or a group, whose members were put in it."""

import asyncio

from pydantic import Field

from masterystream.service.web import replies
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import AsOf, IdOrEmpty, Parameters
from masterystream.service.web.classes import STUDENTS_PER_PAGE, Class

MAX_STUDENTS_PER_PAGE = 500
MAX_STUDENTS_PER_SUMMARY = 2_000


class _Paged(AsOf):
    after: IdOrEmpty = Field("", description="The `next_after` of the page before.")


class PageQuery(_Paged):
    limit: int = Field(STUDENTS_PER_PAGE, ge=1, le=MAX_STUDENTS_PER_PAGE, description="The most students.")
    search: IdOrEmpty = Field("", description="Part of an id, or of a member's name, in any case.")
    brief: bool = Field(False, description="Give only the fields of each skill that a grid needs.")


class SummaryQuery(_Paged):
    limit: int = Field(
        MAX_STUDENTS_PER_SUMMARY, ge=1, le=MAX_STUDENTS_PER_SUMMARY, description="The most students to cover."
    )


async def list_courses(call: Call, asked: Parameters) -> Reply:
    """The courses that have students."""
    counts = await call.store.courses()
    courses = [replies.Course(course_id=course_id, students=count) for course_id, count in counts.items()]
    return 200, replies.Courses(courses=courses, demo=call.api.demo)


async def list_groups(call: Call, asked: Parameters) -> Reply:
    """The groups that have members. A teacher gets those that their token names, even if empty."""
    if call.caller.role == "teacher":
        rosters = await asyncio.gather(*map(call.store.members, own := sorted(call.caller.groups)))
        counts = dict(zip(own, map(len, rosters), strict=True))
    else:
        counts = await call.store.groups()
    return 200, replies.Groups(
        groups=[{"group_id": each, "students": count} for each, count in counts.items()]
    )


async def _students(call: Call, which: Class, asked: PageQuery) -> replies.StudentPage:
    return await call.reader.classes.students(
        which, asked.after, asked.limit, asked.time, asked.search, asked.brief
    )


async def list_students(call: Call, asked: PageQuery) -> Reply:
    """A page of a course's students, with each one's standing in each skill."""
    return 200, {"course_id": asked.name, **await _students(call, Class("course", asked.name), asked)}


async def list_group_students(call: Call, asked: PageQuery) -> Reply:
    """A page of a group's members, with each one's standing in each skill."""
    return 200, {"group_id": asked.name, **await _students(call, Class("group", asked.name), asked)}


async def list_course_skills(call: Call, asked: SummaryQuery) -> Reply:
    """For each skill, how a course's students stand."""
    return 200, await call.reader.classes.skills(
        Class("course", asked.name), asked.after, asked.limit, asked.time
    )


async def list_group_skills(call: Call, asked: SummaryQuery) -> Reply:
    """For each skill, how a group's members stand."""
    return 200, await call.reader.classes.skills(
        Class("group", asked.name), asked.after, asked.limit, asked.time
    )


async def list_group_goals(call: Call, asked: SummaryQuery) -> Reply:
    """Every goal of a group's members, and how far each has got."""
    return 200, await call.reader.classes.goals(
        Class("group", asked.name), asked.after, asked.limit, asked.time
    )
