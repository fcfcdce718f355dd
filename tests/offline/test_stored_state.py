"""State saved in each released format must open whole in every later release."""

from pathlib import Path

import pytest

from masterystream import MasteryError, Tracer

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
