"""An app that release 0.1 ran goes on whole. `benchmarks/upgrade.py` runs the two releases side by side.

The sample is the compacted state topic that a worker of that release wrote, with what its API then said of
each student, and its mastery events. "long" gave 5,300 answers, more than it remembered ids. "gone", "back"
and "wild" were erased, the last after an answer dated 2099.
"""

import gzip
import json
import time
from base64 import b64decode
from pathlib import Path

import pytest

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import Entry, Kind
from masterystream.core.models.model import Model
from masterystream.core.state.keys import HEAD_TAG, ITEM_TAG
from masterystream.service.backends.log import TopicPartition
from masterystream.service.commit.checkpoint import CHECKPOINT_KEY
from masterystream.service.ops.erased import Erased
from masterystream.service.ops.merging import merge
from tests.service.live import START, answer
from tests.service.web.serving import serving

SAMPLE = json.loads(gzip.decompress(Path(__file__).with_name("app-1.json.gz").read_bytes()))
STUDENTS, ERASED = SAMPLE["students"], ("gone", "wild")
MINUTE = 60_000_000


def as_sent(student, number):
    return answer(student, number, time=START + number * MINUTE)


def today(student, number, item=0):
    return answer(student, number, item=item, time=time.time_ns() // 1000)


async def upgraded(live):
    topic = live.settings.topics.state
    await live.log.create(topic, 3, compacted=True)
    for number in range(3):
        records = [
            (b64decode(key), b64decode(value), ()) for at, key, value in SAMPLE["state"] if at == number
        ]
        await live.log.append(TopicPartition(topic, number), records)
    return serving(live, Engine(Model.prior()))


def verdicts(student):
    return [(each["skill"], each["attempts"], each["mastered"], each["stuck"]) for each in student["skills"]]


async def causes(live, count):
    return [letter["cause"] for letter in await live.expect("dead-letters", count)]


async def test_every_student_is_as_they_were_and_nothing_is_announced_again(live):
    async with await upgraded(live) as api:
        for _ in "as they were stored", "once they have been written again":
            for student_id, old in STUDENTS.items():
                new = (await api.get(f"/v1/students/{student_id}")).body
                for field in ("sequence", "timestamp", "course_id", "courses"):
                    assert new[field] == old[field]
                assert verdicts(new) == verdicts(old)
                for now, then in zip(new["skills"], old["skills"], strict=True):
                    assert now["p_skill"] == pytest.approx(then["p_skill"], abs=0.05)
                assert [[each["sequence"], each["item_id"], each["score"]] for each in new["recent"]] == old[
                    "recent"
                ]
            assert [(await api.get(f"/v1/students/{each}")).status for each in ERASED] == [404, 404]
            assert await live.store.courses() == {"maths": 6, "physics": 1}
            now = time.time_ns() // 1000
            await live.count([Entry(each, "r", time=now, kind=Kind.RECOMPUTE) for each in STUDENTS])
    await live.expect("beliefs", len(STUDENTS))
    assert SAMPLE["announced"]
    assert [(event["student_id"], event["type"]) for event in await live.read("mastery")] == [
        ("backfilled", "mastery.reached")  # which that release had yet to announce
    ]


async def test_ids_and_erasures_are_remembered(memory):
    async with await upgraded(memory):
        await memory.count([as_sent("long", n) for n in range(1300, 5300)])
        await memory.count([*(as_sent("007", n) for n in range(150)), as_sent("back", 100)])
        assert await memory.read("beliefs") == await memory.read("dead-letters") == []

        wild = answer("wild", 40, time=4_070_908_800_000_000)
        await memory.count([as_sent("gone", 0), as_sent("back", 0), wild])
        await memory.count([as_sent("long", 0), Entry("007", "r", kind=Kind.VOID, target="e0")])
        assert sorted(await causes(memory, 5)) == ["before_history"] * 2 + ["student_erased"] * 3

        await memory.count([today(student, 9999) for student in ("long", *ERASED)])
        await memory.count([Entry("long", "r", kind=Kind.VOID, target="e9999")])
    sequences = [(event["student_id"], event["sequence"]) for event in await memory.read("beliefs")]
    assert sorted(sequences) == [("gone", 1), ("long", 5300), ("long", 5301), ("wild", 1)]


@pytest.mark.parametrize("answers_first", [False, True])
async def test_an_erasure_leaves_no_old_page_behind(live, answers_first):
    everyone = [*STUDENTS, *ERASED]
    async with await upgraded(live):
        await live.count([today(student, 9999) for student in everyone if answers_first])
        await live.count([Entry(each, time=time.time_ns() // 1000, kind=Kind.ERASURE) for each in everyone])
        assert await live.store.courses() == {}
    latest = {}
    for tp in (TopicPartition(live.settings.topics.state, number) for number in range(3)):
        async for records in live.log.read(tp, *await live.log.bounds(tp)):
            latest |= {record.key: record.value for record in records if record.key != CHECKPOINT_KEY}
    left = {key: value for key, value in latest.items() if value is not None and key[0] != ITEM_TAG}
    assert [key[0] for key in left] == [HEAD_TAG] * len(everyone)
    assert not any(b"maths" in value or b"k0" in value for value in left.values())


async def test_a_dump_knows_whom_that_release_erased(memory):
    await upgraded(memory)
    erased = await Erased.read(memory.log, memory.settings.topics.state)
    entries = [as_sent("gone", 0), as_sent("back", 0), as_sent("back", 100), as_sent("007", 0)]
    assert [*map(erased.what_stays, entries)] == [None, None, *entries[2:]]


async def test_a_student_with_no_history_can_take_anothers_but_not_give_theirs(memory):
    async with await upgraded(memory) as api:
        await memory.count([today("new", 0), today("new", 1000)])
        with pytest.raises(MasteryError, match="Merge the other way round"):
            await merge(memory.store, api.worker.engine, "007", "new", 60)
        assert await merge(memory.store, api.worker.engine, "new", "007", 60) == (2, 1)
        assert (await api.get("/v1/students/007")).body["sequence"] == 152
        assert (await api.get("/v1/students/007/history")).body["complete"] is False
