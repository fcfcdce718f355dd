"""Which answers count: duplicates, retries, lateness, erasure, backfill and wild times."""

import pytest

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY
from masterystream.core.limits import MAX_COURSES_PER_STUDENT, MAX_SKILLS_PER_STUDENT
from masterystream.core.results import Outcome
from masterystream.events.outputs import views
from tests.core.support import DAY, SECOND, START, Run, answer, erasure, of_type


def dated(count, first=0, **fields):
    return [answer(n, time=START + n * SECOND, **fields) for n in range(first, first + count)]


def test_an_id_counts_once_for_each_student():
    entries = [answer(1), answer(1), answer(1, student="t"), answer(1)]
    assert Run().outcomes(entries) == [Outcome.COUNTED, Outcome.DUPLICATE, Outcome.COUNTED, Outcome.DUPLICATE]


def test_a_retry_is_no_evidence_and_gets_one_recommendation():
    run = Run("beta")
    run.events([answer(1, 0)])
    assert [event["type"] for event in run.events([answer(2, flags=RETRY)] * 2)] == ["task.recommended"]
    belief = views.belief(run.engine, run.students, "s")
    assert (belief["sequence"], belief["skills"][0]["p_skill"]) == (1, pytest.approx(1 / 3, abs=1e-6))


@pytest.mark.parametrize("count", [4_096, 5_119, 5_120, 5_121, 6_144, 12_345])
def test_no_dated_answer_is_ever_counted_twice(count):
    run = Run()
    assert set(run.outcomes(dated(count))) == {Outcome.COUNTED}
    again = run.outcomes(dated(count))
    assert set(again) <= {Outcome.DUPLICATE, Outcome.TOO_LATE}
    assert set(again[-4_096:]) == {Outcome.DUPLICATE}


def test_only_a_full_memory_makes_an_answer_too_late():
    run = Run()
    run.outcomes(dated(4_095))
    assert run.outcomes([answer("old", time=START - DAY)]) == [Outcome.COUNTED]
    assert run.outcomes([answer("older", time=START - 2 * DAY), answer("undated")]) == [
        Outcome.TOO_LATE,
        Outcome.COUNTED,
    ]


@pytest.mark.parametrize("wild", [0, START - 300 * DAY, START + 40_000 * DAY])
def test_one_wild_timestamp_does_no_lasting_harm(wild):
    entries = dated(10_000)
    spoiled = [answer(20, time=wild) if entry.event_id == "20" else entry for entry in entries]
    clean, beliefs = (of_type(Run().events(stream), "belief.updated") for stream in (entries, spoiled))
    assert len(beliefs) == len(clean)
    for number in (20, 21, 22, 9_999):
        assert beliefs[number]["skills"][0] == pytest.approx(clean[number]["skills"][0], abs=1e-3)


def test_a_real_return_after_years_is_believed_at_the_second_answer():
    run = Run()
    run.events(
        [*dated(5), *(answer(f"back {n}", skills=["b"], time=START + 900 * DAY + n) for n in range(2))]
    )
    assert views.belief(run.engine, run.students, "s")["timestamp"].startswith("2026-05-02")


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


@pytest.mark.parametrize("place", [0, 3])
def test_a_wild_date_neither_undoes_an_erasure_nor_bars_the_student_for_ever(place):
    run, history = Run(), dated(8)
    history[place] = answer(place, time=START + 3_000 * DAY)
    run.events([*history, erasure(START + DAY)])
    assert set(run.outcomes(history)) == {Outcome.STUDENT_ERASED}
    assert run.outcomes([answer("back", time=START + 2 * DAY)]) == [Outcome.COUNTED]
    assert set(run.outcomes(history)) == {Outcome.STUDENT_ERASED}


def test_backfill_emits_beliefs_only_and_the_next_live_answer_announces():
    run = Run()
    assert {event["type"] for event in run.events(dated(12, flags=BACKFILL))} == {"belief.updated"}
    assert len(of_type(run.events(dated(3, first=12)), "mastery.reached")) == 1


@pytest.mark.parametrize(
    ("live", "backfilled", "outcome"),
    [
        (START, START - 1, Outcome.STALE_BACKFILL),
        (START, NO_TIME, Outcome.STALE_BACKFILL),
        (NO_TIME, START, Outcome.STALE_BACKFILL),
        (START, START + 1, Outcome.COUNTED),
    ],
)
def test_backfill_must_not_be_older_than_live_answers(live, backfilled, outcome):
    assert Run().outcomes([answer(1, time=live), answer(2, time=backfilled, flags=BACKFILL)])[1] == outcome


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
