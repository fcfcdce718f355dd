import subprocess
import sys
from os import environ

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import asdict
from typer.testing import CliRunner

from masterystream import Catalog, Item, MasteryError, Model, evaluate, fit, replay
from masterystream.cli.main import app
from masterystream.core.engine import Engine
from masterystream.core.models.parameters import SETTINGS
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.offline.batching import batch_of
from masterystream.offline.fitting import fit_frame
from masterystream.offline.simulation import Simulation
from tests.core.support import START, answer, erasure
from tests.offline.fitted import classroom, fitted, with_repeats


def log_loss(log, model):
    predicted = replay(log, model, events=False).predictions
    y, p = predicted["score"].to_numpy(), predicted["p_correct"].to_numpy()
    return -np.mean(y * np.log(p) + (1 - y) * np.log1p(-p))


@pytest.fixture(scope="module")
def model():
    return fit(classroom(300))


def test_a_fit_recovers_the_items_and_predicts_new_students_better_than_the_priors(model):
    items = Simulation("classroom", 1).course.items
    easiness = dict(zip(model.item_skills, model.items["easiness"], strict=False))
    assert (
        np.corrcoef([item.difficulty for item in items], [easiness[item.item_id] for item in items])[0, 1]
        < -0.8
    )
    others = classroom(300, seed=1)
    assert log_loss(others, model) < log_loss(others, Model()) - 0.03
    assert evaluate(others, model).calibration_error < 0.015


@pytest.mark.parametrize("name", [name for name in MODEL_NAMES if name not in ("beta", "ema")])
def test_fitting_helps_on_new_students(name):
    others = with_repeats(100, seed=1)
    assert log_loss(others, fitted(name)) < log_loss(others, Model(name))


def test_the_network_finds_what_the_belief_cannot():
    assert len(fitted("adaptive").network) == 1
    predicted = replay(with_repeats(100, seed=1), fitted("adaptive"), events=False).predictions
    assert predicted.filter(pl.col("event_id").str.ends_with("+"))["p_correct"].mean() > 0.95


def test_a_single_class_can_earn_a_network():
    model, others = fit(with_repeats(40)), with_repeats(100, seed=1)
    without = Model.from_dict({**model.to_dict(), "network": {}})
    assert log_loss(others, model) < log_loss(others, without) - 0.02


@pytest.mark.parametrize(
    ("cohort", "students", "seed"),
    [("rates", 200, 0), ("rates", 200, 7), ("jumps", 100, 6), ("classroom", 30, 0)],
)
def test_a_network_that_only_got_lucky_is_not_kept(cohort, students, seed):
    simulation = Simulation(cohort, students, seed=seed)  # its catalog says that no answer is a repeat
    assert len(fit(simulation.frame(), catalog=simulation.course.catalog()).network) == 0


def test_forgetting_and_jumps_are_fitted_where_the_log_shows_them():
    cohorts = "jumps", "forgetting", "classroom"  # the last forgets slowly
    jumps, fading, lasting = (fit(Simulation(cohort, 100).frame()).settings for cohort in cohorts)

    def left_after_a_week(settings):
        return (1 + 7 * 86_400 / settings["memory_seconds"]) ** -settings["forgetting"]

    assert jumps["jump_weight"] > 0.5 > fading["jump_weight"]
    assert left_after_a_week(fading) < left_after_a_week(lasting) - 0.1


