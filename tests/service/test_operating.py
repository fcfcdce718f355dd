"""What an operator does to a running app, and what the app says about it."""

import asyncio

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import Entry, Kind
from masterystream.events.inputs.parser import encode_entry
from masterystream.service.backends.log import TopicPartition, home_of
from masterystream.service.backends.memory import MemoryTable
from masterystream.service.backends.redis_table import RedisTable
from masterystream.service.commit import protocol
from masterystream.service.commit.gaps import accept_gaps
from masterystream.service.processing import agent, consumer, runner, work
from tests.service.live import Live, answer, answers, engine, replayed, until


async def get(worker, path):
    async with aiohttp.ClientSession() as session, session.get(worker.url + path) as response:
        return response.status, await response.text()


async def stop_message(worker):
    async def stopped():
        return any("is stopped" in problem for problem in worker.consumer.problems())

    await until(stopped)
    status, text = await get(worker, "/health/ready")
    assert (status, (await get(worker, "/health/live"))[0]) == (503, 200)
    return text


async def test_outputs_that_are_off_have_no_topic_and_change_no_state(memory):
    entries = answers(200)
    async with memory.worker(outputs=()):
        await memory.count(entries[:100])
        await memory.put(0, b"bad")
    assert {topic.split(".")[-1] for topic in memory.log.topics} == {
        "answers",
        "config",
        "forwarded",
        "state",
    }
    async with memory.worker(outputs=("beliefs",)):
        await memory.count(entries[100:])
    expected = {event["id"]: event for events in replayed(entries).values() for event in events}
    beliefs = await memory.read("beliefs")
    assert len(beliefs) == 100
    assert beliefs == [expected[event["id"]] for event in beliefs]


@pytest.mark.parametrize("before", [70, 4000], ids=["in a small batch", "in a later chunk of a large one"])
async def test_a_record_that_breaks_the_step_is_found_by_halving(memory, monkeypatch, caplog, before):
    entries, using = answers(before + 80), engine()
    step = using.step

    def fragile(students, batch, *want):
        results = step(students, batch, *want)
        if b"poison" in batch.text:
            raise ZeroDivisionError("poison")
        return results

    monkeypatch.setattr(using, "step", fragile)
    async with memory.worker(using, partitions=1):
        await memory.count([*entries[:before], answer("s1", 9999, course="poison"), *entries[before:]])
    (letter,) = await memory.read("dead-letters")
    assert letter["cause"] == "failed"
    assert "poison" in letter["original"]
    assert "poison" not in letter["message"] + caplog.text
    await memory.expect_replay(entries)


async def test_an_event_that_cannot_be_encoded_costs_only_its_own_record(memory, monkeypatch):
    entries, encode = answers(80), work.encode

    def fragile(event):
        if getattr(event, "answer_id", None) == "e9999":
            raise TypeError
        return encode(event)

    monkeypatch.setattr(work, "encode", fragile)
    async with memory.worker(partitions=1):
        await memory.count([*entries[:50], answer("s1", 9999), *entries[50:]])
    assert [letter["cause"] for letter in await memory.read("dead-letters")] == ["failed"]
    await memory.expect_replay(entries)


async def test_added_partitions_only_forward(live):
    entries = answers(120)
    async with live.worker():
        await live.count(entries[:60])
    await live.log.grow(live.settings.topics.answers, 5)
    async with live.worker():
        for entry in entries[60:]:
            await live.put(home_of(entry.student_id, 5), encode_entry(entry))
        await live.expect_replay(entries)
        assert live.store.homes == 3


async def test_answers_that_expired_unread_stop_the_partition_until_that_is_accepted(memory):
    entries, source = [answer("s1", n) for n in range(9)], TopicPartition(memory.settings.topics.answers, 0)
    async with memory.worker(partitions=1):
        await memory.count(entries[:3])
    await memory.store.append(entries[3:])
    memory.log.expire(source, 6)
    async with memory.worker() as worker:
        message = await stop_message(worker)
        assert "Offsets 3 to 5" in message
        assert "masterystream accept-gap 0" in message
        assert len(await accept_gaps(memory.log, memory.table, memory.settings, 0)) == 1
        await memory.expect_replay(entries[:3] + entries[6:])
        assert await accept_gaps(memory.log, memory.table, memory.settings, 0) == []


@pytest.mark.parametrize("refill", [2, 8])
async def test_a_recreated_answers_topic_is_noticed_even_when_it_has_grown_past_the_position(memory, refill):
    entries, topic = [answer("s1", n) for n in range(5 + refill)], memory.settings.topics.answers
    async with memory.worker(partitions=1):
        await memory.count(entries[:5])
    del memory.log.topics[topic]
    await memory.log.create(topic, 1)
    await memory.store.append(entries[5:])
    async with memory.worker() as worker:
        assert "recreated" in await stop_message(worker)
        await accept_gaps(memory.log, memory.table, memory.settings, 0)
        await memory.expect_replay(entries)


async def test_a_state_topic_recreated_under_a_worker_does_not_cost_the_table_unasked(memory):
    state = memory.settings.topics.state
    async with memory.worker(partitions=1) as worker:
        await memory.count(answers(50))
        del memory.log.topics[state]
        await memory.log.create(state, 1, compacted=True)
        receipts = await memory.store.append(answers(10, first=50))
        assert "knows nothing of" in await stop_message(worker)
        assert await memory.store.courses() == {"maths": 9}
        await accept_gaps(memory.log, memory.table, memory.settings, 0)
        assert await memory.store.wait_for(receipts, 60)


