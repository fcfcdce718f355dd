"""Rosters, a class's figures, homework and overrides, by HTTP."""

from statistics import fmean

import pytest

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.service.web import classes
from tests.service.web.serving import answer, assert_problem, serving


async def names_in(api, group, **query):
    page = (await api.get(f"/v1/groups/{group}/students", **query)).body
    return {row["student_id"]: row["name"] for row in page["students"]}


async def test_a_roster_replaces_the_last_and_is_rebuilt_with_the_table(live):
    async with serving(live) as api:
        await api.roster("7B", {"a": "Ada", "b": "Bo", "c": None})
        await api.roster("8C", {"b": "Bo"})
        assert await names_in(api, "7B") == {"a": "Ada", "b": "Bo", "c": None}
        await api.roster("7B", {"a": "Ada L", "d": "Di"})
    for partition in range(live.settings.partitions):
        await live.table.wipe(partition, await live.table.position(partition), b"")
    async with serving(live) as api:
        assert await names_in(api, "7B") == {"a": "Ada L", "d": "Di"}
        counts = [{"group_id": "7B", "students": 2}, {"group_id": "8C", "students": 1}]
        assert (await api.get("/v1/groups")).body == {"groups": counts}
        assert (await api.get("/v1/courses")).body["courses"] == []


async def test_a_name_goes_with_an_erasure(api, memory):
    await api.roster("7B", {"a": "Ada Quill", "b": "Bo"})
    await api.results(answer("a"))
    assert (await api.get("/v1/students/a")).body["name"] == "Ada Quill"
    assert await names_in(api, "7B", search="quill") == {"a": "Ada Quill"}
    assert (await api.request("DELETE", "/v1/students/a?timeout=30")).status == 204
    assert await names_in(api, "7B") == {"b": "Bo"}
    assert await names_in(api, "7B", search="quill") == {}
    assert "Quill" not in repr(memory.table.copies)
    await api.roster("7B", {"a": None})
    assert await names_in(api, "7B") == {"a": None}


async def test_a_large_roster_comes_in_pages_and_can_be_searched(api, monkeypatch):
    names = {f"s{n:04}": f"Zoë {n}" if n % 500 == 7 else f"Pupil {n}" for n in range(1100)}
    await api.roster("all", names)
    found, after = {}, ""
    while after is not None:
        found |= await names_in(api, "all", after=after, limit=500)
        after = (await api.get("/v1/groups/all/students", after=after, limit=500)).body["next_after"]
    assert found == names
    assert (await api.get("/v1/groups/all/skills")).body["students"] == 1100
    monkeypatch.setattr(classes, "_SEARCHED_PER_READ", 100)
    assert [*await names_in(api, "all", search="ZOE")] == ["s0007", "s0507", "s1007"]
    monkeypatch.setattr(classes, "_SEARCHED_PER_PAGE", 600)
    page = (await api.get("/v1/groups/all/students", search="zoe")).body
    assert len(page["students"]) == 2
    assert [*await names_in(api, "all", search="zoe", after=page["next_after"])] == ["s1007"]


@pytest.mark.parametrize("kind", ["groups", "courses"])
async def test_each_skill_has_the_figures_of_its_students_in_natural_order(memory, kind):
    async with serving(memory, Engine(Model.prior("adaptive"))) as api:
        await api.roster("maths", dict.fromkeys("abc"))
        runs = ("a", "unit 10", 1), ("b", "unit 10", 0), ("c", "Unit 2", 1)
        await api.results([answer(s, n, score, n, skills=[k]) for s, k, score in runs for n in range(15)])
        rows = (await api.get(f"/v1/{kind}/maths/students", brief="true")).body["students"]
        summary = (await api.get(f"/v1/{kind}/maths/skills")).body
    assert (summary["students"], [each["skill"] for each in summary["skills"]]) == (3, ["Unit 2", "unit 10"])
    figures = summary["skills"][1]
    assert figures["p_skill"] == pytest.approx(
        fmean(row["skills"][0]["p_skill"] for row in rows[:2]), abs=1e-6
    )
    assert (figures["students"], figures["answers"]) == (2, 30)
    assert {state: count for state, count in figures["states"].items() if count} == {
        "mastered": 1,
        "stuck": 1,
    }


