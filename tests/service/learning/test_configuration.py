"""One configuration for all of an app's workers, and changing it while they run."""

import asyncio
import json
import random

import polars as pl
import pytest

from masterystream import Tracer, replay
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import Entry
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.events.inputs.parser import encode_entry, fields_of
from masterystream.offline.fitting.training import Training
from masterystream.service.backends.log import home_of
from masterystream.service.backends.memory import MemoryLog
from masterystream.service.learning.changes import Change, change
from masterystream.service.learning.follower import Follower
from masterystream.service.learning.topic import ConfigTopic
from tests.service.live import CATALOG, START, answers, events_in, until
from tests.service.web.serving import assert_problem, serving

FILE, OTHER_FILE = Model(start=0.3), Model(start=0.6)
SMALL = Catalog(CATALOG.items[:9])


def untagged(entries):
    """Their skills are the catalog's."""
    for entry in entries:
        entry.skills = ""
    return entries


def edited(edit, **parts):
    return Catalog([edit(item) for item in CATALOG.items], **parts)


def renamed(item):
    return item._replace(skills=("fractions",)) if item.skills == ("k0",) else item


def write(path, catalog):
    rows = [(item.item_id, "~~".join(item.skills), item.difficulty) for item in catalog.items]
    pl.DataFrame(rows, ["item_id", "skills", "difficulty"], orient="row").write_csv(path)


class App:
    """The configuration topic alone."""

    def __init__(self):
        self.log = MemoryLog()

    async def start(self, model=None, catalog=None, learn=True, **rules):
        given = Engine(model or Model(), catalog, Rules(**rules))
        return (await Follower.start(ConfigTopic(self.log, "config"), given, learn)).in_force

    async def apply(self, **parts):
        return await change(ConfigTopic(self.log, "config"), "apply", lambda base: Change(**parts))


async def test_a_plain_restart_undoes_nothing_and_a_new_flag_changes_only_its_own_part():
    app = App()
    await app.start(FILE, CATALOG, criterion=0.9)
    applied = await app.apply(model=OTHER_FILE, catalog=SMALL, rules={"criterion": 0.7})
    assert (await app.start(FILE, CATALOG, criterion=0.9)).revision == applied
    _, engine = await app.start(FILE, CATALOG, criterion=0.8)
    assert engine.config == Engine(OTHER_FILE, SMALL, Rules(0.8)).config


async def test_a_flag_that_is_taken_away_is_undone_but_for_the_catalog():
    app = App()
    assert (await app.start(FILE, CATALOG, policy="assess")).revision.learning == "pinned"
    revision, engine = await app.start()
    assert (revision.learning, engine.config) == ("on", Engine(FILE, CATALOG).config)
    assert (await app.start(learn=False)).revision.learning == "off"
    assert (await app.start(Model("bkt"))).engine.model.name == "bkt"
    assert (await app.start()).engine.model.digest == Model().digest


async def test_taking_a_flag_away_leaves_what_was_applied_since():
    app = App()
    await app.start(FILE, criterion=0.9)
    await app.apply(model=OTHER_FILE, pinned=True, rules={"criterion": 0.7})
    revision, engine = await app.start()
    assert (revision.learning, engine.config) == ("pinned", Engine(OTHER_FILE, None, Rules(0.7)).config)


async def test_changes_made_at_once_all_take_effect(log, app_id):
    first, *others = topics = [ConfigTopic(log, app_id) for _ in range(3)]
    await first.ensure()
    wanted = [Change(model=FILE), Change(catalog=SMALL), Change(rules={"criterion": 0.7})]
    await asyncio.gather(*(change(t, "apply", lambda _, c=c: c) for t, c in zip(topics, wanted, strict=True)))
    await first.refresh()
    assert (await first.engine(first.latest)).config == Engine(FILE, SMALL, Rules(0.7)).config
    assert all(other.revisions == first.revisions[: len(other.revisions)] for other in others)


async def test_a_model_and_a_catalog_of_100_000_items_fit_through_kafka(real):
    draw = random.Random(0)
    items = [Item(f"{draw.getrandbits(128):032x}", (f"k{n % 500}",), draw.random()) for n in range(100_000)]
    log = {"student_id": "s", "item_id": [i.item_id for i in items], "skills": "k0", "score": 1.0}
    training = Training(pl.DataFrame(log))
    model = Model.of(training.parameters(Model()), training.skill_names, training.item_skills)
    topic, catalog = ConfigTopic(real.log, real.settings.topics.config), Catalog(items)
    await topic.ensure()
    revision = await change(topic, "apply", lambda base: Change(model, catalog))
    assert min(revision.model.pieces, revision.catalog.pieces) > 4  # over a megabyte each
    assert (await topic.model(revision.model)).digest == model.digest
    assert (await topic.catalog(revision.catalog)).items == items


