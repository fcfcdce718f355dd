import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import mannwhitneyu

import masterystream
from masterystream import MasteryError, Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.offline.evaluation import splits, wording
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.evaluation.intervals import Jackknife
from masterystream.offline.evaluation.students import signed_error_summary, signed_errors
from masterystream.offline.pages.tables import interval
from masterystream.offline.simulation import Simulation
from tests.offline.analysis.support import TINY_LOGS, course, log_of, run


@pytest.fixture(scope="module")
def log():
    return Simulation(students=400, answers=90, skills=4).frame()  # more than one batch


@pytest.fixture(scope="module")
def scored(log):
    return masterystream.evaluate(log, Model())


@pytest.fixture(scope="module")
def compared(log):
    return masterystream.evaluate(log)


def test_the_figures_are_those_of_the_replayed_predictions(log, scored):
    score, p = masterystream.replay(log, events=False).predictions.select("score", "p_correct").to_numpy().T
    right, wrong = p[score == 1], p[score == 0]
    tenths = np.array_split(np.argsort(p, kind="stable"), 10)
    assert (scored.answers, scored.students) == (log.height, 400)
    assert scored.auc == pytest.approx(mannwhitneyu(right, wrong).statistic / len(right) / len(wrong))
    assert scored.rmse == pytest.approx(np.sqrt(np.mean((score - p) ** 2)))
    assert scored.log_loss == pytest.approx(-np.log(np.where(score, p, 1 - p)).mean())
    gaps = [abs(score[tenth].mean() - p[tenth].mean()) for tenth in tenths]
    assert scored.calibration_error == pytest.approx(np.mean(gaps), abs=1e-3)


@pytest.mark.parametrize("criterion", [0.75, 0.9])
def test_mastery_at_each_criterion_is_what_the_engine_would_announce(log, scored, criterion):
    events = masterystream.replay(log, criterion=criterion).events
    first = (
        events.filter(type="mastery.reached").group_by("student_id", "skill").agg(pl.col("attempts").min())
    )
    row = scored.mastery.row(by_predicate=pl.col("criterion") == criterion, named=True)
    assert row["share_reached"] * row["pairs"] == pytest.approx(first.height)


def test_a_higher_criterion_never_needs_fewer_answers():
    """The slow reach only the low criteria, so the few who reach a high one are the quickest."""
    quick = {f"quick{n}": [1] * 12 for n in range(5)}
    slow = {f"slow{n}": [0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1] for n in range(20)}
    rows = masterystream.evaluate(log_of(**quick, **slow), Model()).mastery.filter(rule="adaptive")
    assert rows["share_reached"][0] == 1 and rows["share_reached"][-1] <= 0.2
    assert rows["answers_needed"].is_sorted() and rows["answers_needed"][0] < rows["answers_needed"][-1]


def test_three_in_a_row_never_runs_across_students():
    found = masterystream.evaluate(
        log_of(a=[0, 1, 1], b=[1, 0, 1, 1, 1, 0, 1, 1, 1, 1], c=[1, 1, 1], d=[1]), Model()
    )
    row = found.mastery.row(by_predicate=pl.col("rule") == "three in a row", named=True)
    assert (row["share_reached"], row["answers_needed"]) == (0.5, 4)
    assert (row["next_answers"], row["accuracy_afterwards"]) == (1, 0)


def test_a_skills_own_criterion_is_the_one_in_use(log, scored):
    strict = masterystream.Catalog([], criteria={"skill-1": 0.9999})
    found = masterystream.evaluate(log, Model(), strict)
    share = dict(found.by_skill.select("skill", "share_reached").rows())
    usual = dict(scored.by_skill.select("skill", "share_reached").rows())
    assert share["skill-1"] == 0 < usual["skill-1"]
    assert share["skill-2"] == usual["skill-2"]
    # The row that is labelled with one criterion holds the figures of that criterion.
    assert found.mastery.filter(~pl.col("in_use"))["share_reached"].equals(scored.mastery["share_reached"])
    assert found.mastery.filter("in_use")["criterion"].to_list() == [None]
    assert "* adaptive at each skill's criterion" in repr(found)


