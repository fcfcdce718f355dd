"""What each role may call. A route that is missing from CASES fails the first test."""

import asyncio
import base64
import json
import logging
import re
from time import time
from typing import Any, NamedTuple

import jwt
import pytest
from pydantic import SecretStr

from masterystream.service.web.access.roles import Caller
from masterystream.service.web.access.tokens import Tokens
from masterystream.service.web.api.table import OPERATIONS
from tests.service.live import CATALOG
from tests.service.web.serving import answer, assert_problem, serving

MAIN = "open sesame"
ROLES = ("main", "teacher", "reader", "producer")


class Case(NamedTuple):
    roles: str  # beside main
    json: Any = None
    options: Any = None  # for the request, such as its data and headers
    status: int | None = None  # for those who may call it, if not a success


CASES = {
    "POST /v1/answers": Case("producer", answer("member", 2)),
    "GET /v1/students/{id}": Case("reader teacher"),
    "DELETE /v1/students/{id}": Case(""),
    "GET /v1/students/{id}/history": Case("reader teacher"),
    "GET /v1/students/{id}/next": Case("reader teacher"),
    "PUT /v1/students/{id}/skills/{skill}": Case("teacher", {"state": "mastered"}),
    "PUT /v1/students/{id}/goals/{goal}": Case("teacher", {"skills": ["k0"]}),
    "DELETE /v1/students/{id}/goals/{goal}": Case("teacher"),
    "GET /v1/courses/{id}/skills": Case("reader"),
    "GET /v1/groups": Case("reader teacher"),
    "GET /v1/groups/{id}/students": Case("reader teacher"),
    "GET /v1/groups/{id}/skills": Case("reader teacher"),
    "GET /v1/groups/{id}/goals": Case("reader teacher"),
    "PUT /v1/groups/{id}/members": Case("", {"students": [{"student_id": "outsider"}]}),
    "PUT /v1/groups/{id}/goals/{goal}": Case("teacher", {"skills": ["k0"]}),
    "DELETE /v1/groups/{id}/goals/{goal}": Case("teacher"),
    "GET /v1/courses": Case("reader"),
    "GET /v1/courses/{id}/students": Case("reader"),
    "GET /v1/catalog": Case("reader teacher"),
    "PUT /v1/catalog": Case("", CATALOG.to_dict()),
    "GET /v1/items": Case("reader"),
    "POST /v1/tokens": Case("", {"role": "reader"}),
    "GET /v1/me": Case("reader teacher producer"),
}
ROUTES = [f"{operation.method} {operation.path}" for operation in OPERATIONS]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class School:
    """`member` is in the teacher's group 7B, and with `outsider` in 8C."""

    def __init__(self, api):
        self.api, self.tokens = api, {"main": MAIN}

    async def mint(self, **wanted):
        return await self.api.request("POST", "/v1/tokens", json=wanted, headers=bearer(MAIN))

    async def send(self, body, role="main"):
        path = "/v1/answers?wait=true&timeout=30"
        return await self.api.request("POST", path, json=body, headers=bearer(self.tokens[role]))

    async def call(self, route, token, student="member", group="7B", query=""):
        method, path = route.split()
        for subject, name in ("students", student), ("groups", group), ("courses", "maths"):
            path = path.replace(f"/{subject}/{{id}}", f"/{subject}/{name}")
        case = CASES[route]
        options = {"json": case.json, **(case.options or {})}
        options["headers"] = options.get("headers", {}) | bearer(self.tokens.get(token, token))
        return await self.api.request(method, re.sub(r"{\w+}", "k0", path) + query, **options)


@pytest.fixture
async def school(memory):
    async with serving(memory, http_token=SecretStr(MAIN)) as api:
        school = School(api)
        for role in ROLES[1:]:
            reply = await school.mint(role=role, groups=["7B"] if role == "teacher" else [])
            school.tokens[role] = reply.body["token"]
        groups = ("member", "7B"), ("member", "8C"), ("outsider", "8C")
        rosters = [{"type": "group.joined", "event_id": g, "student_id": s, "group_id": g} for s, g in groups]
        assert (await school.send([*rosters, answer("member"), answer("outsider")])).status == 200
        yield school


def test_every_route_has_a_case():
    assert sorted(ROUTES) == sorted(CASES)


async def test_nothing_under_v1_is_served_but_from_the_table(api):
    served = {f"{route.method} {route.resource.canonical}" for route in api.worker.web_app.router.routes()}
    assert {route for route in served if re.match(r"(?!HEAD)\S+ /v1", route)} == set(ROUTES)


@pytest.mark.parametrize("route", ROUTES)
async def test_each_role_may_call_what_it_should_and_nothing_else(school, memory, route):
    case = CASES[route]
    allowed, written = [*case.roles.split(), "main"], await memory.read("answers")
    for role in set(ROLES) - set(allowed):
        assert_problem(await school.call(route, role), 403, "Authorization")
    assert_problem(await school.call(route, ""), 401, "Authorization")
    assert_problem(await school.call(route, "main", query="?polcy=assess"), 400, "polcy")
    assert await memory.read("answers") == written
    for role in allowed:
        reply = await school.call(route, role)
        assert reply.status == case.status if case.status else reply.status < 300, (role, reply.body)
        assert role != "teacher" or not re.search("outsider|8C", str(reply.body))


