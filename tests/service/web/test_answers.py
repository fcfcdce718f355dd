"""POST /v1/answers."""

import asyncio
import gzip
import json
import re
from pathlib import Path

import pytest

from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.events.inputs.records import BACKFILL_HEADER, parse_fields
from masterystream.service.backends.log import home_of
from masterystream.service.errors import Unavailable
from masterystream.service.processing.decoding import message_of
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.submitting import MAX_ANSWERS_PER_WAIT
from tests.service.live import replayed, until
from tests.service.web.serving import answer, assert_problem, serving

JSON = {"Content-Type": "application/json"}
ERASURE = {"type": "student.erase", "student_id": "s1"}


def statuses(results):
    return [result["status"] for result in results]


async def test_each_reply_says_what_the_events_say_and_says_it_again(live):
    answers = [answer(number=n, timestamp=1_700_000_000 + n) for n in range(25)]
    expected = replayed([parse_fields(each) for each in answers])
    async with serving(live) as api:
        results = [result for each in answers for result in await api.results(each)]
        again = await api.results(answers)
        await live.expect_replay([parse_fields(each) for each in answers])

    assert set(statuses(results)) == {"counted"}
    news = [event for result in results for event in result["mastery"]]
    assert news == expected["s1", "mastery"] != []
    events = zip(results, expected["s1", "belief.updated"], expected["s1", "task.recommended"], strict=True)
    for result, belief, task in events:
        assert result["belief"]["skills"][0].items() >= belief["skills"][0].items()
        assert result["next_task"].items() <= task.items()

    assert set(statuses(again)) == {"duplicate"}
    assert [result["mastery"] for result in again] == [result["mastery"] for result in results]
    assert again[-1] == results[-1] | {"status": "duplicate"}


async def test_many_answers_get_a_result_each_in_order(api):
    sent = [answer("a"), answer("b"), answer("a"), answer("a", 2, attempt=2), answer("b", 2)]
    results = await api.results(sent)
    assert statuses(results) == ["counted", "counted", "duplicate", "retry", "counted"]
    assert [result["belief"] and result["belief"]["sequence"] for result in results] == [
        None,
        None,
        None,
        1,
        2,
    ]


async def test_a_refused_answer_says_why(api):
    assert statuses(await api.results(answer()) + await api.results(ERASURE)) == ["counted", "erased"]
    for stale in answer(), answer(number=2):
        (result,) = await api.results(stale)
        assert (result["status"], result["rejection"]["cause"]) == ("rejected", "student_erased")
        assert result["belief"] is None
    assert statuses(await api.results(answer(timestamp="2999-01-01T00:00:00Z"))) == ["counted"]


async def test_backfill_is_a_header(api, memory):
    async def backfill(body):
        headers, query = {BACKFILL_HEADER: "1"}, {"wait": "true"}
        reply = await api.request("POST", "/v1/answers", json=body, headers=headers, params=query)
        return reply.body["results"][0]

    assert (await backfill(answer(timestamp="2020-01-01")))["status"] == "counted"
    assert await memory.read("recommendations") == []
    await api.results(answer(number=2, timestamp="2021-01-01"))
    behind = await backfill(answer(number=3, timestamp="2020-06-01"))
    assert (behind["status"], behind["belief"]["sequence"]) == ("counted", 3)


async def test_without_wait_the_reply_comes_once_the_log_has_the_answers(live):
    async with serving(live) as api:
        reply = await api.post([answer("a"), answer("b")])
        assert (reply.status, reply.body) == (202, {"accepted": 2})
        assert sorted(each["student_id"] for each in await live.expect("answers", 2)) == ["a", "b"]


async def test_a_burst_of_requests_shares_a_few_writes(api, memory, monkeypatch):
    async def slow_append(tp, messages):
        writes.append(tp)
        await all_in.wait()
        return await append(tp, messages)

    async def counting(self, entries, *headers):
        arrived.append(entries)
        if len(arrived) == len(sent):
            all_in.set()
        return await enqueue(self, entries, *headers)

    append, enqueue, all_in, writes, arrived = memory.log.append, Outbox.append, asyncio.Event(), [], []
    monkeypatch.setattr(memory.log, "append", slow_append)
    monkeypatch.setattr(Outbox, "append", counting)
    sent = [answer(f"s{n % 9}", n) for n in range(90)]
    replies = await asyncio.gather(*map(api.results, sent))
    assert [(each["event_id"], each["status"]) for (each,) in replies] == [
        (each["event_id"], "counted") for each in sent
    ]
    assert len(await memory.read("answers")) == len(sent)
    assert len(writes) <= 2 * len(set(writes))