async def test_a_deleted_topic_is_written_again_from_a_running_worker(memory):
    async with memory.worker(Engine(FILE, CATALOG)) as worker:
        del memory.log.topics[memory.settings.topics.config]
        topic = ConfigTopic(memory.log, memory.settings.topics.config)
        await until(topic.read_if_present)
        assert (await topic.engine(topic.latest)).config == worker.engine.config


EDITS = {
    "renaming": edited(renamed, former_names={"fractions": ["k0"]}),
    "re-tagging": edited(lambda item: item._replace(skills=("k1", "k2")) if item.item_id == "q0" else item),
    "retiring": edited(lambda item: item._replace(active=item.item_id > "q2")),
    "voiding": edited(lambda item: item._replace(void=item.item_id == "q3")),
}


@pytest.mark.parametrize("edit", EDITS)
async def test_a_new_catalog_ends_with_the_beliefs_of_a_replay_under_it(memory, edit):
    entries, catalog = untagged(answers(300, students=4)), EDITS[edit]
    async with serving(memory) as api:
        await memory.count(entries[:250])
        told = {s["skill"] for s in (await api.get("/v1/students/s0")).body["skills"] if s["mastered"]}
        reply = await api.request("PUT", "/v1/catalog", json=catalog.to_dict())
        assert (reply.status, reply.body["applied"], reply.body["warnings"]) == (200, True, [])
        assert (await api.get("/v1/catalog")).body == catalog.to_dict()
        await memory.count([entry for entry in entries[250:] if entry.student_id != "s0"])

        tracer, figures = Tracer(catalog=catalog), ("skill", "attempts", "p_skill", "low", "high")
        for entry in entries[:250] + [entry for entry in entries[250:] if entry.student_id != "s0"]:
            tracer.observe(**fields_of(entry))
        for student in ("s0", "s1", "s2", "s3"):
            live = (await api.get(f"/v1/students/{student}")).body["skills"]
            due = tracer.belief(student)["skills"]
            assert [[*map(s.get, figures)] for s in live] == [[*map(s.get, figures)] for s in due]
            offered = {
                t["item_id"] for t in (await api.get(f"/v1/students/{student}/next", k=18)).body["tasks"]
            }
            assert not offered & {item.item_id for item in catalog.items if item.void or not item.active}
        kept = {s["skill"] for s in (await api.get("/v1/students/s0")).body["skills"] if s["mastered"]}
    now_called = {"k0": "fractions"} if edit == "renaming" else {}
    assert kept >= {now_called.get(skill, skill) for skill in told} != set()


async def test_a_dry_run_warns_of_a_skill_that_would_disappear_and_changes_nothing(memory):
    async with serving(memory) as api:
        await memory.count(untagged(answers(300, students=4)))
        before = api.worker.engine.config
        found = (await api.request("PUT", "/v1/catalog?dry_run=true", json=edited(renamed).to_dict())).body
        assert (found["applied"], api.worker.engine.config) == (False, before)
        assert len(api.worker.follower.topic.revisions) == 1
    assert found["items"] == {"retagged": {"count": 3, "first": ["q0", "q6", "q12"]}}
    assert {how: names["first"] for how, names in found["skills"].items()} == {
        "added": ["fractions"],
        "removed": ["k0"],
    }
    assert found["verdicts"]["students"] == 4
    (warning,) = found["warnings"]
    assert "4 of 4 students" in warning
    assert "'k0' among the former_names of 'fractions'" in warning


async def test_a_bad_catalog_is_refused_whole_with_every_fault(memory):
    items = [{"item_id": "a", "skills": ["k"], "guess": 2}, {"item_id": "a", "skills": ["k"]}]
    async with serving(memory) as api:
        reply = await api.request("PUT", "/v1/catalog", json={"items": items, "prerequisites": {"k": ["x"]}})
        assert reply.status == 400
        assert all(fault in reply.body["detail"] for fault in ("guess", "listed 2 times", "prerequisite 'x'"))
        for body in (
            [],
            {"items": []},
            {"items": 3},
            {"items": [{"id": 1}]},
            {"items": items, "criteria": 1},
        ):
            assert_problem(await api.request("PUT", "/v1/catalog", json=body), 400)
        csv = {"Content-Type": "text/csv"}
        assert_problem(await api.request("PUT", "/v1/catalog", data="a,b\n1,2\n", headers=csv), 400)
        assert (await api.get("/v1/catalog")).body == CATALOG.to_dict()

        await api.request("PUT", "/v1/catalog", data="item_id,skills,title\nq,k,Halves\n", headers=csv)
        assert api.worker.engine.catalog.items == [Item("q", ("k",), title="Halves")]


