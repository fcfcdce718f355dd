"""catsim's maximum-information selector and its estimator, on the students of benchmarks/assessment.py."""

import json
import sys

import numpy as np
from catsim import ItemBank
from catsim.estimation import NumericalSearchEstimator
from catsim.selection import MaxInfoSelector

given = np.load(sys.argv[1])
difficulty = given["difficulty"]
ones = np.ones_like(difficulty)
bank = ItemBank(np.column_stack([ones, difficulty, 0 * ones, ones]))
selector, estimator = MaxInfoSelector(), NumericalSearchEstimator()

chosen, estimates = [], []
for hardest_solved in given["hardest_solved"].T:
    items, answers, abilities = [], [], [0.0]
    for limit in hardest_solved:
        state = {"item_bank": bank, "administered_items": items, "est_theta": abilities[-1]}
        items.append(int(selector.select(**state)))
        answers.append(bool(difficulty[items[-1]] < limit))
        abilities.append(float(estimator.estimate(**state, response_vector=answers)))
    chosen.append(items)
    estimates.append(abilities[1:])
print(json.dumps([chosen, estimates]))