async def test_a_state_topic_that_expires_is_refused(memory):
    await memory.log.create(memory.settings.topics.state, 3)
    with pytest.raises(MasteryError, match=r"cleanup\.policy to compact"):
        async with memory.worker():
            pass


async def test_a_second_app_runs_another_model_in_shadow(live):
    entries, settings = answers(100), live.settings
    async with live.worker():
        await live.count(entries[:50])
        changed = settings.model_copy(
            update={"app_id": f"{settings.app_id}-bkt", "answers_topic": settings.topics.answers}
        )
        in_memory = isinstance(live.table, MemoryTable)
        shadow = Live(
            changed, live.log, MemoryTable() if in_memory else RedisTable(live.table.client, changed)
        )
        async with shadow.worker(engine("bkt")):
            await live.count(entries[50:])
            await shadow.expect_replay(entries, engine("bkt"))
            await live.expect_replay(entries)


async def test_another_kind_of_model_takes_over_as_if_it_had_always_run(live):
    entries = answers(200)
    async with live.worker():
        await live.count(entries[:100])
    async with live.worker(engine("bkt")):
        await live.count(entries[100:])
        assert (await live.store.checkpoint(0)).model == "bkt"
    later = {entry.event_id for entry in entries[100:]}
    due = {event["id"]: event for events in replayed(entries, engine("bkt")).values() for event in events}
    found = [event for event in await live.expect("beliefs", 200) if event["answer_id"] in later]
    assert found == [due[event["id"]] for event in found] != []


async def test_metrics_count_what_happened_and_name_no_student(memory):
    entries = answers(100)
    async with memory.worker() as worker:
        await memory.put(0, b"bad")
        await memory.count([*entries, *entries[:7], answer("s1", -1, item=99, score=0.5)])
        await memory.count([Entry("s1", "r", kind=Kind.VOID, target="e100"), answer("s1", 100)])
        assert (await get(worker, "/health/ready"))[0] == 200
        _, text = await get(worker, "/metrics")
    values = {
        (sample.name.removeprefix("masterystream_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    beliefs = [event for event in await memory.read("beliefs") if event["type"] == "belief.updated"]
    assert (values["answers_total", "counted"], values["answers_total", "duplicate"]) == (101, 7)
    assert [values["answers_total", outcome] for outcome in ("applied", "void", "conflict")] == [1, 1, 0]
    assert values["late_answers_total",] == 1
    assert (values["dead_letters_total", "not_json"], values["dead_letters_total", "conflict"]) == (1, 0)
    assert values["unknown_items_total",] == 1
    assert values["score_total",] == sum(event["score"] for event in beliefs)
    assert values["predicted_total",] == pytest.approx(sum(event["p_correct"] for event in beliefs))
    assert (values["lag_records", "0"], values["partition_phase", "0", "serving"]) == (0, 1)
    assert values["latency_seconds_count",] >= 3
    assert worker.engine.model.digest in text
    assert '"s1"' not in text


async def test_a_batch_of_heavy_students_is_halved_until_its_state_fits(memory, monkeypatch):
    entries, held = answers(600, students=100), []
    async with memory.worker(partitions=1):
        await memory.count(entries[:300])
    await memory.store.append(entries[300:])
    monkeypatch.setattr(agent, "STUDENTS_PER_READ", 10)
    monkeypatch.setattr(protocol, "_BATCH_STATE_BYTES", 0)
    using = engine()
    step = using.step
    monkeypatch.setattr(
        using, "step", lambda students, *rest: held.append(len(students)) or step(students, *rest)
    )
    async with memory.worker(using, cache_mb=0):
        await memory.expect_replay(entries)
    assert 10 < max(held) < 70


async def test_a_worker_with_its_hands_full_is_not_taken_for_cut_off(memory, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_RECORDS", 2)
    monkeypatch.setattr(consumer, "_SILENT_SECONDS", 0.5)
    slow, commit = asyncio.Event(), protocol.OwnedPartition.commit

    async def slow_commit(self, *what):
        await slow.wait()
        return await commit(self, *what)

    async def not_ready():
        return worker.consumer.problems()

    async with memory.worker(partitions=1) as worker:
        await worker.ready()
        monkeypatch.setattr(protocol.OwnedPartition, "commit", slow_commit)
        monkeypatch.setattr("masterystream.service.backends.memory._Subscription.heard", lambda self, tp: 0)
        await memory.store.append(answers(20))
        await asyncio.sleep(1)
        assert worker.consumer.problems() == []
        slow.set()
        await until(not_ready)
        assert "has not answered" in worker.consumer.problems()[0]


async def test_large_records_make_small_batches(memory, monkeypatch):
    entries, sizes, process = answers(20_000), [], agent.process

    async def measured(chunk):
        sizes.append(sum(len(fetch.records) for fetch in chunk.fetches))
        await process(chunk)

    monkeypatch.setattr(agent, "process", measured)
    arrays = [
        b"[%s]" % b",".join(map(encode_entry, entries[at : at + 1000])) for at in range(0, 20_000, 1000)
    ]
    async with memory.worker(partitions=1, outputs=("beliefs",)):
        await memory.put(0, *arrays)
        await memory.expect("beliefs", 20_000)
    assert 1 <= sizes[0] <= 5