def test_intervals_are_as_wide_as_the_spread_between_cohorts():
    random, student = np.random.default_rng(0), np.repeat(np.arange(40), 50)

    def figures():
        known = random.normal(size=len(student)) + random.normal(size=40)[student]
        score = random.random(len(student)) < expit(known + 2 * random.normal(size=40)[student])
        return Accuracy(student, score.astype(float), expit(known).round(6).clip(1e-6, 1 - 1e-6)).figures()

    cohorts = pl.DataFrame([figures() for _ in range(60)])
    for name in ("auc", "rmse", "log_loss"):
        reach = (cohorts[f"{name}_high"] - cohorts[f"{name}_low"]).mean() / 2
        assert reach == pytest.approx(2 * cohorts[name].std(), rel=0.25)


def test_true_chances_misjudge_one_student_in_twenty():
    answers = Simulation(students=2_000).entries().with_columns(student=pl.col("student_id").rle_id())
    truth = answers["p_true"].to_numpy()
    too_low, exact = signed_error_summary(signed_errors(answers, 0.7 * truth, truth)).to_dicts()
    assert exact["underrated"] + exact["overrated"] == pytest.approx(0.05, abs=0.015)
    assert too_low["underrated"] > 0.9 and too_low["overrated"] == 0
    assert exact["misjudged"] == 0 and too_low["misjudged"] > 500


def test_without_a_model_all_are_compared_on_held_out_students(log, compared):
    assert sorted(compared.models["model"]) == sorted([*MODEL_NAMES, "item-mean", "elo"])
    assert compared.models["model"][0] == compared.model == "adaptive"
    held_out = pl.col("student_id").is_in(compared.by_student["student_id"].to_list())
    assert (compared.students, compared.answers) == (80, 80 * 90)
    assert compared.digest == masterystream.fit(log.filter(~held_out)).digest
    uncorrected, corrected = compared.signed_error["mean_absolute"]
    assert corrected < uncorrected / 2


def test_a_large_log_is_fitted_on_a_sample_and_says_so(log, monkeypatch):
    monkeypatch.setattr(splits, "MOST_TRAINING_ANSWERS", 900)
    found = masterystream.evaluate(log, Model())
    assert "900 answers of 10 students" in found.method
    assert found.answers == log.height


def test_a_pandas_frame_gives_the_same_and_is_left_unchanged(log, scored):
    import pandas

    frame = pandas.DataFrame(log.to_dict(as_series=False))
    before = frame.copy()
    assert masterystream.evaluate(frame, Model()).to_dict() == scored.to_dict()
    assert frame.equals(before)


@pytest.mark.parametrize(
    ("tiny", "has_auc"),
    list(zip(TINY_LOGS, [False, False, False, True, True], strict=True)),
)
def test_a_tiny_log_gives_strict_json_and_a_report(tmp_path, tiny, has_auc):
    tiny.write_csv(tmp_path / "log.csv")
    result = run("evaluate", tmp_path / "log.csv", "--json", "--html", tmp_path / "report.html")
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (found["auc"] is not None) == has_auc
    assert 0 < found["rmse"] < 1 and found["log_loss"] > 0 and found["answers"] > 0
    assert found["rmse_low"] is None
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "take these figures as rough" in page and "cannot tell that from luck" in page
    assert "95%" not in page + run("evaluate", tmp_path / "log.csv").stdout


def test_a_log_of_retries_is_refused():
    with pytest.raises(MasteryError, match="no answer to evaluate"):
        masterystream.evaluate(log_of(a=[1, 1]).with_columns(attempt=2))


def test_the_commands_work_together(tmp_path):
    log, catalog, model = (tmp_path / name for name in ("log.parquet", "items.csv", "model.json"))
    assert run("simulate", "-o", log, "--students", 30, "--catalog-output", catalog).exit_code == 0
    masterystream.fit(log, "bkt").save(model)
    shared = ["--model-file", model, "--catalog", catalog, "--criterion", 0.82, "--policy", "assess"]
    found = json.loads(run("evaluate", log, "--json", *shared).stdout)
    assert (found["model"], found["answers"], found["digest"]) == ("bkt", 3_000, Model.load(model).digest)
    assert [row["criterion"] for row in found["mastery"] if row["in_use"]] == [0.82]
    assert f"{found['auc']:.3f}" in run("evaluate", log, *shared).stdout
    assert "also an input" in run("evaluate", log, "--html", log).stderr


