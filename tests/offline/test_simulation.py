import numpy as np
import polars as pl
import pytest

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.records import parse_record
from masterystream.offline.simulation import Simulation
from masterystream.offline.simulation.cohorts import COHORTS, DAY
from masterystream.offline.simulation.learners import CurveLearners


def block_of(cohort, students=400):
    return next(Simulation(cohort, students).blocks())


def log_odds(p):
    return np.log(p / (1 - p))


@pytest.mark.parametrize("cohort", COHORTS)
def test_answers_are_right_as_often_as_their_true_chance_says(cohort):
    log = Simulation(cohort, students=400).frame()
    for part in log.partition_by("skills")[0], log.filter(pl.col("p_true") < 0.5), log:
        spread = np.sqrt((part["p_true"] * (1 - part["p_true"])).sum())
        assert abs(part["score"].sum() - part["p_true"].sum()) < 4 * spread


def test_a_seed_fixes_the_students_and_not_the_course():
    first, again, other = (Simulation(students=20, seed=seed) for seed in (1, 1, 2))
    assert first.frame().equals(again.frame())
    assert first.course.table().equals(other.course.table())
    assert not first.frame()["score"].equals(other.frame()["score"])
    assert set(first.frame()["student_id"]).isdisjoint(other.frame()["student_id"])


def test_a_log_of_several_blocks_has_the_size_asked_for_and_keeps_each_student_in_order():
    simulation = Simulation(students=600, answers=7, skills=2_000, items=1)
    log = simulation.frame()
    assert len(list(simulation.blocks())) > 1
    assert log["event_id"].n_unique() == log.height == 600 * 7
    students = log.group_by("student_id").agg("timestamp")
    assert students.height == 600
    assert all(times == sorted(set(times)) for times in students["timestamp"].to_list())


def test_the_rates_cohort_follows_its_formula():
    logits = log_odds(block_of("rates").p_true)
    start, rate = logits[0], (logits[9] - logits[0]) / np.log(10)
    assert np.allclose(logits, start + rate * np.log(np.arange(1, 101))[:, None])
    assert -4 < start.min() < -3.9 and -2.1 < start.max() < -2
    assert 1 < rate.min() < 1.1 and 2.9 < rate.max() < 3


def test_a_pooled_student_has_one_rate_and_a_start_for_each_skill():
    logits = log_odds(block_of("pooled").p_true)
    assert np.allclose(logits[29] - logits[0], logits[299] - logits[270])
    assert not np.allclose(logits[0], logits[270])


def test_a_jump_happens_once_and_lasts():
    first_skill = block_of("jumps").p_true[:20].round(6)
    assert set(first_skill.ravel()) == {0.2, 0.95}
    assert (np.diff(first_skill, axis=0) >= 0).all()


def test_practice_halves_in_a_half_life():
    learners, cell = CurveLearners(np.zeros((1, 1)), np.ones(1), 7 * DAY), (np.array([0]), np.array([0]))
    for _ in range(8):
        learners.practise(cell, np.array([True]), np.zeros(1))
    assert learners.logit(cell, np.array([7 * DAY])) == pytest.approx(np.log1p(4))


def test_each_json_line_is_a_record_of_the_answers_topic(tmp_path):
    simulation = Simulation(students=5)
    simulation.write(tmp_path / "log.jsonl")
    entries = [parse_record(line, (), 0)[0] for line in (tmp_path / "log.jsonl").read_bytes().splitlines()]
    listed = {item.item_id: set(item.skills) for item in simulation.course.catalog().items}
    assert len(entries) == 500
    assert all(set(entry.skills.split("\x1f")) == listed[entry.item_id] for entry in entries)
    assert any("\x1f" in entry.skills for entry in entries)


@pytest.mark.parametrize(
    "choice", [{"cohort": "geniuses"}, {"students": 0}, {"answers": 0}, {"items": 10**9}, {"seed": -1}]
)
def test_an_impossible_choice_is_named(choice):
    with pytest.raises(MasteryError, match=next(iter(choice))):
        Simulation(**choice)
