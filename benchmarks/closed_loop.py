"""Simulated students answer what a tutor recommends. How much practice is wasted, and how much is missing?

    python -m benchmarks.closed_loop [--cohort jumps] [--students 2000]

An answer is wasted if the student's true chance on the skill already met the criterion. The missing answers
are those that the student would still need to meet it when the tutor has finished. Both are counted among a
skill's first 100 answers. Models are fitted on a log of other students of the same kind.
"""

import argparse

import numpy as np
from scipy.special import expit

from benchmarks.tutor import NO_ITEM, EngineTutor
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.offline.fitting import fit_frame
from masterystream.offline.simulation import Simulation, logs
from masterystream.offline.simulation.cohorts import STUDY_TRIALS

COHORTS = ("rates", "pooled", "jumps", "forgetting")
SITTINGS = 15  # of the students who take breaks; the others finish in one


class ThreeInARow:
    """Each skill in turn, until three answers in a row are right."""

    def __init__(self, course, count):
        self.course, self.skill, self.streak = course, np.zeros(count, int), np.zeros(count, int)

    def first_items(self, students, now):
        skill = self.skill[students]
        return np.where(skill < self.course.skill_count, skill * self.course.items_a_skill, NO_ITEM)

    def next_items(self, students, items, right, now):
        streak = (self.streak[students] + 1) * right
        self.skill[students] += streak == 3
        self.streak[students] = streak % 3
        return self.first_items(students, now)


def practice(simulation, tutor, criterion):
    """The answers wasted and the answers missing, for each student, as means over the skills."""
    course, count, random = simulation.course, simulation.students, np.random.default_rng(simulation.seed)
    learners, everyone = simulation.cohort.draw(random, count, course), np.arange(count)
    given, wasted, missing = np.zeros((3, count, course.skill_count))
    sittings, length = 1, STUDY_TRIALS * course.skill_count
    if simulation.cohort.takes_breaks:
        sittings, length = SITTINGS, logs.ANSWERS_A_SITTING

    for sitting in range(sittings):
        now = logs.TERM_BEGINS + sitting * logs.USUAL_BREAK
        students, items = everyone, tutor.first_items(everyone, now)
        for _ in range(length):
            students, items = students[items != NO_ITEM], items[items != NO_ITEM]
            if not len(students):
                break
            now += logs.SECONDS_AN_ANSWER
            p_true, right = logs.answer(learners, course, students, items, now, random.random(len(students)))
            cell = (students, course.item_skills[0, items])
            wasted[cell] += (p_true >= criterion) & (given[cell] < STUDY_TRIALS)
            given[cell] += 1
            items = tutor.next_items(students, items, right, now)

    for _ in range(STUDY_TRIALS):
        p_true = expit(learners.logit(tuple(np.indices(given.shape)), now))
        short = np.nonzero((p_true < criterion) & (given + missing < STUDY_TRIALS))
        missing[short] += 1
        learners.practise(short, random.random(len(short[0])) < p_true[short], now)
    return wasted.mean(axis=1), missing.mean(axis=1)


def compare(cohort, students, criterion=0.85, seed=0):
    training = Simulation(cohort, students, seed=2 * seed).entries()
    followed = Simulation(cohort, students, seed=2 * seed + 1)
    catalog = followed.course.catalog()

    def tutor(model, criterion):
        return EngineTutor(Engine(model, catalog, Rules(criterion)))

    tutors = {
        "adaptive": tutor(fit_frame(training, catalog=catalog), criterion),
        "adaptive, built-in priors": tutor(Model.prior(), criterion),
        "population model": tutor(fit_frame(training, "afm"), criterion),
        "bkt": tutor(fit_frame(training, "bkt"), None),  # by its custom, at a P(known) of 0.95
        "three in a row": ThreeInARow(followed.course, students),
    }
    return {name: practice(followed, each, criterion) for name, each in tutors.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cohort", action="append", choices=COHORTS)
    parser.add_argument("--students", type=int, default=2_000)
    parser.add_argument("--criterion", type=float, default=0.85)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"{'answers a skill':38}{'wasted':>8}{'missing':>9}{'sum ± s.e.':>15}{'of population':>15}")
    for cohort in options.cohort or COHORTS:
        results = compare(cohort, options.students, options.criterion, options.seed)
        population = sum(results["population model"]).mean()
        for name, (wasted, missing) in results.items():
            total = wasted + missing
            error = total.std(ddof=1) / np.sqrt(len(total))
            figures = f"{wasted.mean():8.2f}{missing.mean():9.2f}{total.mean():8.2f} ± {error:.2f}"
            print(f"{cohort:12}{name:26}{figures}{total.mean() / population:15.0%}", flush=True)


if __name__ == "__main__":
    main()