async def test_a_groups_goal_reaches_each_member_and_can_be_moved_and_withdrawn(api):
    async def goals():
        listed = (await api.get("/v1/groups/7B/goals")).body["goals"]
        return [(goal["student_id"], goal["goal_id"], goal["due"][:10]) for goal in listed]

    path = "/v1/groups/7B/goals/week%2F1"
    assert_problem(await api.put(path, {"skills": ["k1"]}), 404, "id")
    await api.roster("7B", dict.fromkeys("ab"))
    reply = await api.put(path, {"skills": ["k1"], "due": "2031-01-08T16:00:00Z"})
    assert (reply.status, reply.body) == (200, {"accepted": 2, "rejected": []})
    await api.roster("7B", dict.fromkeys("abc"))
    await api.put(path, {"skills": ["k1"], "due": "2031-01-09T16:00:00Z"})
    await api.request("DELETE", "/v1/students/b/goals/-?exact_goal=week/1&timeout=30")
    assert await goals() == [("a", "week/1", "2031-01-09"), ("c", "week/1", "2031-01-09")]
    await api.request("DELETE", f"{path}?timeout=30")
    assert await goals() == []


async def test_the_next_task_follows_a_goal_a_policy_and_exclusions(memory):
    items = [Item("easy, too", ("b",), -1.5), Item("even", ("b",), 0.6), Item("first", ("a",))]

    async def task(**query):
        return (await api.get("/v1/students/s1/next", **query)).body["tasks"][0]

    async with serving(memory, Engine(Model.prior("adaptive"), Catalog(items, [("b", "a")]))) as api:
        locked = await task(skills="b")
        assert (locked["item_id"], locked["obstacle"], locked["blocked_by"]) == (None, "locked", "a")
        await api.put("/v1/students/s1/goals/g", {"skills": ["b"]})
        assert [(await task(goal_id="g"))[name] for name in ("item_id", "goal_id")] == ["easy, too", "g"]
        assert (await task(policy="assess"))["item_id"] == "even"
        assert (await task(exclude="easy, too"))["item_id"] == "even"
        assert (await task(policy="assess", exclude="first,even"))["item_id"] == "easy, too"
        assert_problem(await api.get("/v1/students/s1/next", goal_id="h"), 400)
        assert_problem(await api.get("/v1/students/s1/next", policy="cram"), 400, "policy")


async def test_one_groups_goal_does_not_replace_anothers(api):
    await api.roster("7B", dict.fromkeys("ab"))
    await api.roster("club", dict.fromkeys("bc"))
    await api.put("/v1/groups/7B/goals/week3", {"skills": ["k1"]})
    assert_problem(await api.put("/v1/groups/club/goals/week3", {"skills": ["k2"]}), 409, "goal")
    assert (await api.get("/v1/students/b")).body["goals"][0]["skills"] == ["k1"]
    assert (await api.put("/v1/groups/7B/goals/week3", {"skills": ["k2"]})).status == 200


async def test_an_override_counts_once_and_can_be_undone(api):
    async def standing():
        return (await api.get("/v1/students/s1")).body["skills"][0]

    await api.results(answer(score=0))
    setting = {"state": "mastered", "by": "Ms Ito", "event_id": "t1"}
    assert (await api.put("/v1/students/s1/skills/k0", setting)).status == 200
    assert [(await standing())[name] for name in ("state", "set_by")] == ["mastered", "Ms Ito"]
    await api.put("/v1/students/s1/skills/k0", {"state": "auto"})
    await api.put("/v1/students/s1/skills/k0", setting)
    assert not (await standing())["mastered"]
    clash = await api.put("/v1/students/s1/skills/k0", {"state": "reset", "event_id": "t1"})
    assert [(each["student_id"], each["cause"]) for each in clash.body["rejected"]] == [("s1", "conflict")]


async def test_a_bad_change_is_refused_whole(api, memory):
    await api.roster("7B", {"a": None})
    written = await memory.read("answers")
    for path, body, field in [
        ("groups/7B/members", {"students": [{"student_id": "b"}, {"student_id": "b"}]}, "students"),
        ("groups/7B/members", {"students": [{"student_id": "b"}, {"id": "c"}]}, "students"),
        ("groups/7B/members", {}, "students"),
        ("groups/7B/members", [], None),
        ("groups/7B/goals/g", {"skills": []}, "skills"),
        ("groups/7B/goals/g", {"skills": ["k0", "kO"]}, "skills"),
        ("groups/7B/goals/g", {"skills": ["k0"], "due": "Friday"}, "due"),
        ("groups/7B/goals/g", {"skills": ["k0"], "policy": "cram"}, "policy"),
        ("students/a/skills/k0", {"state": "known"}, "state"),
        ("students/a/skills/kO", {"state": "mastered"}, "skill"),
    ]:
        assert_problem(await api.put(f"/v1/{path}", body), 400, field)
    assert await memory.read("answers") == written


async def test_items_come_with_their_titles(memory):
    catalog = Catalog([Item("q0", ("k0",), title="Halves"), Item("q1", ("k0",), title="Thirds")])
    async with serving(memory, Engine(Model.prior("adaptive"), catalog)) as api:
        await api.results(answer())
        assert (await api.get("/v1/students/s1")).body["titles"] == {"q0": "Halves"}
        assert (await api.get("/v1/students/s1/next")).body["titles"] == {"q1": "Thirds"}