def test_bkt_recovers_the_numbers_that_made_the_log():
    random, truth = np.random.default_rng(0), {"known": 0.2, "learn": 0.25, "guess": 0.3, "slip": 0.08}
    learnt_at = np.where(random.random(2_000) < truth["known"], 0, random.geometric(truth["learn"], 2_000))
    scores = random.random((2_000, 10)) < np.where(
        np.arange(10) >= learnt_at[:, None], 1 - truth["slip"], truth["guess"]
    )
    log = pl.DataFrame(
        {"student_id": np.arange(20_000) // 10, "item_id": "q", "skills": "a", "correct": scores.ravel()}
    )
    skill = fit(log, "bkt").skills[0]
    assert {key: skill[key] for key in truth} == pytest.approx(truth, abs=0.03)


def test_fifty_rows_give_a_model_close_to_the_priors():
    others = classroom(100, seed=1)
    for log in (classroom()[:50], classroom().group_by("student_id", maintain_order=True).head(10)[:50]):
        model = fit(log)
        assert len(model.network) == 0
        assert all(
            0.3 < model.settings[key] / SETTINGS[key] < 3 for key in SETTINGS if key.endswith("variance")
        )
        assert log_loss(others, model) < log_loss(others, Model()) + 0.02


@pytest.mark.parametrize("name", MODEL_NAMES)
@pytest.mark.parametrize(
    "log",
    [
        {"student_id": ["s"], "item_id": "q", "skills": "a", "score": 1},
        {"student_id": ["s", "s", "t"], "item_id": ["q", "r", "q"], "score": [1.0, 0.0, 0.5]},
        {"student_id": list("sstt"), "item_id": list("qqrr"), "skills": ["", "a~~a", "b~~a", ""], "score": 0},
    ],
    ids=["one answer", "no skills", "some skills"],
)
def test_the_smallest_logs_give_usable_models(name, log):
    assert log_loss(classroom(5), fit(pl.DataFrame(log), name)) < 2


def test_retries_duplicates_and_erased_students_are_not_fitted_on():
    kept = [answer(n, n % 3 > 0, time=START + n) for n in range(20)]
    others = [kept[3], answer("retry", flags=1), answer(0, student="t", item="secret"), erasure(START, "t")]
    clean, mixed = (pl.DataFrame(list(map(asdict, entries))) for entries in (kept, kept + others))
    assert fit_frame(mixed).digest == fit_frame(clean).digest
    with pytest.raises(MasteryError, match="no answer to fit on"):
        fit_frame(mixed[-3:])


def test_frames_and_catalogs_give_the_same_model_and_are_left_unchanged():
    log = classroom(20)
    frame = pd.DataFrame(log.to_dict(as_series=False))
    copy, catalog = frame.copy(), Catalog(item[:2] for item in Simulation("classroom", 1).course.items)
    assert fit(frame).digest == fit(log).digest == fit(log.drop("skills"), catalog=catalog).digest
    assert frame.equals(copy)


def test_a_catalogs_difficulty_counts_where_the_fit_is_thin(model):
    row = model.items["variance"].argmin()
    best_known = [*model.item_skills][row]
    skills = model.item_skills[best_known]
    others = [
        Item(item, s, 5.0) for item, s in model.item_skills.items() if s == skills and item != best_known
    ]
    items = [Item(best_known, skills, 7.0), Item("new", skills, 7.0), Item("usual", skills, 5.0), *others]
    seen, new, usual = Engine(model, Catalog(items)).params.items["easiness"][:3]
    assert usual == pytest.approx(0, abs=0.1)
    assert new == pytest.approx(-2, abs=0.1)
    assert seen == pytest.approx(model.items["easiness"][row], abs=0.4)


def after_the_priors(cohort, model):
    """Answers 50 to 80 of students whose first fifty were traced by the built-in priors."""
    log = Simulation(cohort, 300, seed=1).entries().with_columns(n=pl.int_range(pl.len()).over("student_id"))
    students = Engine(model).new_students()
    Engine(Model()).step(students, batch_of(log.filter(pl.col("n") < 50)))
    later = Engine(model).step(students, batch_of(log.filter(pl.col("n").is_between(50, 80)))).answers
    return later["p_correct"], later["score"]


def test_state_made_by_the_priors_stays_calibrated_under_a_fitted_model(model):
    p, score = after_the_priors("classroom", model)
    for third in np.array_split(np.argsort(p), 3):
        assert p[third].mean() == pytest.approx(score[third].mean(), abs=0.03)


def test_a_fitted_model_helps_at_once_even_where_the_priors_were_far_off():
    models = fit(Simulation("pooled", 100).frame()), Model()
    switched, stayed = (np.mean(np.subtract(*after_the_priors("pooled", each)) ** 2) for each in models)
    assert switched < stayed


def test_the_command_names_doubtful_skills_and_reports_the_criteria(tmp_path):
    log = classroom(40).with_columns(pl.col("skills").cast(str))
    easy = log.filter(pl.int_range(pl.len()) % 50 == 0).with_columns(skills=pl.lit("too easy"), score=1)
    extra = pl.concat([easy, easy[:3].with_columns(skills=pl.lit("rare"))])
    pl.concat([log, extra], how="vertical_relaxed").drop("event_id").write_csv(tmp_path / "log.csv")
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "log.csv"), "-o", str(tmp_path / "model.json")])
    assert result.exit_code == 0, result.output
    lines = result.output.splitlines()
    assert any(line.startswith("Thin") and "'rare'" in line and "too easy" not in line for line in lines)
    assert "Degenerate (nearly every answer right): 'too easy'." in lines
    shares = [int(line.split()[1].rstrip("%")) for line in lines if line.startswith("  0.")]
    assert len(shares) == 6
    assert shares == sorted(shares, reverse=True)
    assert shares[0] > shares[-1]
    assert Model.load(tmp_path / "model.json").digest in lines[0]


def test_the_command_refuses_an_unknown_model_and_an_output_that_is_its_input(tmp_path):
    log = tmp_path / "log.csv"
    classroom(2).write_csv(log)
    for arguments, complaint in [
        (["-o", "m.json", "--model", "dkt"], "no model called"),
        (["-o", str(log)], "an input"),
    ]:
        result = CliRunner().invoke(app, ["fit", str(log), *arguments])
        assert result.exit_code == 1
        assert complaint in result.output


def test_two_fits_of_one_log_give_the_same_file(tmp_path):
    with_repeats().write_csv(tmp_path / "log.csv")
    fitted("adaptive").save(tmp_path / "here.json")
    command = [
        sys.executable,
        "-c",
        "from masterystream.cli.main import app; app()",
        "fit",
        "log.csv",
        "-o",
        "there.json",
    ]
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "3")
    subprocess.run(command, cwd=tmp_path, env={**environ, **threads}, check=True, capture_output=True)
    assert (tmp_path / "there.json").read_bytes() == (tmp_path / "here.json").read_bytes()