def test_paired_differences_show_a_win_that_the_intervals_hide(compared):
    best, second = compared.models[:2].to_dicts()
    assert best["log_loss_high"] > second["log_loss_low"]
    assert second["log_loss_difference"] == pytest.approx(second["log_loss"] - best["log_loss"])
    assert second["auc_difference"] == pytest.approx(second["auc"] - best["auc"])
    assert second["log_loss_difference_low"] > 0
    assert wording.best(compared).startswith("adaptive predicts best")
    assert compared.models["description"].n_unique() == compared.models.height


def test_paired_intervals_are_as_wide_as_the_spread_between_cohorts():
    random, student = np.random.default_rng(0), np.repeat(np.arange(40), 50)

    def difference():
        item, ability = random.normal(size=len(student)), random.normal(size=40)[student]
        score = (random.random(len(student)) < expit(item + ability)).astype(float)
        a, b = (Accuracy(student, score, expit(item + known * ability)) for known in (0.3, 0.6))
        return b.minus(a)

    cohorts = pl.DataFrame([difference() for _ in range(50)])
    for name in ("auc_difference", "log_loss_difference"):
        reach = (cohorts[f"{name}_high"] - cohorts[f"{name}_low"]).mean() / 2
        assert reach == pytest.approx(2 * cohorts[name].std(), rel=0.3)


def test_the_baselines_know_the_items_and_only_from_other_students(scored):
    auc = dict(scored.models.select("model", "auc").rows())
    assert auc["elo"] > auc["item-mean"] > auc["afm"]
    noise = course([0], students=100).with_columns(item_id=pl.int_range(pl.len()))  # each item is met once
    auc = dict(masterystream.evaluate(noise, Model()).models.select("model", "auc").rows())
    assert auc["item-mean"] < 0.52


