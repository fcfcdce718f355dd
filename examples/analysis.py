# %% [markdown]
# # What happened in this course?
#
# Run it with `python examples/analysis.py`, or cell by cell in an editor or Jupytext, from the
# repository's root. It replays the example log, whose students are simulated; put your own in its place.

# %%
from pathlib import Path

import polars as pl

import masterystream

course = Path("examples/course")
catalog = masterystream.Catalog.load(course / "catalog.csv", course / "prerequisites.csv")
replay = masterystream.replay(course / "answers.csv", catalog=catalog)

# %% [markdown]
# ## Which skills take longest to master?
#
# The median counts only those who got there, so read it beside the share who did.

# %%
reached = replay.events.filter(type="mastery.reached").unique(["student_id", "skill"], keep="first")
skills = (
    replay.students.group_by("skill")
    .agg(students=pl.len(), share_mastered=pl.col("mastered").mean().round(2))
    .join(reached.group_by("skill").agg(median_answers=pl.col("attempts").median()), on="skill", how="left")
    .sort("share_mastered", "skill")
)
print(skills)

# %% [markdown]
# ## Who needs help?

# %%
stuck = replay.students.filter("stuck").select("student_id", "skill", "attempts", "p_skill", "low", "high")
print(stuck.sort("p_skill"))

# %% [markdown]
# ## Can the predictions be believed?
#
# Each was made before its answer was seen. Where they are well calibrated, the last two columns agree.

# %%
calibration = (
    replay.predictions.group_by(band=(pl.col("p_correct") * 5).floor() / 5)
    .agg(answers=pl.len(), predicted=pl.col("p_correct").mean(), observed=pl.col("score").mean())
    .sort("band")
)
print(calibration)

# %% [markdown]
# ## What would a stricter criterion change?

# %%
mastered = {
    criterion: masterystream.replay(course / "answers.csv", catalog=catalog, criterion=criterion)
    .students["mastered"]
    .sum()
    for criterion in (0.75, 0.85, 0.95)
}
print(f"Skills mastered, by criterion: {mastered}")
