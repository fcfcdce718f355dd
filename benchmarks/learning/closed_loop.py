"""Does a model that learns from its own choices drift? python -m benchmarks.learning.closed_loop

The catalog hides the items' difficulties. Each day new simulated students answer what is recommended, and
then the learner refits on all the answers so far. Half way, new items join the catalog.

For items with 50 answers, `scale` is the slope of the model's difficulties on the true ones, within skills.
`at mastery` is the true chance on a skill's average item when the day's students were said to master it.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.tutor import NO_ITEM, EngineTutor
from masterystream import Catalog, Model
from masterystream.core.engine import Engine
from masterystream.core.state.layout import REACHED
from masterystream.offline.learning.histories import Histories
from masterystream.offline.learning.refitting import refit, sample_of
from masterystream.offline.simulation import logs
from masterystream.offline.simulation.cohorts import COHORTS, DAY
from masterystream.offline.simulation.course import Course

ENOUGH = 50  # answers to an item


def one_day(engine, course, count, turns, random, now):
    """The students' histories, and their true chances at each mastery."""
    learners, tutor = COHORTS["classroom"].draw(random, count, course), EngineTutor(engine)
    rows = np.array([int(item_id[1:]) - 1 for item_id in tutor.item_ids])  # in the course
    typical = course.difficulty.reshape(course.skill_count, -1).mean(axis=1)
    students, items, chances = np.arange(count), tutor.first_items(np.arange(count), now), []
    for _ in range(turns):
        students, items = students[items != NO_ITEM], items[items != NO_ITEM]
        if not len(students):
            break
        now += logs.SECONDS_AN_ANSWER
        _, right = logs.answer(learners, course, students, rows[items], now, random.random(len(students)))
        items = tutor.next_items(students, items, right, now)
        reached = tutor.results.skills[tutor.results.skills["news"] & 1 << REACHED > 0]
        skills = np.array([course.skill_names.index(tutor.results.names[n]) for n in reached["name"]], int)
        chances += [*expit(learners.logit((students[reached["answer"]], skills), now) - typical[skills])]
    frame = Histories(engine, tutor.students, [*tutor.students]).frame()
    return frame.with_columns(
        pl.format("{}-{}", pl.lit(now // DAY), "student_id").alias("student_id")
    ), chances


def recovery(engine, course, answers):
    """The correlation and the scale of the difficulties, and each item's count of answers."""
    counts = dict(answers["item_id"].value_counts().iter_rows())
    easiness = dict(zip(engine.model.item_skills, engine.model.items["easiness"].tolist(), strict=False))
    known = [
        (item.skills[-1], item.difficulty, -easiness[item.item_id])
        for item in course.items
        if counts.get(item.item_id, 0) >= ENOUGH and item.item_id in easiness
    ]
    if len(known) < 2 * course.skill_count:
        return np.nan, np.nan, counts
    table = pl.DataFrame(known, ["skill", "true", "found"], orient="row")
    true, found = table.select(pl.col("true", "found") - pl.col("true", "found").mean().over("skill"))
    return np.corrcoef(true, found)[0, 1], true @ found / (true @ true), counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--refits", type=int, default=20)
    parser.add_argument("--students", type=int, default=40, help="a day")
    parser.add_argument("--skills", type=int, default=5)
    parser.add_argument("--items", type=int, default=50, help="a skill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    course, random = Course(options.skills, options.items, varied=True), np.random.default_rng(options.seed)
    hidden = [item._replace(difficulty=None) for item in course.items]
    late, model, twin, days = {item.item_id for item in hidden[::10]}, Model.prior(), None, []
    print(
        "refit   answers  outcome     correlation  scale  at mastery  items with 50  new items' least, median"
    )
    for day in range(options.refits):
        catalog = Catalog(item for item in hidden if day >= options.refits // 2 or item.item_id not in late)
        engine, now = Engine(model, catalog), logs.TERM_BEGINS + day * DAY
        frame, chances = one_day(engine, course, options.students, 30 * options.skills, random, now)
        answers = pl.concat(days := [*days, frame])
        found = refit(engine, sample_of(engine, answers), twin)
        model, twin = found.model or model, found.twin or twin
        correlation, scale, counts = recovery(Engine(model), course, answers)
        new = [counts.get(item_id, 0) for item_id in late]
        print(
            f"{day + 1:5}{answers.height:10,}  {found.outcome:12}{correlation:11.3f}{scale:7.2f}"
            f"{np.mean(chances):12.3f}{sum(n >= ENOUGH for n in counts.values()):15}"
            f"{min(new):18}, {np.median(new):.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
