"""From a log's answers to the tables of a review."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.core.results import Want
from masterystream.offline.evaluation import verdicts
from masterystream.offline.evaluation.following import answers_for, follow, require_answers
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS, wilson
from masterystream.offline.pages.wording import skipped_rows
from masterystream.offline.reading import Log, Report
from masterystream.offline.review.curves import learning_curves
from masterystream.offline.review.effects import Observations
from masterystream.offline.review.findings import CURVE_COLUMNS, SKILL_COLUMNS
from masterystream.offline.review.flags import ITEM_FLAGS, SKILL_FLAGS, with_flags
from masterystream.offline.review.items import item_statistics
from masterystream.offline.review.results import Review

SAME_SITTING = 3_600_000_000  # microseconds
PLACES = 4

_SKILLS = (
    pl.col("skills").str.split(SKILL_SEPARATOR).list.filter(pl.element() != "").list.unique().list.sort()
)


def review_log(log: Log, engine: Engine) -> Review:
    require_answers(log, "review")
    return _review(log.frame, engine, log.report)


def review_frame(
    frame: pl.DataFrame,
    model: Model | None = None,
    catalog: Catalog | None = None,
    rules: Rules | None = None,
) -> Review:
    """Review a frame as `read_log` gives it. The model decides only who masters a skill and who is stuck."""
    return _review(frame, Engine(model or Model.prior(), catalog, rules), Report())


def _review(frame: pl.DataFrame, engine: Engine, report: Report) -> Review:
    answers, catalog = answers_for(engine, frame), engine.catalog or Catalog()
    answers = answers.with_columns(again=_is_second_try())
    practice = _practice(answers, catalog)
    with threadpool_limits(1):  # more threads would add up sums in another order on each run
        items = _items(answers, catalog)
        skills, curves = _skills(answers, practice, engine)
    return Review(
        answers=answers.height,
        students=answers["student"][-1] + 1,
        model=engine.model.name,
        digest=engine.model.digest,
        fitted=bool(engine.model.skill_names),
        criterion=verdicts.usual_criterion(engine),
        skipped=skipped_rows(report, answers.height),
        warnings=report.warnings,
        items=items.with_columns(pl.col(pl.Float64).round(PLACES)),
        skills=skills.with_columns(pl.col(pl.Float64).round(PLACES)),
        curves=curves.with_columns(pl.col(pl.Float64).round(PLACES)),
    )


def _is_second_try() -> pl.Expr:
    """At the item just answered, within one sitting."""
    time = pl.col("time").replace(NO_TIME, None)
    same = (pl.col("item_id") == pl.col("item_id").shift(1)) & (
        pl.col("student") == pl.col("student").shift(1)
    )
    return same.fill_null(False) & (time.diff() < SAME_SITTING).fill_null(True)


def _codes(rows: pl.DataFrame, *columns: str) -> Array:
    """Numbers from zero, in the order of the columns' values."""
    codes = np.zeros(rows.height, np.int64)
    for column in columns:
        names = rows[column].unique().sort()
        codes = codes * len(names) + rows[column].cast(pl.Enum(names)).to_physical().to_numpy()
    return np.unique(codes, return_inverse=True)[1] if columns[1:] else codes


def _observations(rows: pl.DataFrame, skill: str, *item: str) -> Observations:
    practice = rows.select(pl.int_range(pl.len()).over("student", skill).log1p()).to_series().to_numpy()
    student = rows["student"].rle_id().to_numpy().astype(np.int64)
    return Observations(student, _codes(rows, skill), _codes(rows, *item), practice, rows["score"].to_numpy())


