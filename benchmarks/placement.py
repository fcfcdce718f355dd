"""How many answers does a placement test take, and how near does it come to the truth?

    python -m benchmarks.placement [--students 1000] [--seed 1]

A student knows a number of skills drawn evenly from none to all, each picked at random among those whose
prerequisites they know. They miss a known skill one time in ten, and guess an unknown one in five. A skill is
misjudged if it is known and not passed over, or the reverse. The exact filter, which only a chain allows,
stops once its likeliest place and that place's neighbours hold 95% of the belief.
"""

import argparse
import random
from typing import NamedTuple

import numpy as np

from masterystream import Catalog, Item, Tracer

SLIP, GUESS = 0.1, 0.2
ITEMS_A_SKILL, MOST_ANSWERS = 12, 30


class Placed(NamedTuple):
    answers: int
    missed: int  # known, but not passed over
    skipped: int  # passed over, but not known


def course(prerequisites):
    items = [Item(f"{skill}/{n}", (skill,)) for skill in prerequisites for n in range(ITEMS_A_SKILL)]
    return Catalog(items, prerequisites)


def chain(size):
    return course({f"s{n}": [f"s{n - 1}"] if n else [] for n in range(size)})


def branching(size, most_prerequisites, rng):
    """Each skill but the first three needs some of the twenty before it."""

    def needs(n):
        return rng.sample(range(max(0, n - 20), n), rng.randint(1, most_prerequisites)) if n >= 3 else []

    return course({f"s{n}": [f"s{earlier}" for earlier in needs(n)] for n in range(size)})


def knowledge(catalog, rng):
    known, needs = set(), {skill: set(catalog.prerequisites.get(skill, ())) for skill in catalog.skills}
    for _ in range(rng.randint(0, len(needs))):
        known.add(rng.choice([skill for skill in needs if skill not in known and needs[skill] <= known]))
    return known


def is_right(knows, rng):
    return rng.random() < (1 - SLIP if knows else GUESS)


def place(tracer, student, skills, known, rng):
    test = {"student_id": student, "goal_id": "test"}
    tracer.observe(type="goal.set", event_id="set", skills=skills, policy="place", **test)
    (task,) = tracer.next_tasks(student)
    for number in range(1, MOST_ANSWERS + 1):
        score = is_right(task["skill"] in known, rng)
        *events, task = tracer.observe(event_id=number, item_id=task["item_id"], score=score, **test)
        if events[-1]["type"] == "goal.completed":
            passed = {*events[-1]["placed"], *events[-1]["mastered"]}
            return Placed(number, len(known - passed), len(passed - known))
    raise AssertionError(f"The test of student {student} did not end.")


def by_the_engine(catalog, students, seed):
    tracer, rng = Tracer(catalog=catalog), random.Random(seed)
    return [place(tracer, n, catalog.skills, knowledge(catalog, rng), rng) for n in range(students)]


def by_an_exact_filter(size, students, seed):
    rng, results = random.Random(seed), []
    right = np.where(np.arange(size + 1) > np.arange(size)[:, None], 1 - SLIP, GUESS)  # by skill, then place
    for _ in range(students):
        truth, belief, answers = rng.randint(0, size), np.full(size + 1, 1 / (size + 1)), 0
        while (
            answers < MOST_ANSWERS and belief[max(0, belief.argmax() - 1) : belief.argmax() + 2].sum() < 0.95
        ):
            skill = np.abs(right @ belief - (1 - SLIP + GUESS) / 2).argmin()
            belief *= right[skill] if is_right(skill < truth, rng) else 1 - right[skill]
            belief, answers = belief / belief.sum(), answers + 1
        results.append(Placed(answers, max(0, truth - belief.argmax()), max(0, belief.argmax() - truth)))
    return results


def summary(results):
    answers, missed, skipped = np.array(results).T
    return {
        "answers": answers.mean(),
        "within one skill": (missed + skipped <= 1).mean(),
        "known but not placed": missed.mean(),
        "placed but not known": skipped.mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--students", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    students, seed = vars(parser.parse_args()).values()
    courses = {
        "chain of 30": chain(30),
        "tree of 200": branching(200, 1, random.Random(seed)),
        "graph of 200, with up to 3 prerequisites each": branching(200, 3, random.Random(seed)),
    }
    rows = {name: by_the_engine(catalog, students, seed) for name, catalog in courses.items()}
    rows["chain of 30, by an exact filter"] = by_an_exact_filter(30, students, seed)
    for name, results in rows.items():
        print(f"{name}:", ", ".join(f"{what} {value:.3g}" for what, value in summary(results).items()))


if __name__ == "__main__":
    main()