def test_folds_score_every_student_and_a_seed_scores_others():
    small = course([0.5], students=30)
    assert masterystream.evaluate(small, "bkt", folds=2).answers == small.height
    answers = small.with_columns(student=pl.col("student_id").rle_id())
    folds = splits.split_of(answers, "students", 4, 0).folds
    assert (sum(fold.followed for fold in folds) == 1).all()
    assert all((fold.fitted == ~fold.followed).all() for fold in folds)
    first, again, other = (splits.split_of(answers, "students", None, seed).scored for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_a_split_by_time_scores_the_latest_answers_with_each_students_past(log):
    latest = pl.col("timestamp") >= log["timestamp"].sort()[int(0.8 * log.height)]
    model = masterystream.fit(log.filter(~latest), "bkt")
    found = masterystream.evaluate(log, model, split="time")
    predicted = masterystream.replay(log, model, events=False).predictions
    later = predicted.join(log.filter(latest), "event_id", how="semi")
    assert found.answers == later.height and found.share_fitted_on == 0
    assert found.rmse == pytest.approx(((later["score"] - later["p_correct"]) ** 2).mean() ** 0.5)

    small = log.filter(pl.col("student_id").str.ends_with("11"))
    earlier = small.filter(pl.col("timestamp") < small["timestamp"].sort()[int(0.8 * small.height)])
    assert (
        masterystream.evaluate(small, "bkt", split="time").digest == masterystream.fit(earlier, "bkt").digest
    )


@pytest.mark.parametrize(
    ("choices", "complaint"),
    [
        ({"split": "time"}, "needs answers at different times"),
        ({"split": "time", "folds": 3}, "Leave out --folds"),
        ({"split": "items"}, "choose students or time"),
        ({"folds": 1}, "from 2 to 20"),
        ({"seed": -1}, "0 or more"),
    ],
)
def test_a_split_that_cannot_be_made_is_rejected(choices, complaint):
    with pytest.raises(MasteryError, match=complaint):
        masterystream.evaluate(TINY_LOGS[1], **choices)


@pytest.mark.parametrize("dated", [True, False])
def test_a_model_knows_its_own_training_log(tmp_path, dated):
    log = Simulation(students=60, answers=30, skills=2).frame().drop([] if dated else "timestamp")
    half = pl.col("student_id").str.contains("[02468]$")
    masterystream.fit(log.filter(half), "pfa").save(tmp_path / "model.json")
    own, mixed, other = (
        masterystream.evaluate(part, tmp_path / "model.json", folds=2)
        for part in (log.filter(half), log, log.filter(~half))
    )
    assert (own.share_fitted_on, other.share_fitted_on) == (1, 0)
    assert mixed.share_fitted_on == pytest.approx(0.5, abs=0.06)
    assert "fitted on all of these same answers, so its figures flatter it" in repr(own)
    assert "flatter" in repr(mixed) and "flatter" not in repr(other)


def test_a_model_file_without_a_fingerprint_says_that_it_cannot_tell():
    found = masterystream.evaluate(TINY_LOGS[1], Path(__file__).parents[1] / "model_v1.json")
    assert found.share_fitted_on is None and "does not show whether" in found.warnings[0]


def test_p_skill_is_held_against_the_next_new_item():
    log = course([0.5, 0.5], students=40)
    found = masterystream.evaluate(log, Model(start=3, ability_variance=0.01, level_variance=0.01))
    assert found.p_skill.select("pairs", "skills_judged").row(0) == (40 * 2 * 11, 2)
    later = log.filter(~pl.struct("student_id", "skills").is_first_distinct(), skills="k0")
    assert found.by_skill.filter(skill="k0")["next_score"].item() == pytest.approx(
        later["score"].mean(), abs=1e-6
    )
    assert found.p_skill["skills_off"].item() == found.by_skill["off"].sum() > 0


def test_thin_data_never_gives_an_interval_without_width():
    everyone = Jackknife(np.arange(8)).share("right", np.ones(8))
    assert everyone["right_low"] < 0.7 and everyone["right_high"] == 1
    assert np.isnan(Jackknife(np.arange(8)).mean("needed", np.full(8, 3.0))["needed_low"])
    assert interval(0.9961, 0.9993, ".0%") == "99.6% to 99.9%"
    found = masterystream.evaluate(log_of(**{f"s{n}": [1] * 12 for n in range(40)}), Model())
    assert " to " in repr(found) and not re.search(r"\((\S+) to \1\)", repr(found))


def test_skipped_rows_and_every_skill_are_in_the_report(tmp_path):
    log = course([0.5] * 130, students=3, answers=2).cast({"score": pl.String})
    log[0, "score"] = "banana"
    found = masterystream.evaluate(log, Model(), skip_bad_rows=True)
    found.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert found.skipped == {"bad row": 1} and "Skipped 1 row of the log: bad row 1." in page
    assert all(f">k{skill}<" in page for skill in range(130))


def test_groups_show_who_is_underrated(tmp_path):
    """A model of the population cannot know that one school is stronger."""
    log = course([0.5, 0.5], students=90).with_columns(
        number=pl.col("student_id").str.slice(1).cast(pl.Int64)
    )
    strong = pl.col("number") % 3 == 0
    log = log.with_columns(
        school=pl.when(strong).then(pl.lit("North")).when(pl.col("number") > 2).then(pl.lit("South")),
        score=pl.when(strong & (pl.int_range(pl.len()) % 4 > 0)).then(1).otherwise("score"),
    )
    found = masterystream.evaluate(log, Model("afm"), by="school", folds=2)
    groups = {row["group"]: row for row in found.by_group.to_dicts()}
    predicted = log.hstack(masterystream.replay(log, "afm", events=False).predictions.select("p_correct"))
    north = predicted.filter(school="North")
    assert [(name, row["students"]) for name, row in groups.items()] == [
        ("South", 58),
        ("North", 30),
        (None, 2),
    ]
    assert groups["North"]["gap"] == pytest.approx((north["score"] - north["p_correct"]).mean(), abs=1e-6)
    assert groups[None]["gap_low"] is None
    assert "North is underrated" in repr(found) and "South is" not in repr(found)

    log.write_csv(tmp_path / "log.csv")
    Model().save(tmp_path / "model.json")
    options = [tmp_path / "log.csv", "--model-file", tmp_path / "model.json", "--folds", 2, "--by"]
    rows = json.loads(run("evaluate", *options, "school", "--json").stdout)["by_group"]
    reached = masterystream.replay(log.filter(school="North")).events.filter(type="mastery.reached")
    assert rows[1]["share_reached"] * 60 == pytest.approx(reached.n_unique(["student_id", "skill"]))
    assert "No log has a column or field named 'town'" in run("evaluate", *options, "town").stderr


def test_too_many_groups_are_rejected():
    with pytest.raises(MasteryError, match="201 different values"):
        masterystream.evaluate(log_of(a=[1] * 201), by="item_id")