def _items(answers: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Only a student's first answer to an item tells of the item: after that they have seen its key."""
    first = answers.filter(pl.struct("student", "item_id").is_first_distinct())
    titles = {item.item_id: item.title for item in catalog.items}
    named = (
        answers.group_by("item_id", "skills")
        .len()
        .sort(pl.col("skills") == "", "len", "skills", descending=[False, True, False])
        .group_by("item_id")
        .agg(pl.col("skills").first(), answers=pl.col("len").sum())
        .sort("item_id")
        .select(
            "item_id",
            title=pl.col("item_id").replace_strict(titles, default=None, return_dtype=pl.String),
            skills=_SKILLS,
            answers="answers",
        )
    )
    shown = answers.filter(~pl.col("again")).group_by("item_id").agg(all_showings=pl.col("score").mean())
    figures = item_statistics(_observations(first, "skills", "item_id"))
    items = with_flags(named.hstack(figures).join(shown, "item_id"), ITEM_FLAGS)
    doubt = pl.when(pl.col("flags").list.contains("miskeyed")).then(-pl.col("reversal"))
    one_sided = pl.when(pl.col("flags").list.first().is_in(["too_hard", "too_easy"])).then(
        pl.min_horizontal("mean_score_high", 1 - pl.col("mean_score_low"))
    )
    worst_first = ["gravity", pl.coalesce(doubt, one_sided, "discrimination_high").round(PLACES), "item_id"]
    return items.sort(worst_first, nulls_last=True).drop("gravity", "reversal", "all_showings")


def _practice(answers: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """A row for each skill of each answer."""
    generated = [item.item_id for item in catalog.items if item.generated]
    listings = answers.select(pl.col("skills").unique()).with_columns(skill=_SKILLS)
    listings = listings.with_columns(alone=pl.col("skill").list.len() == 1).filter(
        pl.col("skill").list.len() > 0
    )
    return (
        answers.select("student", "item_id", "skills", "score", "again")
        .join(listings.explode("skill"), "skills", maintain_order="left_right")
        .with_columns(generated=pl.col("item_id").is_in(generated) | (pl.col("item_id") == pl.col("skill")))
    )


def _skills(
    answers: pl.DataFrame, practice: pl.DataFrame, engine: Engine
) -> tuple[pl.DataFrame, pl.DataFrame]:
    if practice.is_empty():
        return pl.DataFrame(schema=SKILL_COLUMNS), pl.DataFrame(schema=CURVE_COLUMNS)
    offered = [(skill, item.item_id) for item in (engine.catalog or Catalog()).items for skill in item.skills]
    items = pl.concat(
        [
            practice.select("skill", "item_id"),
            pl.DataFrame(offered, {"skill": pl.String, "item_id": pl.String}, orient="row"),
        ]
    )
    counts = (
        practice.group_by("skill")
        .agg(
            students=pl.col("student").n_unique(),
            answers=pl.len(),
            answers_alone=pl.col("alone").sum(),
            generated=pl.col("generated").any(),
        )
        .join(items.group_by("skill").agg(items=pl.col("item_id").n_unique()), "skill")
        .sort("skill")
    )
    # A second try shows only that the student has seen the key, unless repeating is all there is to do.
    only_item = pl.col("item_id").n_unique().over("skill") == 1
    first = pl.struct("student", "skill").is_first_distinct()
    rows = practice.filter(~pl.col("again") | pl.col("generated") | only_item | first)
    own, usual = verdicts.own_criteria(engine), verdicts.usual_criterion(engine)
    criteria = np.array([own.get(skill, usual) for skill in counts["skill"]])
    figures, points = learning_curves(_observations(rows, "skill", "skill", "item_id"), criteria)

    skills = counts.hstack(figures).join(_verdicts(answers, engine), "skill", how="left")
    skills = with_flags(skills, SKILL_FLAGS).sort(
        "gravity", -pl.col("share_stuck_low").round(PLACES), "skill", nulls_last=True
    )
    curves = points.select(counts["skill"].gather(points["code"]), pl.exclude("code"))
    return skills.select(list(SKILL_COLUMNS)).cast(SKILL_COLUMNS), curves.cast(CURVE_COLUMNS)


def _verdicts(answers: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """The shares of each skill's students who have mastered it, and who are stuck, when the log ends."""
    shares = (
        verdicts.pairs_of(follow(engine, answers, Want.BELIEFS).beliefs)
        .group_by(pl.col("skill").cast(pl.String))
        .agg(
            pl.len(),
            share_mastered=pl.col("mastered").mean(),
            share_stuck=pl.col("stuck").mean(),
        )
    )
    count = shares["len"].to_numpy()
    low, high = np.where(count >= FEWEST_STUDENTS, wilson(shares["share_stuck"].to_numpy(), count), np.nan)
    return shares.drop("len").with_columns(share_stuck_low=low, share_stuck_high=high).fill_nan(None)