async def test_a_log_that_never_answers_gives_503_and_is_tried_again(api, memory, monkeypatch):
    monkeypatch.setattr(memory.log, "append", lambda *_: asyncio.Event().wait())
    monkeypatch.setattr("masterystream.service.web.outbox._ROUND_SECONDS", 0.05)
    for reply in await asyncio.gather(*(api.post(answer(number=n)) for n in range(5))):
        assert_problem(reply, 503)
    monkeypatch.undo()
    assert statuses(await api.results(answer())) == ["counted"]


async def test_an_answer_that_the_log_refused_is_not_acknowledged(api, memory, monkeypatch):
    async def refuse(*_):
        raise Unavailable("Kafka is down.")

    monkeypatch.setattr(memory.log, "append", refuse)
    for query in {}, {"wait": "true"}:
        assert_problem(await api.post(answer(), **query), 503)


@pytest.mark.parametrize("broken", ["read", "write"])
async def test_a_wait_that_runs_out_gives_202_and_loses_nothing(api, memory, monkeypatch, broken):
    async def refuse(*_):
        raise Unavailable("Redis is down.")

    async def counted():
        return (await api.get("/v1/students/s1")).status == 200

    monkeypatch.setattr(memory.table, broken, refuse)
    reply = await api.post(answer(), wait="true", timeout="0.2")
    assert (reply.status, reply.body) == (202, {"accepted": 1})
    monkeypatch.undo()
    await until(counted)
    assert statuses(await api.results(answer())) == ["duplicate"]


async def test_a_partition_stopped_on_a_recreated_topic_claims_nothing(api, memory):
    async def stopped():
        return "is stopped" in str((await api.get("/health/ready")).body)

    await api.results([answer(number=n) for n in range(20)])
    topic = memory.settings.topics.answers
    del memory.log.topics[topic]
    await memory.log.create(topic, 3)
    await until(stopped)

    for body in answer(number=20), answer(number=21, attempt=2), ERASURE, [answer(number=22), ERASURE]:
        assert (await api.post(body, wait="true", timeout=1)).status == 202
    neighbour = next(each for each in map(str, range(99)) if home_of(each, 3) == home_of("s1", 3))
    for student_id in "s1", neighbour:  # the second was never seen, but nothing bars their old answers yet
        assert (await api.request("DELETE", f"/v1/students/{student_id}?timeout=1")).status == 202
    assert (await api.get("/v1/students/s1")).body["sequence"] == 20


async def test_answers_that_the_same_request_erases_are_reported_as_they_were_counted(live):
    run = [answer(number=n, timestamp=1_700_000_000 + n) for n in range(25)]
    afresh = answer(number=0, timestamp="2999-01-01T00:00:00Z")
    sent = [*run, answer(number=25, attempt=2), ERASURE, run[3], afresh]
    async with serving(live) as api:
        await api.results(run[0])
        results = await api.results(sent)
        reached, erased = await live.expect("mastery", 2)
    expected = ["duplicate", *["counted"] * 24, "retry", "erased", "rejected", "counted"]
    assert statuses(results) == expected
    assert [event for result in results for event in result["mastery"]] == [reached]
    assert (erased["type"], results[-1]["belief"]["sequence"]) == ("student.erased", 1)


async def test_an_answer_that_another_request_erases_is_not_called_rejected(api, memory, monkeypatch):
    def and_then_erase(tp, messages):
        return append(tp, [*messages, message_of(parse_fields(ERASURE))])

    append = memory.log.append
    monkeypatch.setattr(memory.log, "append", and_then_erase)
    (result,) = await api.results(answer())
    assert (result["status"], result["belief"]) == ("counted", None)
    assert len(await memory.read("beliefs")) == 1


