"""Late answers, regrades and voids, in `replay` with instalments and in `Tracer`."""

import json
from datetime import UTC, datetime

import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from masterystream import MasteryError, Model, Tracer, replay
from masterystream.cli.main import app

MONDAY, TUESDAY = 1_700_438_400, 1_700_524_800


def answer(number, score=1, timestamp=None):
    fields = {"event_id": f"e{number}", "student_id": "s1", "item_id": f"q{number % 40}", "skills": ["add"]}
    return {**fields, "score": score, "timestamp": timestamp}


def record(type_name, number, **fields):
    return {"type": type_name, "event_id": f"r{number}", "student_id": "s1", **fields}


WRONG = [answer(n, 0, MONDAY + 60 * n) for n in range(5)]
RIGHT = [answer(n, 1, TUESDAY + 60 * n) for n in range(5, 25)]


@pytest.fixture
def log(tmp_path):
    def write(records):
        path = tmp_path / f"{len([*tmp_path.iterdir()])}.jsonl"
        path.write_text("\n".join(map(json.dumps, records)))
        return path

    return write


@pytest.fixture
def state(tmp_path):
    return tmp_path / "class.state"


def observed(tracer, records):
    return [event for each in records for event in tracer.observe(**each)]


def test_mondays_instalment_may_come_last(log, state):
    replay(log(RIGHT), state=state)
    late = replay(log(WRONG), state=state)
    assert_frame_equal(late.students, replay(log(WRONG + RIGHT)).students)
    assert late.students["mastered"].item()
    assert set(late.events["type"]) == {"belief.updated", "task.recommended"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_void_and_a_regrade_reach_across_instalments(log, state, order):
    amendments = [
        record("answer.voided", 0, answer_id="e0"),
        record("answer.corrected", 1, answer_id="e1", score=1),
    ]
    for instalment in [WRONG + RIGHT, amendments][::order]:
        ended = replay(log(instalment), state=state)
    assert_frame_equal(ended.students, replay(log([WRONG[1] | {"score": 1}, *WRONG[2:], *RIGHT])).students)
    if order == -1:
        assert ended.predictions["score"].to_list() == [1, 0, 0, 0, *[1] * 20]


@pytest.mark.parametrize("dated", [False, True])
def test_a_long_history_sent_twice_counts_once(log, state, dated):
    history = [answer(n, n % 2, MONDAY + n if dated else None) for n in range(5200)]
    if dated:
        history[4000]["timestamp"] = "2001-01-01T00:00:00Z"
    counted = [replay(log(history), state=state, events=False).predictions.height for _ in range(2)]
    assert counted == [5200, 0]


@pytest.mark.parametrize("model", [Model("bkt"), Model(start=-1.0, slope=0.1)])
def test_instalments_under_another_model_end_as_if_it_had_always_run(log, state, model):
    replay(log(WRONG + RIGHT[:3]), state=state)
    assert_frame_equal(
        replay(log(RIGHT[3:]), model, state=state).students, replay(log(WRONG + RIGHT), model).students
    )


def test_the_summary_says_what_became_of_every_record(log, state):
    replay(log(RIGHT), state=state)
    records = [
        *WRONG,
        RIGHT[0],
        RIGHT[1] | {"score": 0},
        record("answer.voided", 0, answer_id="e24"),
        record("answer.voided", 1, answer_id="e23"),
        record("answer.corrected", 2, answer_id="e22", score=0),
        record("skill.set", 3, skill="add", state="unlocked"),
        {"type": "student.erase", "student_id": "s2"},
    ]
    said = CliRunner().invoke(app, ["replay", str(log(records)), "--state", str(state)]).stderr
    for part in (
        "Counted 5 answers",
        "5 came late",
        "Applied: 1 corrections, 2 voids, 1 other records, 1 erasures.",
        "Not counted: 1 duplicates.",
        "1 as conflict",
    ):
        assert part in said


def test_a_tracer_takes_regrades_and_voids_and_shows_the_history():
    tracer = Tracer()
    observed(tracer, WRONG[:2])
    with pytest.raises(MasteryError, match=r"answer\.corrected"):
        tracer.observe(**WRONG[0] | {"score": 1})
    events = observed(
        tracer,
        [record("answer.corrected", 0, answer_id="e0", score=1), record("answer.voided", 1, answer_id="e1")],
    )
    assert [(event["type"], event["cause"], event["sequence"]) for event in events] == [
        ("belief.revised", "corrected", 2),
        ("belief.revised", "voided", 1),
    ]
    observed(mended := Tracer(), [WRONG[0] | {"score": 1}])
    assert tracer.belief("s1") == mended.belief("s1")
    assert [each["status"] for each in tracer.history("s1")] == ["counted", "void", "applied", "applied"]
    assert tracer.history("nobody") == []


def test_an_answer_dated_2099_and_then_an_erasure_lock_nobody_out():
    tracer = Tracer()
    observed(tracer, [answer(0, timestamp="2099-01-01T00:00:00Z")])
    tracer.erase("s1")
    assert tracer.history("s1") == []
    assert observed(tracer, [answer(1, timestamp=datetime.now(UTC))])[0]["sequence"] == 1


def test_an_erased_name_stays_erased_when_its_student_comes_back():
    tracer, joined = Tracer(), record("group.joined", 0, group_id="7B", name="Ada")
    observed(tracer, [joined])
    for _ in range(2):
        tracer.erase("s1")
        observed(tracer, [answer(1, timestamp=datetime.now(UTC))])
        with pytest.raises(MasteryError, match="was erased"):
            tracer.observe(**joined)
    assert observed(tracer, [answer(2, timestamp=datetime.now(UTC)) | {"event_id": joined["event_id"]}])
