"""Which answers count: duplicates, retries, lateness, erasure, backfill and wild times."""

import pytest
from msgspec.structs import replace

from masterystream.core.batch import Batch
from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, Entry
from masterystream.core.limits import MAX_COURSES_PER_STUDENT, MAX_RECORDS_PER_STUDENT, MAX_SKILLS_PER_STUDENT
from masterystream.core.results import Outcome, Want
from masterystream.events.outputs import views
from masterystream.events.outputs.history import summary
from tests.core.support import DAY, SECOND, SENT, START, Run, answer, correction, erasure, of_type, setting


def dated(count, first=0, **fields):
    return [answer(n, item=f"q{n}", time=START + n * SECOND, **fields) for n in range(first, first + count)]


def test_an_id_counts_once_for_each_student():
    entries = [answer(1), answer(1), answer(1, student="t"), answer(1)]
    assert Run().outcomes(entries) == [Outcome.COUNTED, Outcome.DUPLICATE, Outcome.COUNTED, Outcome.DUPLICATE]


def test_a_retry_is_no_evidence_and_gets_one_recommendation():
    run = Run("beta")
    run.events([answer(1, 0)])
    assert [event["type"] for event in run.events([answer(2, flags=RETRY)] * 2)] == ["task.recommended"]
    belief = views.belief(run.engine, run.students, "s")
    assert (belief["sequence"], belief["skills"][0]["p_skill"]) == (1, pytest.approx(1 / 3, abs=1e-6))


@pytest.mark.parametrize("date", [lambda n: NO_TIME, lambda n: START + n if n != 9 else START - 8_000 * DAY])
def test_a_long_history_sent_twice_counts_once(date):
    run, history = Run(), [answer(n, time=date(n)) for n in range(5_200)]
    assert set(run.outcomes(history)) == {Outcome.COUNTED}
    run.reload()
    assert set(run.outcomes(history)) == {Outcome.DUPLICATE}
    assert run.belief()["sequence"] == 5_200


def test_an_id_used_again_for_something_else_is_a_conflict_and_changes_nothing():
    run = Run()
    run.events([answer(1, 0), setting(2, "unlocked")])
    run.store()
    others = [
        answer(1, 1),
        answer(1, 0, item="r"),
        correction(1, 1, "1"),
        setting(2, "unlocked", "b"),
        setting(2, "reset"),
    ]
    assert set(run.outcomes(others)) == {Outcome.CONFLICT}
    assert run.store() == 0
    run.events([correction(1, 1)])
    assert run.outcomes([answer(1, 0), correction(1, 1)]) == [Outcome.DUPLICATE] * 2


@pytest.mark.parametrize("wild", [0, START - 300 * DAY, START + 40_000 * DAY])
def test_one_wild_timestamp_does_no_lasting_harm(wild):
    entries = dated(1_000)
    spoiled = [answer(20, item="q20", time=wild) if entry.event_id == "20" else entry for entry in entries]
    clean, beliefs = (of_type(Run().events(stream), "belief.updated") for stream in (entries, spoiled))
    assert len(beliefs) == len(clean)
    assert beliefs[-1]["skills"][0] == pytest.approx(clean[-1]["skills"][0], abs=1e-3)
    assert beliefs[22]["skills"][0] == pytest.approx(clean[22]["skills"][0], abs=0.02)


def test_a_real_return_after_years_is_believed_at_once():
    run = Run()
    run.events([*dated(5), answer("back", skills=["b"], time=START + 900 * DAY)])
    assert run.belief()["timestamp"].startswith("2026-05-02")


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("days", [3, 300, 27_000])
def test_a_clock_that_runs_ahead_is_not_the_students_present_and_makes_no_answer_late(place, days):
    run, events = Run(), []
    for n in range(12):
        now = START + n * 60 * SECOND
        events += run.events(
            [answer(n, item=str(n), time=now + days * DAY * (place <= n < place + 2))], published=now
        )
        run.reload()
    assert [event["cause"] for event in of_type(events, "mastery.reached")] == ["answer"]
    assert run.belief()["timestamp"] == events[-1]["timestamp"]
    assert [each["item_id"] for each in summary(run.engine, run.students, "s")["recent"]][-3:] == [
        "9",
        "10",
        "11",
    ]


def test_a_simulated_future_keeps_its_times():
    run = Run()
    run.events([answer(n, time=SENT + (2_000 + 200 * n) * DAY) for n in (2, 0, 3, 1)])
    assert run.belief()["timestamp"].startswith("2033-09")


