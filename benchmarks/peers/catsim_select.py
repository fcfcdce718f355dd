"""catsim's maximum-information selector: `CATALOG CALLS REPEATS`. Prints its runs and how near it chose."""

import csv
import json
import sys
import time

import numpy as np
from catsim.item_bank import ItemBank
from catsim.selection import MaxInfoSelector

with open(sys.argv[1]) as catalog:
    difficulties = np.array([float(row["difficulty"]) for row in csv.DictReader(catalog)])
calls, repeats = map(int, sys.argv[2:])
bank = ItemBank(np.array([(1, difficulty, 0, 1) for difficulty in difficulties]))
abilities = np.random.default_rng(0).normal(size=calls)
seen = list(range(10))
select = MaxInfoSelector().select

runs = []
for _ in range(repeats):
    cpu, wall = time.process_time(), time.perf_counter()
    chosen = [select(item_bank=bank, administered_items=seen, est_theta=theta) for theta in abilities]
    runs.append((time.process_time() - cpu, time.perf_counter() - wall))
print(json.dumps({"runs": runs, "distance": float(np.abs(difficulties[chosen] - abilities).mean())}))
