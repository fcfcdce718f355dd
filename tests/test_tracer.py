from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import numpy as np
import pytest
from pydantic import TypeAdapter

from masterystream import Catalog, Item, MasteryError, Tracer
from masterystream.events.outputs.schemas import Event

CATALOG = Catalog([Item(f"q{n}", ("fractions",), n / 2 - 2) for n in range(9)])


def observe(tracer, scores, first=0, student="s1", item_id="q7", **fields):
    return [
        event
        for n, score in enumerate(scores, first)
        for event in tracer.observe(
            event_id=n, student_id=student, item_id=item_id, skills=["fractions"], score=score, **fields
        )
    ]


@pytest.mark.parametrize(
    ("model", "scores", "p_skill"),
    [
        ("beta", [1] * 11, 0.923077),
        ("ema", [1] * 11, 0.843095),
        ("beta", [1, 1, 0, 1, 0, 1, 1, 0, 1], 0.636364),
        ("ema", [1, 1, 0, 1, 0, 1, 1, 0, 1], 0.597536),
    ],
)
def test_the_published_values(model, scores, p_skill):
    tracer = Tracer(model)
    observe(tracer, scores)
    assert tracer.belief("s1")["skills"][0]["p_skill"] == p_skill


@pytest.mark.parametrize("model", ["adaptive", "ema"])
@pytest.mark.parametrize("catalog", [None, CATALOG])
def test_every_kind_of_event_fits_the_contract_exactly(model, catalog):
    tracer = Tracer(model, catalog)
    scores, when = [1] * 30 + [0] * 40 + [1, 1, 0] * 12, "2020-01-02T10:00:00+01:00"
    events = observe(tracer, scores, item_id="fractions", timestamp=when) + tracer.erase("s1")
    assert TypeAdapter(list[Event]).validate_python(events, strict=True) == events
    assert len({event["type"] for event in events}) == 7
    assert events[0]["timestamp"] == "2020-01-02T09:00:00Z"


def test_a_repeated_answer_gives_no_events_and_numbers_are_used_as_given():
    tracer = Tracer()
    assert observe(tracer, [0.9], student=7)[0]["score"] == 0.9
    assert observe(tracer, [0.9], student="7") == []
    assert observe(tracer, [np.int64(1)], first=1, student=7)[0]["score"] == 1
    assert [tracer.belief(name)["sequence"] for name in (7, 7.0, np.float64(7))] == [2, 2, 2]


def test_asking_changes_nothing():
    asked, left_alone = Tracer(catalog=CATALOG), Tracer(catalog=CATALOG)
    assert asked.belief("s1") is None
    assert len({task["item_id"] for task in asked.next_tasks("s1", k=3)}) == 3
    for n in range(10):
        fields = {"first": n, "timestamp": 1_700_000_000 + n}
        assert observe(asked, [n % 3 > 0], **fields) == observe(left_alone, [n % 3 > 0], **fields)
        asked.next_tasks("s1", k=2, now="2030-01-01")
        faded = asked.belief("s1", now="2030-01-01")
    assert faded["skills"][0]["p_skill"] < asked.belief("s1")["skills"][0]["p_skill"]


def test_a_loaded_tracer_goes_on_as_the_saved_one(tmp_path):
    tracer = Tracer(catalog=CATALOG)
    for first in (0, 50):
        observe(tracer, [1, 0] * 25, first)
        tracer.save(tmp_path / "class.state")
    loaded = Tracer.load(tmp_path / "class.state", catalog=CATALOG)
    assert observe(loaded, [1, 0] * 10, first=90) == observe(tracer, [1, 0] * 10, first=90) != []


def test_an_erased_student_leaves_no_trace_in_a_saved_file(tmp_path):
    tracer = Tracer()
    observe(tracer, [1] * 50)
    tracer.save(tmp_path / "class.state")
    tracer.erase("s1")
    tracer.save(tmp_path / "class.state")
    assert b"fractions" not in (tmp_path / "class.state").read_bytes()
    with pytest.raises(MasteryError, match="was erased"):
        observe(Tracer.load(tmp_path / "class.state"), [1])


def test_threads_can_share_a_tracer():
    shared, scores = Tracer(catalog=CATALOG), [1, 1, 0] * 200
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: observe(shared, scores, student=name), "abcd"))
    assert results == [observe(Tracer(catalog=CATALOG), scores, student=name) for name in "abcd"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tracer: observe(tracer, [85]), "score"),
        (lambda tracer: tracer.observe(student_id="s1", item_id="q", score=1), "event_id"),
        (lambda tracer: tracer.next_tasks("s1", k=0), "1 to 100"),
        (lambda tracer: tracer.belief("s1", now="soon"), "now"),
        (lambda tracer: tracer.load("no such file"), "no state file"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(MasteryError, match=message):
        call(Tracer())


@pytest.mark.parametrize("student", [UUID(int=7), np.int64(7), 7.0])
def test_whatever_names_a_student_in_an_answer_names_them_in_a_question(student):
    tracer = Tracer()
    tracer.observe(event_id="e", student_id=student, item_id="q", skills=["a"], score=1)
    assert tracer.belief(student)["sequence"] == 1
    assert tracer.next_tasks(student)[0]["skill"] == "a"


@pytest.mark.parametrize("student", ["", "a\0b", "x" * 1025, "\ud800", True, 0.5, float("inf"), None])
def test_what_is_no_id_in_an_answer_is_none_in_a_question_or_a_catalog(student):
    tracer = Tracer()
    for call in (
        lambda: tracer.observe(event_id="e", student_id=student, item_id="q", score=1),
        lambda: tracer.belief(student),
        lambda: tracer.next_tasks(student),
        lambda: Catalog([Item(student, ["a"])]),
    ):
        with pytest.raises(MasteryError):
            call()