def test_an_erased_student_comes_back_only_by_a_later_answer_and_as_a_new_one():
    run, history = Run(), dated(5)
    first = run.events(history)
    (erased,) = run.events([erasure(START + DAY)] * 2)
    assert (erased["type"], erased["sequence"]) == ("student.erased", 0)
    assert set(run.outcomes([*history, answer("undated")])) == {Outcome.STUDENT_ERASED}
    assert views.belief(run.engine, run.students, "s") is None
    back = run.events([answer(0, time=START + 2 * DAY)])
    assert (back[0]["sequence"], back[0]["p_correct"]) == (1, first[0]["p_correct"])
    assert back[0]["id"] != first[0]["id"]
    assert set(run.outcomes(history[1:])) == {Outcome.STUDENT_ERASED}


def test_answers_dated_after_the_erasure_that_followed_them_stay_erased():
    run = Run()
    history = [answer(1, time=START + 2 * DAY), answer(2, time=START + DAY)]
    run.events([*history, erasure(START)])
    assert set(run.outcomes(history)) == {Outcome.STUDENT_ERASED}


@pytest.mark.parametrize(("place", "count"), [(0, 1), (0, 8), (3, 8)])
@pytest.mark.parametrize("days", [3, 300, 27_000])
def test_a_wild_date_neither_undoes_an_erasure_nor_bars_the_student(place, count, days):
    run, history = Run(), dated(count)
    history[place] = answer(place, time=START + days * DAY)
    run.events([*history, erasure(START + DAY)])
    assert set(run.outcomes(history)) == {Outcome.STUDENT_ERASED}
    assert run.outcomes([answer("back", time=START + 2 * DAY)]) == [Outcome.COUNTED]
    assert set(run.outcomes(history)) == {Outcome.STUDENT_ERASED}


def test_backfill_emits_beliefs_only_and_the_next_live_answer_announces():
    run = Run()
    assert {event["type"] for event in run.events(dated(12, flags=BACKFILL))} == {"belief.updated"}
    assert len(of_type(run.events(dated(3, first=12)), "mastery.reached")) == 1


def test_a_student_who_is_back_takes_undated_records_other_than_answers():
    run = Run()
    run.events([*dated(3), erasure(START + DAY)])
    assert run.outcomes([setting("early", "mastered")]) == [Outcome.STUDENT_ERASED]
    entries = [answer("back", time=START + 2 * DAY), setting("late", "mastered"), answer("undated")]
    assert run.outcomes(entries) == [Outcome.COUNTED, Outcome.APPLIED, Outcome.STUDENT_ERASED]


def test_an_erasure_can_depend_on_the_count_of_records():
    run = Run()
    run.events(dated(3))
    entries = [replace(erasure(START + DAY), choice=count) for count in (2, 3)]
    assert run.outcomes(entries) == [Outcome.HISTORY_CHANGED, Outcome.ERASURE]


def test_a_history_stops_at_its_limit_and_can_still_be_erased():
    run, some = Run("ema"), 50_000
    for first in range(0, MAX_RECORDS_PER_STUDENT, some):
        entries = [Entry("s", str(n), "q", score=1.0) for n in range(first, first + some)]
        assert not run.engine.step(run.students, Batch.of(entries), Want.PREDICTIONS).rejected
    entries = [answer("one more"), answer(7), erasure(START)]
    assert run.outcomes(entries) == [Outcome.PAST_A_LIMIT, Outcome.DUPLICATE, Outcome.ERASURE]


def test_limits_refuse_only_what_passes_them():
    run = Run("beta")
    run.outcomes(
        [answer(n, skills=[f"{n}.{k}" for k in range(50)]) for n in range(MAX_SKILLS_PER_STUDENT // 50)]
    )
    entries = [answer("new", skills=["one more"]), answer("known", skills=["0.0"])]
    assert run.outcomes(entries) == [Outcome.PAST_A_LIMIT, Outcome.COUNTED]
    assert Run().outcomes([answer(1, skills=map(str, range(65)))]) == [Outcome.PAST_A_LIMIT]
    courses = Run().outcomes([answer(n, course=f"c{n}") for n in range(MAX_COURSES_PER_STUDENT + 1)])
    assert courses[-2:] == [Outcome.COUNTED, Outcome.PAST_A_LIMIT]
