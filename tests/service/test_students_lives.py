"""Erasure, backfill and refusals, as the live service handles them."""

import time
from copy import deepcopy

import orjson
import pytest
from msgspec.structs import replace

from masterystream.core.inputs.entry import BACKFILL, Entry, Kind
from masterystream.core.state import pages
from masterystream.core.state.keys import head_key, student_of
from masterystream.events.inputs.parser import encode_entry
from masterystream.events.outputs import views
from masterystream.service.backends.log import home_of
from masterystream.service.errors import Restoring
from tests.service.live import answer, answers, engine, until


def erasure(student):
    return Entry(student, time=time.time_ns() // 1000, kind=Kind.ERASURE)


def stored_keys(live, student):
    return [key for copy in live.table.copies.values() for key in copy.records if student_of(key) == student]


async def test_erasure_removes_pages_and_enrolments_and_old_answers_cannot_undo_it(live):
    history = [answer("gone", n, item=n % 18) for n in range(80)]
    async with live.worker():
        await live.count([*history, answer("stays", 0)])
        assert await live.store.enrolled("maths") == ["gone", "stays"]
        await live.count([erasure("gone"), *history])
        letters = await live.expect("dead-letters", 80)
        students = await live.store.load(engine().new_students(), ["gone"])
        assert views.belief(engine(), students, "gone") is None
        assert await live.store.courses() == {"maths": 1}
    assert (await live.read("mastery"))[-1]["type"] == "student.erased"
    assert {(letter["cause"], letter["original"]) for letter in letters} == {("student_erased", None)}


@pytest.mark.parametrize("partition", range(3))
@pytest.mark.parametrize(
    ("key", "value"),
    [
        (None, b'{"event_id": "x", "student_id": "gone", "item_id": "q", "score": "private"}'),
        (b"gone", b'{"student_id": "gone", "private'),
        (b"gone", b'{"event_id": "x", "item_id": "q", "score": 1, "timestamp": "private"}'),
        (None, b'[{"event_id": "private", "student_id": "gone", "item_id": "q", "score": 1}]'),
    ],
)
async def test_no_dead_letter_quotes_an_erased_student(memory, partition, key, value):
    async with memory.worker(cache_mb=0):
        await memory.count([erasure("gone")])
        await memory.put(partition, value, key=key)
        (letter,) = await memory.expect("dead-letters", 1)
    assert letter["original"] is None
    assert b"private" not in orjson.dumps(letter)
    assert b"gone" not in orjson.dumps(letter)


async def test_a_refusal_from_a_shared_record_holds_only_its_own_answer(memory):
    refused, other = answer("late", 9, score=0.0), answer("private", 0)
    async with memory.worker(partitions=1):
        await memory.count([answer("late", 9)])
        both = b"[%s,%s]" % (encode_entry(refused), encode_entry(other))
        await memory.put(0, both)
        (letter,) = await memory.expect("dead-letters", 1)
    assert (letter["cause"], letter["original"]) == ("conflict", encode_entry(refused).decode())


async def test_a_faulty_event_costs_its_neighbours_nothing_and_exposes_none_of_them(memory):
    faulty = {"event_id": "x", "student_id": "careless", "item_id": "q", "score": 7}
    members = [encode_entry(answer("gone", 0)), orjson.dumps(faulty), b"7", encode_entry(answer("sound", 0))]
    async with memory.worker(partitions=1):
        await memory.count([erasure("gone")])
        await memory.put(0, b"[%s]" % b",".join(members))
        letters = await memory.expect("dead-letters", 3)
    assert {letter["cause"]: letter["original"] for letter in letters} == {
        "invalid_field": orjson.dumps([faulty]).decode(),
        "not_an_object": "[7]",
        "student_erased": None,
    }
    assert [belief["student_id"] for belief in await memory.read("beliefs")] == ["sound"]


async def test_an_old_copy_of_the_table_loses_an_erased_students_pages_even_if_tombstones_expired(memory):
    async with memory.worker():
        await memory.count([answer("gone", n, item=n % 18) for n in range(80)])
        backup = deepcopy(memory.table.copies)
        assert len(stored_keys(memory, "gone")) > 5
        await memory.count([erasure("gone")])
    for partition in memory.log.topics[memory.settings.topics.state]:
        partition.compact()
        partition.records = [record for record in partition.records if record.value is not None]
    memory.table.copies = backup
    async with memory.worker() as worker:
        await worker.ready()
        assert await memory.store.enrolled("maths") == []
    assert stored_keys(memory, "gone") == [head_key("gone")]


async def test_backfill_stays_backfill_when_forwarded_and_the_next_live_answer_announces(memory):
    history = [replace(answer("s1", n, flags=BACKFILL), item_id=f"old {n}") for n in range(30)]
    async with memory.worker():
        elsewhere = (home_of("s1", 3) + 1) % 3
        await memory.put(elsewhere, *map(encode_entry, history), headers=[("masterystream-backfill", b"")])
        await memory.expect("beliefs", 30)
        assert await memory.read("mastery") == await memory.read("recommendations") == []
        await memory.count([answer("s1", 30)])
    assert [event["type"] for event in await memory.read("mastery")] == ["mastery.reached"]
    await memory.expect_replay([*history, answer("s1", 30)])


async def test_a_courses_students_come_in_pages_across_partitions(live):
    students = sorted(f"s{n}" for n in range(25))
    async with live.worker():
        await live.count([*(answer(student, 0) for student in students), answer("loner", 0, course="")])
        assert await live.store.courses() == {"": 1, "maths": 25}
        assert await live.store.enrolled("maths", limit=10) == students[:10]
        assert await live.store.enrolled("maths", students[9], 100) == students[10:]


async def test_a_wiped_table_reads_as_restoring_and_an_idle_worker_rebuilds_it(memory):
    async with memory.worker() as worker:
        await memory.count(answers(200))
        before = pages.everything(await memory.store.load(engine().new_students(), ["s1"]))
        memory.table.copies.clear()
        with pytest.raises(Restoring):
            await memory.store.load(engine().new_students(), ["s1"])
        with pytest.raises(Restoring):
            await memory.store.courses()

        async def rebuilt():
            return all([await memory.table.position(n) for n in range(3)]) and not worker.consumer.problems()

        await until(rebuilt)
        assert pages.everything(await memory.store.load(engine().new_students(), ["s1"])) == before


async def test_a_reader_gets_one_instant_of_a_student_while_the_owner_writes(memory, monkeypatch):
    history = [answer("busy", n, item=n % 18, score=n % 2) for n in range(60)]
    async with memory.worker():
        await memory.count(history[:40])
        read, writes = memory.table.read, [history[50:], history[40:50]]

        async def read_and_then_write(partition, keys):
            found = await read(partition, keys)
            if writes:
                await memory.count(writes.pop())
            return found

        monkeypatch.setattr(memory.table, "read", read_and_then_write)
        raced = await memory.store.load(engine().new_students(), ["busy"])
        calm = await memory.store.load(engine().new_students(), ["busy"])
    assert pages.everything(raced) == pages.everything(calm)
