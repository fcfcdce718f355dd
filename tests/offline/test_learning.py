"""Refitting as answers come: `Tracer.refit` and `replay --learn`."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from masterystream import Catalog, Item, Model, Tracer, replay
from masterystream.cli.main import app
from masterystream.core.engine import Engine
from masterystream.offline.learning import refitting
from masterystream.offline.learning.noise import is_noise
from masterystream.offline.learning.refitting import refit, sample_of
from masterystream.offline.learning.schedule import in_time_order
from masterystream.offline.reading import read_log

START = 1_700_000_000


def class_log(students=60, answers=30, seed=0, first=0, name="s", at_random=False):
    """Twelve items, from very hard to very easy. The students answer side by side."""
    random, count = np.random.default_rng(seed), students * answers
    student, item = np.arange(count) % students, random.integers(12, size=count)
    chance = 1 / (1 + np.exp(-(random.normal(0, 0.5, students)[student] + item / 2 - 2)))
    return pl.DataFrame(
        {
            "event_id": [f"e{first + n}" for n in range(count)],
            "student_id": [f"{name}{n}" for n in student],
            "item_id": [f"q{n}" for n in item],
            "skills": [f"k{n % 3}" for n in item],
            "score": (random.random(count) < (0.5 if at_random else chance)).astype(float),
            "timestamp": START + first + np.arange(count),
        }
    )


def observed(log, tracer=None):
    tracer = tracer or Tracer()
    for row in log.iter_rows(named=True):
        tracer.observe(**row | {"skills": [row["skills"]]})
    return tracer


def tried(model, log):
    engine = Engine(model)
    return refit(engine, sample_of(engine, read_log(log).frame))


@cache
def learned():
    return tried(Model(), class_log(150)).model


def log_loss(predictions):
    p, score = pl.col("p_correct"), pl.col("score")
    return predictions.select(-(score * p.log() + (1 - score) * (1 - p).log()).mean()).item()


def test_a_tracer_refits_on_its_students_and_takes_no_mastery_away():
    tracer, students = observed(class_log(), Tracer(criterion=0.7)), [f"s{n}" for n in range(60)]

    def mastered(tracer=tracer):
        return {(s, k["skill"]) for s in students for k in tracer.belief(s)["skills"] if k["mastered"]}

    before, found = mastered(), tracer.refit()
    assert found.outcome == "better"
    assert found.scores["log_loss"] < found.scores["log_loss_before"] - 0.05
    assert tracer.belief("s1")["model"] == tracer.model.digest == found.model.digest
    assert mastered() >= before
    assert before - mastered(observed(class_log(), Tracer(found.model, criterion=0.7)))  # it would have
    assert tracer.refit().outcome == "not_better"  # the same answers give the same model


def test_erased_students_and_voided_answers_are_not_learned_from():
    log, catalog = class_log(), Catalog([Item("broken", ("k0",), void=True)])
    noise = class_log(20, seed=1, first=5000, name="gone", at_random=True)
    voided = class_log(60, 5, seed=2, first=9000, at_random=True)
    tracer = observed(pl.concat([log, noise, voided]), Tracer(catalog=catalog))
    for student in noise["student_id"].unique():
        tracer.erase(student)
    for answer, student in voided.select("event_id", "student_id").iter_rows():
        tracer.observe(type="answer.voided", event_id=f"v{answer}", student_id=student, answer_id=answer)
        tracer.observe(event_id=f"b{answer}", student_id=student, item_id="broken", score=0)
    clean = observed(log, Tracer(catalog=catalog))
    assert tracer.refit().model.digest == clean.refit().model.digest


@pytest.mark.parametrize(("students", "answers"), [(0, 0), (3, 200), (40, 2)])
def test_a_tiny_log_changes_nothing(students, answers):
    tracer = observed(class_log(students, answers)) if students else Tracer()
    assert tracer.refit().outcome == "too_few"
    assert tracer.model.digest == Model().digest


def test_a_model_of_a_small_log_does_not_replace_a_good_one():
    assert tried(learned(), class_log(20, 25, seed=5)).outcome == "not_better"


@pytest.mark.parametrize(
    ("name", "students", "amid"),
    [("bot", 75, False), ("bot", 600, False), ("s", 150, False), ("bot", 150, True)],
)
def test_a_burst_of_random_answers_leaves_real_students_no_worse_off(name, students, amid):
    parts = [class_log(150), class_log(students, seed=3, first=10_000, name=name, at_random=True)]
    if amid:  # so that no stretch of time is random alone
        parts.append(class_log(150, seed=4, first=10_000, name="t"))
    found, later = tried(learned(), pl.concat(parts)), class_log(100, 60, seed=9)
    old, new = (
        log_loss(replay(later, m, events=False).predictions) for m in (learned(), found.model or learned())
    )
    assert new < old + 0.002
    assert amid or "looked random" in found.message


def test_items_whose_difficulties_have_changed_are_not_taken_for_noise():
    turned = class_log(150, seed=6).with_columns(score=1 - pl.col("score"))
    found = tried(learned(), turned)
    assert found.outcome == "better"
    assert "random" not in found.message


def test_a_large_bank_that_the_model_cannot_predict_yet_is_not_taken_for_noise():
    random, count = np.random.default_rng(0), 9_000
    item, p_correct = random.integers(2_000, size=count), random.random(count)
    for chance, share in ((random.random(2_000)[item], 0), (0.5, 1)):
        score = (random.random(count) < chance).astype(float)
        marks = is_noise(np.arange(count), np.arange(count), item, score, p_correct)
        assert marks.mean() == pytest.approx(share, abs=0.05)


def test_evidence_under_a_former_name_is_learned_under_the_new_one():
    engine = Engine(Model(), Catalog([Item("q0", ("new",))], former_names={"new": ["k0"]}))
    assert set(sample_of(engine, read_log(class_log(5)).frame)["skills"]) == {"new", "k1", "k2"}


def test_a_sample_is_bounded_and_holds_whole_students(monkeypatch):
    monkeypatch.setattr(refitting, "MAX_SAMPLE", 250)
    monkeypatch.setattr(refitting, "MAX_OF_ONE_STUDENT", 20)
    sample = sample_of(Engine(Model()), read_log(class_log()).frame)
    assert sample["student_id"].value_counts()["count"].to_list() == [20] * 12


def test_a_replay_that_learns_predicts_better_and_only_from_the_past(tmp_path):
    log = class_log(40, 40)
    learning, priors = replay(log, learn=True, events=False), replay(log, events=False)
    assert log_loss(learning.predictions) < log_loss(priors.predictions) - 0.02
    assert learning.summary.model.item_skills

    # Whatever comes later, and however the file is sorted, the first predictions are the same.
    changed = pl.concat([log[:1000], log[1000:1100].with_columns(score=1 - pl.col("score"))])
    changed.sort("student_id", maintain_order=True).write_csv(tmp_path / "log.csv")
    arguments = ["replay", tmp_path / "log.csv", "--learn", "--predictions", tmp_path / "p.parquet"]
    result = CliRunner().invoke(app, [*map(str, arguments)])
    assert "After 750 answers" in result.output
    assert pl.read_parquet(tmp_path / "p.parquet")[:1001, "p_correct"].equals(
        learning.predictions[:1001, "p_correct"]
    )


def test_a_log_without_times_keeps_its_order():
    frame = read_log(class_log(5).drop("timestamp")).frame
    assert in_time_order(frame).equals(frame)
