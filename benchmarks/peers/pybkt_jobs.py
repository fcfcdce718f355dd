"""pyBKT's side of the offline rows: `JOB TRAIN TEST REPEATS OUTPUT`. Prints each run's CPU and wall seconds.

Frames are read before the clock starts, and its predictions are saved after it stops.
"""

import json
import sys
import time

import pandas as pd
from pyBKT.fit import E_step  # noqa: F401 (fails where the C++ core was not built)
from pyBKT.models import Model, Roster

job, train_path, test_path, repeats, output = sys.argv[1:]


def read(path):
    log = pd.read_csv(path, dtype={"skills": str})
    log = log.rename(columns={"student_id": "user_id", "skills": "skill_name", "score": "correct"})
    # pyBKT reads a skill's name as a regular expression.
    skills = "k" + log["skill_name"].str.replace(r"\W", "_", regex=True)
    return log[["user_id", "correct"]].assign(skill_name=skills, order_id=log.index)


def fit():
    # One start and one thread: its cheapest settings.
    model = Model(seed=1, num_fits=1, parallel=False)
    model.fit(data=train)
    return model


def predict():
    return model.predict(data=test).sort_values("order_id")["correct_predictions"]


def observe():
    predictions = []
    for skill, student, correct in answers:
        predictions.append(roster.get_correct_prob(skill, student))
        roster.update_state(skill, student, correct)
    return predictions


train, test = read(train_path), read(test_path)
model = None if job == "fit" else fit()
runs = []
for _ in range(int(repeats)):
    if job == "observe":
        answers = list(zip(test["skill_name"], test["user_id"], test["correct"], strict=True))
        roster = Roster(list(test["user_id"].unique()), list(test["skill_name"].unique()), model=model)
    cpu, wall = time.process_time(), time.perf_counter()
    result = {"fit": fit, "predict": predict, "observe": observe}[job]()
    runs.append((time.process_time() - cpu, time.perf_counter() - wall))
if job == "fit":
    model = result
    result = predict()
pd.DataFrame({"p_correct": result}).to_csv(output, index=False)
print(json.dumps(runs))
