import random

from benchmarks import placement


def test_a_chain_of_thirty_is_placed_to_within_one_skill_in_fourteen_answers():
    figures = placement.summary(placement.by_the_engine(placement.chain(30), 400, seed=2))
    assert figures["answers"] <= 14
    assert figures["within one skill"] >= 0.9


def test_thirty_answers_judge_most_of_two_hundred_branching_skills_rightly():
    results = placement.by_the_engine(placement.branching(200, 3, random.Random(2)), 20, seed=2)
    figures = placement.summary(results)
    assert max(result.answers for result in results) <= 30
    assert figures["known but not placed"] + figures["placed but not known"] <= 20
