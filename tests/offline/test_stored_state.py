"""State saved in each released format must open whole in every later release."""

import json
from pathlib import Path

import polars as pl
import pytest

from masterystream import MasteryError, Tracer, replay

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize(("model", "strong", "weak"), [("beta", 61 / 62, 16 / 62), ("adaptive", 0.906, 0.34)])
def test_format_1_opens_and_goes_on(model, strong, weak):
    """Student 007 gave 300 answers on five skills in turn, and "gone" was erased."""
    tracer = Tracer.load(SAMPLES / f"state-1-{model}.sqlite", model)
    belief = tracer.belief("007")
    assert (belief["sequence"], belief["course_id"], belief["timestamp"]) == (
        300,
        "maths",
        "2023-11-15T03:12:20Z",
    )
    skills = belief["skills"]
    assert [(s["skill"], s["attempts"], s["mastered"], s["stuck"]) for s in skills] == [
        (f"skill {n}", 60, n < 3, n >= 3) for n in range(5)
    ]
    assert (skills[0]["p_skill"], skills[3]["p_skill"]) == pytest.approx((strong, weak), abs=0.01)

    answer = {"student_id": "007", "item_id": "q", "skills": ["skill 0"], "score": 1}
    assert not any(tracer.observe(event_id=n, **answer) for n in range(300))
    assert [event["type"] for event in tracer.observe(event_id=300, **answer)] == [
        "belief.updated",
        "task.recommended",
    ]
    with pytest.raises(MasteryError, match="was erased"):
        tracer.observe(event_id=0, student_id="gone", item_id="q", score=1, timestamp=1_700_000_000)


def test_format_2_opens_and_goes_on():
    """A student with every kind of record, in full pages and an unfinished one, and an erased student."""
    tracer = Tracer.load(SAMPLES / "state-2.sqlite")
    lines = (SAMPLES / "state-2.jsonl").read_text().splitlines()
    *records, gone, erasure = map(json.loads, lines)
    afresh = Tracer()
    for record in records:
        afresh.observe(**record)

    def kept(each):
        return [{**record, "p_correct": None} for record in each.history("007")]

    assert kept(tracer) == kept(afresh)
    assert len(kept(tracer)) == len(records)
    assert tracer.belief("007") == afresh.belief("007")
    assert not any(tracer.observe(**record) for record in records)
    news = tracer.observe(type="student.recompute", event_id="new", student_id="007")
    # The built-in priors may have changed since the sample was made, and a verdict with them.
    assert news[0]["type"] == "belief.revised" and {event["cause"] for event in news} == {"configuration"}
    assert tracer.observe(**erasure) == []
    with pytest.raises(MasteryError, match="was erased"):
        tracer.observe(**gone)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_dump_replays_to_the_events_that_it_gave(version):
    """Beside each dump are its app's beliefs, in the fields that no model decides."""
    due = pl.read_csv(SAMPLES / f"dump-{version}-beliefs.csv", infer_schema=False)
    events = replay(SAMPLES / f"dump-{version}.csv").events.filter(pl.col("type").str.starts_with("belief."))
    assert sorted(events.select(due.columns).cast(pl.String).rows()) == sorted(due.rows())
    assert due.height > 10
