"""Reading and erasing students, and listing courses."""

import asyncio
import time

import pytest

from masterystream import Tracer
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.service.backends.log import home_of
from tests.service.live import CATALOG, answers, engine, until
from tests.service.web.serving import answer, assert_problem, path_of, serving

AWKWARD_IDS = [
    "a/b?c",
    "<img src=x onerror=alert(1)>",
    "%2F",
    "100%",
    "{x}",
    "a b+c#d",
    "a\nb",
    "-",
    "x/next",
]
READS = ["/v1/students/s1", "/v1/students/s1/next", "/v1/courses", "/v1/courses/maths/students"]


async def test_reads_agree_with_the_library(api):
    tracer, later = Tracer(catalog=CATALOG), "2024-06-01T00:00:00Z"
    sent = [answer(number=n, score=n % 4 > 0, item=n % 9, timestamp=1_700_000_000 + n) for n in range(300)]
    for each in sent:
        tracer.observe(**each)
    await api.results(sent)

    for query in {}, {"now": later}:
        student = (await api.get("/v1/students/s1", **query)).body
        assert student.items() >= tracer.belief("s1", **query).items()
        tasks = (await api.get("/v1/students/s1/next", k=3, **query)).body["tasks"]
        assert tasks == tracer.next_tasks("s1", k=3, now=query.get("now", time.time()))
    assert [each["item_id"] for each in student["recent"]] == [each["item_id"] for each in sent[-256:]]


async def test_a_new_student_has_a_next_task_and_no_belief(api):
    assert_problem(await api.get("/v1/students/new"), 404, "id")
    tasks = (await api.get("/v1/students/new/next", k=2)).body["tasks"]
    assert [(task["skill"], task["reason"]) for task in tasks] == [("k0", "new_skill"), ("k1", "new_skill")]


async def test_skills_are_repeated_or_parted_by_commas(memory):
    async def first(query):
        return (await api.get(f"/v1/students/new/next?{query}")).body["tasks"][0]["skill"]

    catalog = Catalog(Item(f"q{n}", (skill,)) for n, skill in enumerate(["a", "b", "b,a", "é"]))
    async with serving(memory, Engine(Model.prior(), catalog)) as api:
        assert await first("skills=x&skills=b") == await first("skills=x,b") == "b"
        assert await first("skills=b,a") == "b,a"
        assert await first("skills=e%CC%81") == "é"
        assert await first("skills=") == "a"


async def test_a_bad_parameter_is_named(api):
    for query, field in [
        ("k=0", "k"),
        ("k=101", "k"),
        ("k=1&k=2", "k"),
        ("now=soon", "now"),
        ("now=0001-01-01T00:00:00%2B10:00", "now"),
        ("skills=a%00", "skills"),
        ("exact_id=" + "x" * (MAX_ID_LENGTH + 1), "exact_id"),
    ]:
        assert_problem(await api.get(f"/v1/students/s1/next?{query}"), 400, field)
    assert_problem(await api.get("/v1/courses/maths/students", limit=501), 400, "limit")
    assert_problem(await api.get("/v1/teachers"), 404)
    assert_problem(await api.request("PUT", "/v1/students/s1"), 405)


async def test_any_id_can_be_read_and_erased(live):
    ids = [*AWKWARD_IDS, "𝑥" * MAX_ID_LENGTH]
    paths = {each: path_of(each) for each in ids} | {"..": "/v1/students/-?exact_id=.."}
    async with serving(live) as api:
        await api.results([answer(each) for each in paths])
        listed = (await api.get("/v1/courses/maths/students")).body["students"]
        assert [row["student_id"] for row in listed] == sorted(paths)
        assert (await api.request("DELETE", "/v1/students/-?exact_id=")).status == 400
        assert (await api.request("DELETE", "/v1/students/nobody?exact_id=100%25")).status == 204
        for student_id, path in paths.items():
            assert (await api.get(path)).body["student_id"] == student_id
            assert (await api.request("DELETE", path)).status == 204
            assert (await api.get(path)).status == 404
        assert (await api.get("/v1/courses")).body["courses"] == []
        assert {event["type"] for event in await live.expect("mastery", len(paths) + 1)} == {"student.erased"}


async def test_a_course_comes_in_pages(live):
    ids = [f"s{n:02}" for n in range(12)]
    async with serving(live) as api:
        await api.results([*(answer(each) for each in ids), answer("loner", course_id=None)])
        courses = (await api.get("/v1/courses")).body["courses"]
        assert courses == [{"course_id": "", "students": 1}, {"course_id": "maths", "students": 12}]
        pages, after = [], ""
        while after is not None:
            page = (await api.get("/v1/courses/maths/students", limit=4, after=after)).body
            pages.append([row["student_id"] for row in page["students"]])
            after = page["next_after"]
        assert pages == [ids[:4], ids[4:8], ids[8:]]
        (row,) = (await api.get("/v1/courses/-/students", exact_id="")).body["students"]
        skills = (await api.get("/v1/students/loner")).body["skills"]
        assert row == {"student_id": "loner", "name": None, "skills": skills}