async def test_any_worker_gives_the_results_of_any_other(live):
    async def shared():
        return all(
            each.worker.consumer.statuses() and not each.worker.consumer.problems() for each in (one, other)
        )

    async with serving(live) as one, serving(live) as other:
        await until(shared)
        for api, first in ((one, 0), (other, 9)):
            sent = [answer(f"s{n}", number) for number in range(first, first + 9) for n in range(12)]
            results = await api.results(sent)
            assert [(each["student_id"], each["event_id"]) for each in results] == [
                (each["student_id"], each["event_id"]) for each in sent
            ]
            assert set(statuses(results)) == {"counted"}
            assert {each["belief"]["sequence"] for each in results[-12:]} == {first + 9}


async def test_without_redis_the_pods_stay_in_service_and_take_answers(api, memory, monkeypatch):
    async def refuse(*_):
        raise Unavailable("Redis is down.")

    async def partitions_fail():
        return "is failing" in str((await api.get("/health/ready")).body)

    manifest = (Path(__file__).parents[3] / "deploy/kubernetes.yaml").read_text()
    (probed,) = re.findall(r"readinessProbe:\s+httpGet: {path: (\S+),", manifest)
    for call in "position", "read", "write":
        monkeypatch.setattr(memory.table, call, refuse)
    await until(partitions_fail)
    assert (await api.get(probed)).status == 200
    assert (await api.post(answer())).status == 202
    monkeypatch.undo()
    await memory.expect("beliefs", 1)


async def test_foreign_formats_are_taken(api):
    statement = {
        "id": "5c1e0a52-0000-4000-8000-000000000001",
        "actor": {"mbox": "mailto:student-01@example.org"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": "https://example.org/q1"},
        "result": {"success": True},
    }
    assert statuses(await api.results({"statements": [statement]})) == ["counted"]
    assert await api.results(statement | {"verb": {"id": "http://adlnet.gov/expapi/verbs/launched"}}) == []

    binary = {"ce-specversion": "1.0", "ce-id": "caf%C3%A9", "ce-source": "quiz", "ce-type": "answer"}
    data = {"student_id": "s1", "item_id": "q1", "correct": True}
    reply = await api.request("POST", "/v1/answers?wait=true", json=data, headers=binary)
    assert reply.body["results"][0]["event_id"] == "quiz#café"

    structured = {"specversion": "1.0", "id": "café", "source": "quiz", "type": "answer", "data": data}
    headers = {"Content-Type": "application/cloudevents+json"}
    reply = await api.request("POST", "/v1/answers?wait=true", data=json.dumps(structured), headers=headers)
    assert statuses(reply.body["results"]) == ["duplicate"]


async def test_a_bad_body_names_its_field_and_nothing_of_it_is_taken(api, memory):
    assert_problem(await api.post([answer("a"), answer("b", score=7)]), 400, "score")
    assert_problem(await api.post({"student_id": "s1", "item_id": "q1", "score": 1}), 400, "event_id")
    assert_problem(await api.post(answer(), wait="perhaps"), 400, "wait")
    for body in b"", b"{", b"\xff", b"7", b'{"student_id": "\\ud800"}':
        assert_problem(await api.request("POST", "/v1/answers", data=body, headers=JSON), 400)
    assert await memory.read("answers") == []


async def test_bodies_have_limits(api, memory):
    async def chunks():
        yield too_long

    too_long = json.dumps(answer()).encode().ljust(MAX_RECORD_BYTES + 1)
    assert_problem(await api.request("POST", "/v1/answers", data=too_long, headers=JSON), 413)
    assert_problem(await api.request("POST", "/v1/answers", data=chunks(), headers=JSON), 413)
    zipped = JSON | {"Content-Encoding": "gzip"}
    assert_problem(
        await api.request("POST", "/v1/answers", data=gzip.compress(too_long), headers=zipped), 413
    )
    many = [answer(number=n) for n in range(MAX_ANSWERS_PER_WAIT + 1)]
    assert_problem(await api.post(many, wait="true"), 413, "wait")
    assert await memory.read("answers") == []

    assert (await api.request("POST", "/v1/answers", data=too_long[:-1], headers=JSON)).status == 202
    assert set(statuses(await api.results(many[2:] + many[:1]))) == {"counted"}
