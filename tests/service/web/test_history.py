"""Putting things right over HTTP, and reading a student's history."""

from datetime import UTC, datetime

import pytest

from masterystream.events.inputs.records import parse_fields
from tests.service.web.serving import answer, assert_problem, serving

MONDAY, TUESDAY = 1_700_438_400, 1_700_524_800


def record(type_name, number, **fields):
    return {"type": type_name, "event_id": f"r{number}", "student_id": "s1", **fields}


def outcomes(results):
    return [result["rejection"]["cause"] if result["rejection"] else result["status"] for result in results]


def news(results):
    return [(event["type"], event["cause"]) for result in results for event in result["mastery"]]


async def test_mondays_tablet_may_sync_last(api):
    def week(student):
        wrong = [answer(student, n, 0, n, skills=["add"], timestamp=MONDAY + 60 * n) for n in range(5)]
        return wrong, [
            answer(student, n, 1, n, skills=["add"], timestamp=TUESDAY + 60 * n) for n in range(5, 25)
        ]

    monday, tuesday = week("in order")
    in_order = (await api.results(monday + tuesday))[-1]["belief"]["skills"]
    monday, tuesday = week("synced late")
    results = await api.results(tuesday + monday)
    assert results[-1]["belief"]["skills"] == in_order
    assert in_order[0]["mastered"]
    assert news(results) == [("mastery.reached", "answer")]


async def test_each_kind_of_record_says_what_became_of_it_and_what_it_announced(live):
    sent = [
        *(answer(number=n, timestamp=MONDAY + n, context={"lesson": n}) for n in range(3)),
        answer(number=0, score=0, timestamp=MONDAY),
        record("answer.corrected", 0, answer_id="e0", score=0.5),
        record("answer.voided", 1, answer_id="e1"),
        record("answer.voided", 2, answer_id="e3"),
        answer(number=3),
        record("answer.voided", 3, answer_id="nobody's", report_if_unknown=True),
        record("skill.set", 4, skill="k0", state="mastered", by="a teacher"),
        record("skill.set", 5, skill="k0", state="auto"),
        record("student.recompute", 6),
    ]
    async with serving(live) as api:
        results, again = await api.results(sent), await api.results(sent)
        await live.expect_replay([parse_fields(each) for each in sent])
        letters = await live.expect("dead-letters", 3)
        assert_problem(await api.post(record("answer.deleted", 7, item_id="q0", score=1)), 400, "type")
    assert outcomes(results) == [
        *["counted"] * 3,
        "conflict",
        *["applied"] * 3,
        "void",
        "unknown_answer",
        *["applied"] * 3,
    ]
    assert outcomes(again) == [*["duplicate"] * 3, "conflict", *["duplicate"] * 8]
    assert news(results) == news(again) == [("mastery.reached", "teacher"), ("mastery.lost", "teacher")]
    assert results[-1]["belief"]["sequence"] == 2
    assert [letter["cause"] for letter in letters] == ["conflict", "unknown_answer", "conflict"]


async def test_an_xapi_void_takes_its_statement_back_or_says_that_it_found_none(api, memory):
    def statement(number, verb, target, **more):
        return {
            "id": f"00000000-0000-4000-8000-00000000000{number}",
            "actor": {"mbox": "mailto:learner@example.org"},
            "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
            "object": target,
            **more,
        }

    given = statement(0, "answered", {"id": "http://example.org/q"}, result={"success": True})
    voids = [
        statement(n + 1, "voided", {"objectType": "StatementRef", "id": given["id"][:-1] + last})
        for n, last in enumerate("09")
    ]
    assert outcomes(await api.results([given, *voids])) == ["counted", "applied", "unknown_answer"]
    assert [letter["cause"] for letter in await memory.expect("dead-letters", 1)] == ["unknown_answer"]


async def test_an_erasure_with_a_count_goes_ahead_only_at_that_count(api):
    erasure = {"type": "student.erase", "student_id": "s1"}
    sent = [answer(number=1), erasure | {"if_records": 2}, answer(number=2), erasure | {"if_records": 2}]
    assert outcomes(await api.results(sent[:2])) == ["counted", "history_changed"]
    assert outcomes(await api.results(sent[2:])) == ["counted", "erased"]
    assert_problem(await api.get("/v1/students/s1/history"), 404, "id")


async def test_an_answer_dated_2099_and_then_an_erasure_lock_nobody_out(api):
    wild = answer(number=1, timestamp="2099-01-01T00:00:00Z")
    await api.results([answer(number=0, timestamp=MONDAY), wild])
    assert (await api.request("DELETE", "/v1/students/s1")).status == 204
    today = answer(number=2, timestamp=datetime.now(UTC).isoformat())
    assert outcomes(await api.results([wild, today])) == ["student_erased", "counted"]


async def test_a_history_comes_in_pages_with_what_became_of_each_record(live):
    sent = [
        answer(number=0, score=0, timestamp=TUESDAY),
        answer(number=1, timestamp=MONDAY) | {"item_id": "in no catalog", "skills": ["a", "b"]},
        answer(number=2, attempt=2),
        answer(number=3, score=0.3),
        record("answer.corrected", 0, answer_id="e0", score=0.7),
        record("answer.voided", 1, answer_id="e3"),
        record("answer.voided", 2, answer_id="still to come"),
        record("skill.set", 3, skill="k1", state="unlocked", by="a teacher"),
    ]
    async with serving(live, cache_mb=0) as api:
        assert_problem(await api.get("/v1/students/s1/history"), 404, "id")
        await api.results(sent)
        pages = [(await api.get("/v1/students/s1/history", limit=3, after=n)).body for n in (0, 3, 6, 9)]
        records = [each for page in pages for each in page["records"]]
        assert set(outcomes(await api.results(records))) == {"duplicate"}
        void = record("answer.voided", 4, answer_id=records[0]["event_id"])
        assert (await api.results(void))[0]["belief"]["sequence"] == 1
        first_prediction = (await live.expect("beliefs", 1))[0]["p_correct"]
    assert [(page["total"], page["next_after"]) for page in pages] == [(8, 3), (8, 6), (8, None), (8, None)]
    assert [(each["status"], each.get("score"), each["counted_score"]) for each in records] == [
        ("counted", 0, 0.7),
        ("counted", 1, 1),
        ("retry", 1, None),
        ("void", 0.3, None),
        ("applied", 0.7, None),
        ("applied", None, None),
        ("waiting", None, None),
        ("applied", None, None),
    ]
    assert records[0]["p_correct"] == pytest.approx(first_prediction, abs=1e-4)
    assert records[4]["answer_id"] == records[0]["event_id"]
    assert (records[1]["item_id"], records[1]["skills"]) == ("in no catalog", ["a", "b"])
    assert (records[7]["state"], records[7]["by"]) == ("unlocked", "a teacher")
