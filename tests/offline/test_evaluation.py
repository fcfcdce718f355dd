import json
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from scipy.special import expit
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

import masterystream
from masterystream import MasteryError, Model
from masterystream.cli.main import app
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.offline.evaluation import comparison
from masterystream.offline.evaluation.accuracy import Accuracy, signed_error_summary, signed_errors
from masterystream.offline.simulation import Simulation


@pytest.fixture(scope="module")
def log():
    return Simulation(students=400, answers=90, skills=4).frame()  # more than one batch


@pytest.fixture(scope="module")
def scored(log):
    return masterystream.evaluate(log, Model())


@pytest.fixture(scope="module")
def compared(log):
    return masterystream.evaluate(log)


def log_of(skill="s", **scores):
    rows = [(who, f"q{n}", skill, y) for who, each in scores.items() for n, y in enumerate(each)]
    return pl.DataFrame(rows, ["student_id", "item_id", "skills", "score"], orient="row")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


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
    assert row["answers_needed"] == pytest.approx(first["attempts"].mean())


def test_three_in_a_row_never_runs_across_students():
    found = masterystream.evaluate(
        log_of(a=[0, 1, 1], b=[1, 0, 1, 1, 1, 0, 1, 1, 1, 1], c=[1, 1, 1], d=[1]), Model()
    )
    row = found.mastery.row(by_predicate=pl.col("rule") == "three in a row", named=True)
    assert (row["share_reached"], row["answers_needed"]) == (0.5, 4)
    assert (row["next_answers"], row["accuracy_afterwards"]) == (1, 0)


def test_a_skills_own_criterion_is_the_one_in_use(log, scored):
    strict = masterystream.Catalog([], criteria={"skill-1": 0.9999})
    share = dict(
        masterystream.evaluate(log, Model(), strict).by_skill.select("skill", "share_reached").rows()
    )
    usual = dict(scored.by_skill.select("skill", "share_reached").rows())
    assert share["skill-1"] == 0 < usual["skill-1"]
    assert share["skill-2"] == usual["skill-2"]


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


def test_without_a_model_all_are_compared_on_held_out_students(log, compared):
    assert sorted(compared.models["model"]) == sorted(MODEL_NAMES)
    assert compared.models["model"][0] == compared.model == "adaptive"
    held_out = pl.col("student_id").is_in(compared.by_student["student_id"].to_list())
    assert (compared.students, compared.answers) == (80, 80 * 90)
    assert compared.digest == masterystream.fit(log.filter(~held_out)).digest
    uncorrected, corrected = compared.signed_error["mean_absolute"]
    assert corrected < uncorrected / 2


def test_a_large_log_is_fitted_on_a_sample_and_says_so(log, monkeypatch):
    monkeypatch.setattr(comparison, "MOST_TRAINING_ANSWERS", 900)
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
    [
        (log_of(a=[1]), False),
        (log_of(a=[1] * 12, b=[1] * 12), False),
        (log_of(**{who: [0] * 12 for who in "abcdef"}), False),
        (log_of(a=[0.0, 0.9, 0.3, 1.0]), True),
        (log_of(None, a=[0, 1, 1], b=[1, 0, 1]).drop("skills"), True),
    ],
)
def test_a_tiny_log_gives_strict_json_and_a_report(tmp_path, tiny, has_auc):
    tiny.write_csv(tmp_path / "log.csv")
    result = run("evaluate", tmp_path / "log.csv", "--json", "--html", tmp_path / "report.html")
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (found["auc"] is not None) == has_auc
    assert 0 < found["rmse"] < 1 and found["log_loss"] > 0 and found["answers"] > 0
    assert found["rmse_low"] is None
    assert "take these figures as rough" in (tmp_path / "report.html").read_text("utf-8")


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


def test_the_report_needs_nothing_else_and_users_text_stays_text(tmp_path):
    text = "</th><img src=x onerror=alert(1)> {{ 7*7 }} $x^$ 分数 & C++"
    log = log_of(text, **{f"{text}{n}": [0, 1, 1, 1, 1, 1, n % 2, 1, 1, 1, 1, 1] for n in range(12)})
    masterystream.evaluate(log, Model()).save_html(tmp_path / "report.html", text)
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title() == page.inner_text("h1") == f"adaptive on {text}"
        assert {text, f"{text}0"} <= set(page.locator("tbody th").all_inner_texts())
        assert [image.evaluate("image => image.naturalWidth > 0") for image in page.locator("img").all()] == [
            True
        ] * 3
    assert [url for url in fetched if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]
