"""A worker with its API, and a client for it."""

from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from masterystream.service.web.routes import mount
from masterystream.service.worker import Worker
from tests.service.live import engine


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Client:
    def __init__(self, worker, session):
        self.worker, self.url, self._session = worker, worker.url, session
        self.headers = {}  # for a request that gives none

    async def request(self, method, path, **options):
        url = URL(self.url + path, encoded=True)
        async with self._session.request(method, url, **{"headers": self.headers, **options}) as reply:
            is_json = reply.content_type.endswith("json")
            return Reply(reply.status, await (reply.json() if is_json else reply.text()), reply.headers)

    async def get(self, path, **query):
        return await self.request("GET", path, params=query)

    async def post(self, body, **query):
        return await self.request("POST", "/v1/answers", json=body, params=query)

    async def put(self, path, body):
        return await self.request("PUT", path, json=body, params={"timeout": 30})

    async def roster(self, group, names):
        students = [{"student_id": student_id, "name": name} for student_id, name in names.items()]
        reply = await self.put(f"/v1/groups/{group}/members", {"students": students})
        assert (reply.status, reply.body.get("rejected")) == (200, []), reply.body

    async def results(self, body):
        reply = await self.post(body, wait="true", timeout=30)
        assert reply.status == 200, reply.body
        return reply.body["results"]


@asynccontextmanager
async def serving(live, using=None, demo=False, **settings):
    settings = live.settings.model_copy(update=settings)
    worker = await Worker.prepare(settings, using or engine(), live.log, live.table)
    mount(worker, demo=demo)
    async with worker, aiohttp.ClientSession() as session:
        await worker.ready()
        live.store = worker.store
        yield Client(worker, session)


def answer(student="s1", number=1, score=1, item=0, **more):
    fields = {"event_id": f"e{number}", "student_id": student, "item_id": f"q{item}", "score": score}
    return {**fields, "course_id": "maths", **more}


def path_of(student_id):
    return f"/v1/students/{quote(student_id, safe='')}"


def assert_problem(reply, status, field=None):
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert (reply.status, reply.body["status"], reply.body["field"]) == (status, status, field), reply.body