async def test_a_teacher_cannot_tell_what_exists_outside_their_groups(school, memory):
    written = await memory.read("answers")
    for route in (route for route in ROUTES if "{id}" in route):
        replies = [
            await school.call(route, "teacher", "outsider", "8C"),
            await school.call(route, "teacher", "nobody", "9Z"),
            await school.call(route, "teacher", "-", "-", "?exact_id=outsider"),
            await school.call(route, "teacher", "-", "-", "?exact_id=8C"),
        ]
        assert replies[0].status in (403, 404), route
        assert all(reply[:2] == replies[0][:2] for reply in replies), route
    assert await memory.read("answers") == written


async def test_a_student_who_leaves_the_group_is_out_of_the_teachers_reach(school):
    assert (await school.call("GET /v1/students/{id}", "teacher")).status == 200
    await school.send({"type": "group.left", "event_id": "l", "student_id": "member", "group_id": "7B"})
    assert (await school.call("GET /v1/students/{id}", "teacher")).status == 404
    assert (await school.call("GET /v1/groups", "teacher")).body == {
        "groups": [{"group_id": "7B", "students": 0}]
    }


async def test_a_setting_is_recorded_under_the_name_in_the_token(school):
    token = (await school.mint(role="teacher", groups=["7B"], name="Ms Ito")).body["token"]
    setting = {"state": "mastered", "by": "The head"}
    await school.api.request("PUT", "/v1/students/member/skills/k0", json=setting, headers=bearer(token))
    assert (await school.call("GET /v1/students/{id}", token)).body["skills"][0]["set_by"] == "Ms Ito"


async def test_a_producer_sends_answers_only_and_reads_nothing(school, memory):
    written = await memory.read("answers")
    setting = {"type": "skill.set", "event_id": "t", "skill": "a", "state": "mastered"}
    for record in {"type": "student.erase"}, setting:
        reply = await school.send([answer(), {**record, "student_id": "member"}], "producer")
        assert_problem(reply, 403, "type")
    assert await memory.read("answers") == written
    [result] = (await school.send(answer("member"), "producer")).body["results"]
    assert (result["status"], result["belief"], result["next_task"]) == ("duplicate", None, None)


async def test_expired_altered_unsigned_and_foreign_tokens_are_refused(school, app_id):
    def encoded(fields):
        return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")

    header, _, signature = (teacher := school.tokens["teacher"]).split(".")
    claims = jwt.decode(teacher, options={"verify_signature": False})
    reader, later = Caller("reader"), int(time()) + 60
    refused = [
        f"{header}.{encoded(claims | {'role': 'main'})}.{signature}",
        f"{header}.{encoded(claims | {'groups': ['8C']})}.{signature}",
        f"{header}.{encoded(claims | {'exp': claims['exp'] + 1})}.{signature}",
        teacher.removesuffix(signature),
        jwt.encode(claims, None, "none"),
        Tokens(SecretStr("another main token"), app_id).mint(reader, later),
        Tokens(SecretStr(MAIN), "another-app").mint(reader, later),
        "é.é.é",
    ]
    for token in refused:
        assert_problem(await school.call("GET /v1/me", token), 401, "Authorization")
    another_workers = Tokens(SecretStr(MAIN), app_id)
    assert (await school.call("GET /v1/me", another_workers.mint(reader, later))).body["role"] == "reader"
    expired = await school.call("GET /v1/me", another_workers.mint(reader, int(time()) - 1))
    assert (expired.status, "expired" in expired.body["detail"]) == (401, True)


async def test_a_token_is_minted_only_as_asked(school):
    token = (await school.mint(role="teacher", groups=["7B", 8], name="Ms Ito", expires_in=90)).body["token"]
    me = (await school.call("GET /v1/me", token)).body
    assert me == {"role": "teacher", "name": "Ms Ito", "groups": ["7B", "8"]}
    assert 0 < jwt.decode(token, options={"verify_signature": False})["exp"] - time() <= 90
    for field, wanted in [
        ("role", {"role": "main"}),
        ("groups", {"role": "teacher"}),
        ("groups", {"role": "reader", "groups": ["7B"]}),
        ("groups", {"role": "teacher", "groups": [f"group {n}" for n in range(1000)]}),
        ("expires_in", {"role": "reader", "expires_in": 0}),
        ("expires", {"role": "reader", "expires": 5}),
    ]:
        assert_problem(await school.mint(**wanted), 400, field)


async def test_no_token_is_minted_without_a_main_one(api):
    assert_problem(await api.request("POST", "/v1/tokens", json={"role": "reader"}), 409)


async def test_tokens_stay_out_of_logs_and_replies(school, caplog):
    caplog.set_level(logging.DEBUG)
    token = school.tokens["teacher"]
    replies = [
        await school.call("GET /v1/me", "teacher", query=f"?token={token}"),
        await school.call("GET /v1/me", token + "x"),
        await school.call("GET /v1/courses", "teacher"),
    ]
    assert [reply.status for reply in replies] == [400, 401, 403]
    for damage in "\x01", "x" * 9000:
        reader, writer = await asyncio.open_connection(*school.api.url.removeprefix("http://").split(":"))
        writer.write(
            f"GET /v1/me HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}{damage}\r\n\r\n".encode()
        )
        assert b" 400 " in await reader.readline()
        writer.close()
    assert "not valid HTTP" in caplog.text
    assert token[:60] not in caplog.text + str([reply.body for reply in replies])
