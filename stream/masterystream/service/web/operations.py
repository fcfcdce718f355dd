"""The API's operations. Both the routes and the OpenAPI file are made from the table at the end."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias

import orjson
from aiohttp import web

from masterystream.core.engine import Engine
from masterystream.events.inputs.contract import ERASURE_TYPE
from masterystream.events.inputs.records import parse_fields
from masterystream.service.store import Store
from masterystream.service.web import replies
from masterystream.service.web.bodies import entries_in
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.parameters import (
    AsOf,
    CourseQuery,
    Erasing,
    Parameters,
    Submission,
    TaskQuery,
)
from masterystream.service.web.problems import Refused
from masterystream.service.web.reading import Reader
from masterystream.service.web.submitting import submit_and_wait

Reply: TypeAlias = tuple[int, Any]


class Api:
    def __init__(self, engine: Engine, store: Store, demo: bool) -> None:
        self._reader, self._store, self._demo = Reader(engine, store), store, demo
        self._outbox = Outbox(store)

    async def submit_answers(self, request: web.Request, asked: Submission) -> Reply:
        """Send one answer or many, in any format that the answers topic takes. Sending again is safe."""
        entries = await entries_in(request)
        if asked.wait:
            results = await submit_and_wait(self._outbox, self._reader, entries, asked.timeout)
            if results is not None:
                return 200, replies.Applied(accepted=len(entries), results=results)
        else:
            await self._outbox.append(entries)
        return 202, replies.Accepted(accepted=len(entries))

    async def get_student(self, request: web.Request, asked: AsOf) -> Reply:
        """A student's belief in each skill, and their recent answers."""
        if (student := await self._reader.student(asked.name, asked.time)) is None:
            raise Refused(404, f"No answer of student {asked.name!r} has been counted.", "id")
        return 200, student

    async def erase_student(self, request: web.Request, asked: Erasing) -> Reply:
        """Erase all that is known of a student, and wait until it is gone."""
        if not asked.name:
            raise Refused(400, "exact_id is empty, and a student's id never is.", "exact_id")
        erasures = [parse_fields({"type": ERASURE_TYPE, "student_id": asked.name})]
        if await self._store.wait_for(await self._outbox.append(erasures), asked.timeout, erasures):
            return 204, None
        return 202, replies.Accepted(accepted=1)

    async def get_next_tasks(self, request: web.Request, asked: TaskQuery) -> Reply:
        """What to give a student next, even one who has answered nothing."""
        tasks = await self._reader.tasks(asked.name, asked.k, asked.skills, asked.course_id, asked.time)
        return 200, replies.Tasks(tasks=tasks)

    async def list_courses(self, request: web.Request, asked: Parameters) -> Reply:
        """The courses that have students."""
        counts = await self._store.courses()
        courses = [replies.Course(course_id=course_id, students=count) for course_id, count in counts.items()]
        return 200, replies.Courses(courses=courses, demo=self._demo)

    async def list_students(self, request: web.Request, asked: CourseQuery) -> Reply:
        """A page of a course's students, with each one's standing in each skill."""
        return 200, await self._reader.course_page(asked.name, asked.after, asked.limit, asked.time)


class Operation(NamedTuple):
    method: str
    path: str
    perform: Callable[[Api, web.Request, Any], Awaitable[Reply]]
    parameters: type[Parameters]
    replies: dict[int, Any]  # the type of the body, by status
    errors: tuple[int, ...] = ()  # beyond those that any operation may give

    def route(self, api: Api) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            status, content = await self.perform(api, request, self.parameters.of(request))
            if content is None:
                return web.Response(status=status)
            return web.Response(status=status, body=orjson.dumps(content), content_type="application/json")

        # aiohttp's own pattern for a part of a path refuses braces.
        return web.route(self.method, self.path.replace("{id}", "{id:[^/]+}"), handle)


_APPLIED = {200: replies.Applied, 202: replies.Accepted}
OPERATIONS = [
    Operation("POST", "/v1/answers", Api.submit_answers, Submission, _APPLIED, (413, 415)),
    Operation("GET", "/v1/students/{id}", Api.get_student, AsOf, {200: replies.Student}, (404,)),
    Operation("DELETE", "/v1/students/{id}", Api.erase_student, Erasing, {202: replies.Accepted, 204: None}),
    Operation("GET", "/v1/students/{id}/next", Api.get_next_tasks, TaskQuery, {200: replies.Tasks}),
    Operation("GET", "/v1/courses", Api.list_courses, Parameters, {200: replies.Courses}),
    Operation("GET", "/v1/courses/{id}/students", Api.list_students, CourseQuery, {200: replies.CoursePage}),
]
