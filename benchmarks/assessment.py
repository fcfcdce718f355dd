"""How many answers does it take to measure a student, with items chosen by `assess`, by catsim or at random?

    python -m benchmarks.assessment [--students 2000] [--without-catsim]

The bank has 1,000 items with known difficulties from -4 to 4. Abilities are N(0, 1) and do not change.
The figure is the number of answers at which the RMSE of ability falls to 0.5. To compare the choices alone,
every method's answers are scored by one estimator, the exact posterior mean. Each tool's own estimate is
given too: for masterystream, the log odds of `p_skill`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import log_expit, logit, softmax

from benchmarks.environments import PROGRAMS, run_in
from benchmarks.tutor import EngineTutor
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.offline.fitting import fit

DIFFICULTY = np.linspace(-4, 4, 1_000)
BANK = Catalog(
    Item(f"q{row}", ("ability",), difficulty) for row, difficulty in enumerate(DIFFICULTY.tolist())
)
TARGET_RMSE = 0.5
ADAPTIVE_LENGTH, RANDOM_LENGTH = 25, 50
NEVER_MASTERED = 0.999999  # mastery would end the test early for the ablest


class Candidates:
    """Arrays have a row for each turn and a column for each student. Every method meets the same luck."""

    def __init__(self, count, seed):
        self.random = np.random.default_rng(seed)
        self.ability = self.random.normal(size=count)
        self.hardest_solved = self.ability + self.random.logistic(size=(RANDOM_LENGTH, count))

    def right(self, items):
        return DIFFICULTY[items] < self.hardest_solved[: len(items)]

    def random_items(self):
        return np.transpose([self.random.choice(len(DIFFICULTY), RANDOM_LENGTH, False) for _ in self.ability])

    def answers_needed(self, items, estimates=None):
        """Interpolated between whole answers; NaN if never. Without estimates, those of the posterior mean.

        Each squared error is averaged over the exact posterior, which has the same expectation as taking the
        one true ability, and far less noise.
        """
        grid = np.linspace(-5, 5, 101)
        signs = np.where(self.right(items), 1, -1)[..., None]
        evidence = log_expit(signs * (grid - DIFFICULTY[items][..., None])).cumsum(axis=0)
        posterior = softmax(evidence - grid**2 / 2, axis=2)
        estimates = posterior @ grid if estimates is None else estimates
        rmse = np.sqrt((posterior * (estimates[..., None] - grid) ** 2).sum(axis=2).mean(axis=1))
        return np.interp(
            -TARGET_RMSE, -np.minimum.accumulate(rmse), np.arange(1, len(rmse) + 1), right=np.nan
        )


def fitted_on(candidates):
    items = candidates.random_items()
    log = {
        "student_id": np.indices(items.shape)[1].ravel(),
        "item_id": [f"q{item}" for item in items.flat],
        "score": candidates.right(items).ravel(),
    }
    return fit(pl.DataFrame(log), catalog=BANK)


def by_assess(candidates, model):
    tutor = EngineTutor(Engine(model, BANK, Rules(NEVER_MASTERED, "assess")))
    students = np.arange(len(candidates.ability))
    items, estimates = [tutor.first_items(students, 0)], []
    for turn in range(ADAPTIVE_LENGTH):
        right = DIFFICULTY[items[-1]] < candidates.hardest_solved[turn]
        items.append(tutor.next_items(students, items[-1], right, turn))
        estimates.append(logit(tutor.results.skills["p_skill"]))
    return np.array(items[:-1]), np.array(estimates)


def by_catsim(candidates):
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder, "students.npz")
        np.savez(given, difficulty=DIFFICULTY, hardest_solved=candidates.hardest_solved[:ADAPTIVE_LENGTH])
        return map(np.transpose, json.loads(run_in("catsim", PROGRAMS / "catsim_assessment.py", given)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--students", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without-catsim", action="store_true")
    options = parser.parse_args()
    others, candidates = (Candidates(options.students, [options.seed, part]) for part in range(2))
    methods = {
        "assess, built-in priors": by_assess(candidates, Model.prior()),
        "assess, fitted on other students": by_assess(candidates, fitted_on(others)),
    }
    if not options.without_catsim:
        methods["catsim, maximum information"] = by_catsim(candidates)

    at_random = candidates.answers_needed(candidates.random_items())
    print(f"{'answers to an RMSE of 0.5':34}{'one estimator':>15}{'of random':>11}{'own estimate':>14}")
    print(f"{'random choice':34}{at_random:15.1f}")
    for name, (items, estimates) in methods.items():
        shared, own = candidates.answers_needed(items), candidates.answers_needed(items, estimates)
        print(f"{name:34}{shared:15.1f}{shared / at_random:11.1%}{own:14.1f}")


if __name__ == "__main__":
    main()