async def test_a_page_asked_for_again_follows_every_change(api):
    changes = [answer("a"), answer("b"), answer("a", 2, 0), {"type": "student.erase", "student_id": "b"}]
    changes += [answer("b", score=0, item=1, timestamp="2999-01-01"), answer("a", 3, timestamp="2020-01-01")]
    for change in changes:
        await api.results(change)
        for query in {}, {}, {"now": "2030-01-01"}:
            students = {each: await api.get(path_of(each), **query) for each in "ab"}
            expected = {each: reply.body["skills"] for each, reply in students.items() if reply.status == 200}
            rows = (await api.get("/v1/courses/maths/students", **query)).body["students"]
            assert {row["student_id"]: row["skills"] for row in rows} == expected


@pytest.mark.parametrize("name", MODEL_NAMES)
async def test_the_pages_that_reads_leave_out_change_nothing(memory, monkeypatch, name):
    async def spying(partition, keys):
        tags.update(key[:1] for key in keys)
        return await read(partition, keys)

    tracer, read, tags = Tracer(Model.prior(name), catalog=CATALOG), memory.table.read, set()
    sent = [answer(number=n, score=n % 90 < 70, item=n % 18) for n in range(300)]
    for each in sent:
        tracer.observe(**each)
    async with serving(memory, engine(name)) as api:
        await api.results(sent)
        monkeypatch.setattr(memory.table, "read", spying)
        (row,) = (await api.get("/v1/courses/maths/students")).body["students"]
        assert not tags & {b"I", b"R", b"N"}
        assert row["skills"] == tracer.belief("s1")["skills"]
        assert (await api.get("/v1/students/s1/next", k=3)).body["tasks"] == tracer.next_tasks("s1", k=3)


async def test_a_course_shows_its_own_skills_in_teaching_order(memory):
    items = [Item("q0", ("b",), None, ("maths",)), Item("q1", ("a",), None, ("maths",))]
    items += [Item("q2", ("verbs",), None, ("latin",)), Item("q3", ("shared",))]
    async with serving(memory, Engine(Model.prior(), Catalog(items))) as api:
        await api.results([answer(item=2, course_id="latin"), answer(number=2, item=9, skills=["unlisted"])])
        page = (await api.get("/v1/courses/maths/students")).body
    assert page["skills"] == ["b", "a", "shared", "unlisted"]
    assert [skill["skill"] for skill in page["students"][0]["skills"]] == ["unlisted"]


async def test_any_worker_answers_for_any_student(real):
    ids = [f"s{n}" for n in range(9)]
    assert {home_of(each, 3) for each in ids} == {0, 1, 2}

    async def shared():
        counts = sorted(len(api.worker.consumer.statuses()) for api in (one, other))
        return counts == [1, 2] and not one.worker.consumer.problems() + other.worker.consumer.problems()

    async with serving(real) as one, serving(real) as other:
        await until(shared)
        for number, api in enumerate((one, other), 1):
            results = await api.results([answer(each, number) for each in ids])
            assert [result["belief"]["sequence"] for result in results] == [number] * len(ids)
        for path in [*READS, *map(path_of, ids)]:
            first, second = await one.get(path), await other.get(path)
            assert (first.status, first.body) == (200, second.body)


async def test_while_redis_is_rebuilt_reads_say_503_and_never_unknown(real, monkeypatch):
    write, may_copy = real.table.write, asyncio.Event()

    async def held_back(*arguments):
        await may_copy.wait()
        await write(*arguments)

    async def every_read_is_refused():
        for path in READS:
            reply = await api.get(path)
            assert_problem(reply, 503)
            assert reply.headers["Retry-After"]

    async def restoring():
        return await real.table.position(home_of("s1", 3)) is not None

    async def restored():
        replies = [await api.get(path) for path in READS]
        assert {reply.status for reply in replies} <= {200, 503}
        return [reply.body for reply in replies] == before

    async with serving(real) as api:
        await real.count(answers(200))
        before = [(await api.get(path)).body for path in READS]
        monkeypatch.setattr(real.table, "write", held_back)
        await real.table.client.delete(*await real.table.client.keys(f"{real.settings.app_id}:*"))
        await every_read_is_refused()
        await until(restoring)
        await every_read_is_refused()
        may_copy.set()
        await until(restored)
