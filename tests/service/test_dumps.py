"""`dump`, `export --history` and `merge`, run as a user would, on real Kafka and Redis."""

import json
import time

import orjson
import polars as pl
from msgspec.structs import replace

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME, RETRY, Entry, Kind
from masterystream.core.state.history.timeline import DAY
from masterystream.events.inputs.parser import encode_entry
from masterystream.events.inputs.records import parse_fields
from masterystream.service.backends.log import home_of
from tests.service.live import answer, answers, engine, events_in, save

FORMATS = ("jsonl", "csv", "parquet")
TOPICS = ("answers", "beliefs", "mastery", "recommendations", "dead-letters")


def now():
    return time.time_ns() // 1000


def of_every_kind(student):
    """Among them a late answer, and a clock that runs three days fast until a right one shows it up."""
    context = {"lesson": '=1, "é"\n', "marks": [1, 2.5, 1e-9, None, {"big": 2**60}]}
    others = [
        {"type": "answer.corrected", "answer_id": "e1", "score": 0.25},
        {"type": "answer.voided", "answer_id": "e2"},
        {"type": "answer.voided", "answer_id": "e7", "report_if_unknown": True},
        {"type": "skill.set", "skill": "k0", "state": "reset", "by": "007"},
        {"type": "skill.set", "skill": "k1", "state": "mastered"},
        {"type": "student.recompute"},
        {"type": "group.joined", "group_id": "7B", "name": "=Ada"},
        {"type": "group.joined", "group_id": "007"},
        {"type": "group.left", "group_id": "007"},
        {
            "type": "goal.set",
            "goal_id": "g1",
            "skills": ["k0", "k2"],
            "due": "2024-01-01",
            "policy": "assess",
        },
        {"type": "goal.set", "goal_id": "g2", "skills": ["k1"]},
        {"type": "goal.cleared", "goal_id": "g2"},
        {"item_id": "q0", "score": 1, "context": context, "goal_id": "g1"},
    ]
    return [
        *(answer(student, n, item=n % 2) for n in (5, 1, 2, 3)),
        *(parse_fields({"student_id": student, "event_id": n, **each}) for n, each in enumerate(others)),
        answer(student, 7),
        answer(student, 8, flags=RETRY),
        answer(student, 9, time=now() + 3 * DAY, score=0.0),
        answer(student, 10, time=now()),
    ]


async def test_a_dump_of_answers_replays_to_the_live_events_in_every_format(command, real, tmp_path):
    save(tmp_path / "history.jsonl", answers(150))
    await command("publish", "history.jsonl", "--backfill")
    awkward = [
        answer("=1+1", 5),
        answer("=1+1", 2),
        answer("007", 1, time=NO_TIME),
        answer("=1+1", 2, item=1),
    ]
    unmet = Entry("s1", time=now(), kind=Kind.ERASURE, choice=999)
    async with real.worker(Engine(engine().model)):
        await real.put(0, b"not json")
        # A student whose answers are on two partitions.
        await real.put((home_of("roamer", 3) + 1) % 3, encode_entry(answer("roamer", 0)))
        await real.expect("beliefs", 151)
        await real.count([*answers(100, first=150), *awkward, *of_every_kind("all"), unmet])
        await real.count([answer("roamer", 1, score=0.0)])
        await real.expect("dead-letters", 4)
    for extension in FORMATS:
        dumped = await command("dump", "answers", "-o", f"answers.{extension}")
        assert "invalid: 1" in dumped.stderr
        await command("replay", f"answers.{extension}", "-o", "replayed.jsonl")
        assert events_in(tmp_path / "replayed.jsonl") == await real.events()
    await command("dump", "dead-letters", "-o", "letters.csv")
    causes = set(pl.read_csv(tmp_path / "letters.csv")["cause"])
    assert causes == {"not_json", "conflict", "unknown_answer", "history_changed"}


async def test_no_dump_holds_what_an_erasure_removed_and_the_rest_still_replays(command, real, tmp_path):
    def secret(student):
        entries = [answer(student, n, course="secret") for n in range(20)]
        wild = answer(student, 20, course="secret", time=now() + 999 * DAY)
        setting = Entry(student, "r", skills="secret", kind=Kind.SETTING, choice=1)
        return [*entries, wild, setting, replace(entries[0], score=0.0)]

    gone, back, joined = secret("gone"), secret("back"), [answer("joined", n) for n in range(3)]
    async with real.worker(Engine(engine().model)):
        await real.count([*gone, *back, *joined, *answers(30)])
        await real.put(home_of("gone", 3), b'{"student_id": "gone", "secret', b"kept")
        await real.expect("dead-letters", 4)
        await command("erase", "gone")
        await command("erase", "back")
        await command("merge", "joined", "s1")
        returning = [answer("back", n, time=now()) for n in range(20)]
        await real.count([*gone, *returning, Entry("back", "v", kind=Kind.VOID, target="e3"), *back[:21]])
    for topic in TOPICS:
        assert "as erased" in (await command("dump", topic, "-o", f"{topic}.jsonl")).stderr
        assert "secret" not in (tmp_path / f"{topic}.jsonl").read_text()
    rows = pl.read_ndjson(tmp_path / "answers.jsonl", infer_schema_length=None)
    for student in ("gone", "joined"):
        assert rows.filter(student_id=student)["type"].to_list() == ["student.erase"]
    assert rows.filter(student_id="back").height == 22
    assert "kept" in (tmp_path / "dead-letters.jsonl").read_text()
    await command("replay", "answers.jsonl", "-o", "replayed.jsonl")
    dumped = events_in(*(tmp_path / f"{topic}.jsonl" for topic in TOPICS[1:4]))
    assert events_in(tmp_path / "replayed.jsonl") == dumped


async def test_an_exported_history_replays_to_the_same_student_and_publishes_as_duplicates(
    command, real, tmp_path
):
    async with real.worker(Engine(engine().model)):
        await real.count(of_every_kind("s1"))
        held = json.loads((await command("export", "s1")).stdout)
        for extension in FORMATS:
            await command("export", "s1", "--history", "-o", f"history.{extension}")
            await command("replay", f"history.{extension}", "--students", "students.jsonl")
            rows = map(orjson.loads, (tmp_path / "students.jsonl").read_text().splitlines())
            assert [(row["skill"], row["p_skill"], row["attempts"], row["mastered"]) for row in rows] == [
                (row["skill"], row["p_skill"], row["attempts"], row["mastered"]) for row in held["skills"]
            ]
            await command("publish", f"history.{extension}")
        await real.count([Entry("s1", "last", kind=Kind.RECOMPUTE)])
        assert len((await command("export", "s1", "--history")).stdout.splitlines()) == 22
    assert [letter["cause"] for letter in await real.read("dead-letters")] == ["unknown_answer"]


async def test_a_backfill_behind_a_live_answer_counts(command, real, tmp_path):
    save(tmp_path / "history.jsonl", [answer("s1", n) for n in range(50)])
    async with real.worker(Engine(engine().model)):
        await real.count([answer("s1", 99)])
        assert "Published 50" in (await command("publish", "history.jsonl", "--backfill")).stderr
        await real.expect("beliefs", 51)
        assert json.loads((await command("export", "s1")).stdout)["sequence"] == 51
    assert await real.read("dead-letters") == []