async def test_a_table_of_items_alone_leaves_the_skills_what_they_had(memory):
    parts = {"criteria": {"b": 0.9, "c": 0.7}, "former_names": {"a": ["old"]}}
    old = Catalog([Item(f"q{s}", (s,)) for s in "abc"], {"b": ["a", "c"]}, **parts)
    async with serving(memory, Engine(Model(), old)) as api:
        table = {"data": "item_id,skills\nqa,a\nqb,b\n", "headers": {"Content-Type": "text/csv"}}
        await api.request("PUT", "/v1/catalog", **table)
        new = (await api.get("/v1/catalog")).body
        assert [new[part] for part in ("prerequisites", *parts)] == [{"b": ["a"]}, {"b": 0.9}, {"a": ["old"]}]
        reply = await api.request("PUT", "/v1/catalog", json={"items": new["items"], "former_names": {}})
        assert reply.body["settings"] == ["The former_names change for 1 of the skills."]
        assert (await api.get("/v1/catalog")).body == new | {"former_names": {}}


async def test_the_commands_change_a_running_app_and_its_dump_replays_to_its_events(real, command, tmp_path):
    entries = untagged(answers(600))
    write(tmp_path / "items.csv", EDITS["re-tagging"])
    (tmp_path / "bad.csv").write_text("item_id,skills,guess\nq,k,7\n")
    FILE.save(tmp_path / "model.json")

    async with real.worker() as worker:

        async def count_after(number, *arguments):
            revision = worker.follower.in_force.revision.number + 1
            await command(*arguments)

            async def switched():
                return worker.follower.in_force.revision.number == revision

            await until(switched)
            await count(number)

        async def count(number):
            """One student's answers take the wrong partition, several to a record, and are forwarded."""
            some = entries[100 * number : 100 * number + 100]
            await real.count([entry for entry in some if entry.student_id != "s0"])
            await real.put(away, b"[%b]" % b",".join(encode_entry(e) for e in some if e.student_id == "s0"))
            await real.expect("beliefs", 100 * number + 100)

        away = (home_of("s0", 3) + 1) % 3
        await count(0)
        faults = (await command("apply", "--catalog", "bad.csv", "--criterion", "85", status=1)).output
        assert "guess" in faults and "criterion is 85" in faults
        assert "retagged: 1 (q0)" in (await command("apply", "--catalog", "items.csv", "--dry-run")).stdout
        await count_after(1, "apply", "--catalog", "items.csv")
        await count_after(2, "apply", "--model-file", "model.json", "--criterion", "0.8")
        await count_after(3, "apply", "--model", "bkt")
        await count_after(4, "models", "use", FILE.digest[:6])
        assert worker.engine.config == Engine(FILE, EDITS["re-tagging"], Rules(0.8)).config
        assert f"* {FILE.digest}" in (await command("models")).stdout
        await command("models", "export", "-o", "exported.json")
        assert Model.load(tmp_path / "exported.json").digest == FILE.digest
        await real.expect("recommendations", 500)

    live = await real.events()
    assert len({event["config"] for events in live.values() for event in events}) == 4
    for name in ("dump.jsonl", "dump.csv", "dump.parquet"):
        await command("dump", "answers", "-o", name)
        await command("replay", name, "-o", "events.jsonl")
        assert events_in(tmp_path / "events.jsonl") == live

    assert set(replay(tmp_path / "dump.jsonl", OTHER_FILE).events["model"]) == {OTHER_FILE.digest}
    rows = (tmp_path / "dump.jsonl").read_text().splitlines()
    (tmp_path / "cut.jsonl").write_text(
        "\n".join(row for row in rows if not json.loads(row)["configuration"])
    )
    with pytest.raises(MasteryError, match="lacks the configuration"):
        replay(tmp_path / "cut.jsonl")


async def test_recompute_announces_what_a_change_made_of_every_student_but_the_erased(real, command):
    entries = [
        Entry(f"s{s}", f"e{n}", f"q{6 * n % 18}", "", "", 1.0, START + n) for s in range(7) for n in range(9)
    ]
    async with real.worker(Engine(Model(), CATALOG, Rules(0.999))):
        await real.count(entries)
        await command("erase", "s6")
        assert "6 become mastered" in (await command("apply", "--criterion", "0.5")).stdout
        assert "Recomputed 6 students" in (await command("recompute")).output
        reached = [e for e in await real.expect("mastery", 7) if e["type"] == "mastery.reached"]
    assert sorted((e["student_id"], e["cause"]) for e in reached) == [
        (f"s{s}", "configuration") for s in range(6)
    ]
