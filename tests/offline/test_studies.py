import json

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.special import expit
from typer.testing import CliRunner

from masterystream.cli.main import app
from masterystream.offline.simulation import Simulation
from masterystream.offline.studies import evidence, figures
from masterystream.offline.studies.timing import METHODS, STUDIES, Timing, run_study


def test_the_posteriors_are_those_of_the_text():
    found = [evidence.posterior(scores) for scores in evidence.SEQUENCES.values()]
    assert [(each["alpha"], each["beta"], each["mean"], each["sd"], each["ema"][-1]) for each in found] == [
        (12, 1, 0.923077, 0.071217, 0.843095),
        (7, 4, 0.636364, 0.138866, 0.597536),
    ]


def test_task_c_tells_most():
    choice = evidence.choose_task(evidence.SEQUENCES["mixed"])
    gains = {"A": 0.0400, "B": 0.0788, "C": 0.1030, "D": 0.0836, "E": 0.0530}
    assert choice == {"chosen": "C", "information_gain": pytest.approx(gains, abs=5e-5)}


def test_the_error_is_in_trials_and_stops_at_the_last():
    trials = np.arange(1, 101)
    truth, curves = trials >= np.c_[[10, 10, 101]], trials >= np.c_[[4, 101, 101]]
    assert Timing(truth, {"any": curves}).errors("any").tolist() == [-6, 90, 0]


@pytest.mark.parametrize("study", STUDIES)
def test_the_exact_filter_agrees_with_weighing_students_drawn_from_the_prior(study):
    simulation, count = Simulation(study, students=1), 20_000
    block = next(simulation.blocks())
    drawn = simulation.cohort.draw(np.random.default_rng(1), count, simulation.course)
    skills = block.items[:, 0] // simulation.course.items_a_skill
    weights, expected = np.ones(count), []
    scored = skills == skills[-1]
    if study == "pooled":  # the starts are independent, so each earlier skill is averaged over its own
        rates, places = np.unique(drawn.rate.round(2), return_inverse=True)
        logits = drawn.start[:200, :1, None] + rates[:, None] * np.log1p(np.arange(30))
        for right in block.right[~scored, 0].reshape(-1, 30):
            weights *= expit(np.where(right, logits, -logits)).prod(axis=2).mean(axis=0)[places]
    cell = (np.arange(count), np.full(count, skills[-1]))
    for right in block.right[scored, 0]:
        p = expit(drawn.logit(cell, 0))
        expected.append(np.average(p, weights=weights))
        weights *= p if right else 1 - p
        drawn.practise(cell, np.full(count, right), 0)
    assert STUDIES[study].exact_filter(block.right.T)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("study", STUDIES)
def test_adaptive_times_mastery_nearly_as_well_as_the_exact_filter(study):
    summary = run_study(study, ["adaptive", "exact", "means", "three-in-a-row"], students=300).summary()
    adaptive, exact, *others = (each["mean_absolute_error"] for each in summary.values())
    assert adaptive < 1.2 * exact
    assert adaptive < min(others) / 2


def test_reproduce_reports_every_method_and_draws_four_figures(tmp_path):
    options = ["--students", "30", "--study", "paper", "--json", "-o", str(tmp_path / "figures")]
    found = json.loads(CliRunner().invoke(app, ["reproduce", *options]).stdout)
    assert list(found["mastery_timing"]["paper"]) == list(METHODS)
    assert [imread(picture).std() > 0.05 for picture in (tmp_path / "figures").iterdir()] == [True] * 4


def test_an_unknown_method_is_refused_with_the_choices(tmp_path):
    result = CliRunner().invoke(app, ["reproduce", "--method", "magic", "-o", str(tmp_path)])
    assert result.exit_code == 1 and "'magic'" in result.stderr and "three-in-a-row" in result.stderr


@pytest.mark.parametrize(
    "methods", [["three-in-a-row"], ["means-error-0.95"], ["bkt-known", "bkt"], list(METHODS)[5:11]]
)
def test_any_choice_of_methods_is_drawn_whole(methods):
    curves = np.random.default_rng(0).random((20, 100))
    timing = Timing(curves, dict.fromkeys(methods, curves))
    drawn = figures.learning_curves("rates", timing)
    titles = [plot.get_title("left") for plot in drawn.axes if plot.lines]
    assert titles == ["the truth", *(METHODS[method].label for method in methods)]
    for figure in (drawn, figures.timing_errors({"pooled": timing})):
        figure.draw_without_rendering()
        inked, page = figure.get_tightbbox(), figure.bbox_inches
        assert page.contains(*inked.min) and page.contains(*inked.max)
