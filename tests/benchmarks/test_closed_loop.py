import numpy as np
import pytest

from benchmarks import assessment, closed_loop
from benchmarks.tutor import NO_ITEM
from masterystream.offline.simulation import Simulation


class FixedPractice:
    def __init__(self, answers):
        self.left = answers

    def first_items(self, students, now):
        return np.full(len(students), 0 if self.left else NO_ITEM)

    def next_items(self, students, items, right, now):
        self.left -= 1
        return self.first_items(students, now)


@pytest.mark.parametrize("answers", [0, 20, 100])
def test_waste_and_shortfall_are_the_distance_from_true_mastery(answers):
    simulation = Simulation("rates", students=200)
    needed = (next(simulation.blocks()).p_true < 0.85).sum(axis=0)
    wasted, missing = closed_loop.practice(simulation, FixedPractice(answers), 0.85)
    assert wasted.tolist() == np.maximum(0, answers - needed).tolist()
    assert missing.tolist() == np.maximum(0, needed - answers).tolist()


def test_adaptive_misplaces_the_least_practice():
    totals = {name: sum(parts).mean() for name, parts in closed_loop.compare("rates", 400).items()}
    assert totals["adaptive"] <= 0.6 * totals["population model"]
    assert totals["adaptive"] < min(totals["bkt"], totals["three in a row"])


def test_assess_needs_little_over_half_the_answers_of_random_choice():
    others, candidates = assessment.Candidates(500, seed=0), assessment.Candidates(1_000, seed=1)
    chosen, _ = assessment.by_assess(candidates, assessment.fitted_on(others))
    assert candidates.answers_needed(chosen) <= 0.55 * candidates.answers_needed(candidates.random_items())
