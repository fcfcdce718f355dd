"""The models against values worked out by other means."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import SETTINGS, SKILL_SETTINGS
from tests.core.support import DAY, SECOND, START, answer

MIXED = [1, 1, 0, 1, 0, 1, 1, 0, 1]
BELIEF_ALONE = {key: float("belief" in key or "repeat" in key) for key in SETTINGS if key.endswith("_weight")}
SIMPLE = Model("afm").settings


def run(model, entries, catalog=None):
    engine = Engine(Model.prior(model) if isinstance(model, str) else model, catalog)
    return engine.step(engine.new_students(), Batch.of(entries))


def on_one_skill(model, scores):
    return run(model, [answer(n, score, item=f"q{n}") for n, score in enumerate(scores)])


@pytest.mark.parametrize(
    ("name", "scores", "expected"),
    [
        ("beta", [1] * 11, 0.923077),
        ("ema", [1] * 11, 0.843095),
        ("beta", MIXED, 0.636364),
        ("ema", MIXED, 0.597536),
    ],
)
def test_beta_and_ema_give_the_published_values(name, scores, expected):
    assert on_one_skill(name, scores).skills["p_skill"][-1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("choices", [[0, 1], [1], [0], [0.25, 0.5, 1], [1] * 40 + [0], [0] * 40 + [0.5]])
def test_betas_interval_is_its_true_quantiles(choices):
    scores = np.random.default_rng(0).choice(choices, 3_000)
    skills = on_one_skill("beta", scores).skills
    posterior = stats.beta(1 + scores.cumsum(), 1 + (1 - scores).cumsum())
    assert skills["low"] == pytest.approx(posterior.ppf(0.05), abs=3e-6)
    assert skills["high"] == pytest.approx(posterior.ppf(0.95), abs=3e-6)


def population_chance(name, successes, failures):
    if name.startswith("afm"):
        return expit(SIMPLE["start"] + SIMPLE["slope"] * np.log1p(successes + failures))
    counts = SKILL_SETTINGS["success_slope"] * np.log1p(successes)
    return expit(SIMPLE["start"] + counts + SKILL_SETTINGS["failure_slope"] * np.log1p(failures))


def decayed_mean(values, decay, start=0.0):
    total, weight = start, 1 + decay
    for value in values:
        total, weight = decay * total + value, decay * weight + 1
    return total / weight


@pytest.mark.parametrize("name", ["afm", "pfa", "afm-error", "pfa-error"])
def test_count_models_follow_their_formulas(name):
    scores = np.array(MIXED)
    expected = population_chance(name, scores.cumsum() - scores, (1 - scores).cumsum() - (1 - scores))
    if name.endswith("-error"):
        expected -= [decayed_mean((expected - scores)[:n], 0.95) for n in range(len(scores))]
    assert on_one_skill(name, scores).answers["p_correct"] == pytest.approx(expected, abs=2e-6)


def test_rpfa_follows_its_formula():
    logit = SIMPLE["start"] + SKILL_SETTINGS["rpfa_slope"] * np.log1p(MIXED.count(0))
    logit += SIMPLE["skill_share_weight"] * (decayed_mean(MIXED, 0.7, start=1) - 0.5)
    logit += SIMPLE["student_share_weight"] * (decayed_mean(MIXED, 0.95, start=1) - 0.5)
    assert on_one_skill("rpfa", MIXED).skills["p_skill"][-1] == pytest.approx(expit(logit), abs=2e-6)


def test_afm_rates_running_sums_equal_going_over_every_past_answer():
    scores = (np.random.default_rng(1).random(60) < np.linspace(0.1, 0.6, 60)).astype(float)
    practice, slope, errors, expected = np.log1p(np.arange(60)), SIMPLE["slope"], [], []
    for n, score in enumerate(scores):
        p = expit(SIMPLE["start"] + slope * practice[n])
        expected.append(np.clip(p - decayed_mean(errors, 1), 0.005, 0.995))
        errors.append(p - score)
        lower, higher = (
            np.sqrt(np.mean((scores - expit(SIMPLE["start"] + (slope + step) * practice))[: n + 1] ** 2))
            for step in (-0.1, 0.1)
        )
        slope += 0.1 * np.sign(lower - higher) * (abs(lower - higher) > 0.005)
    assert slope < SIMPLE["slope"] - 0.25
    assert on_one_skill("afm-rate", scores).answers["p_correct"] == pytest.approx(expected, abs=2e-6)


def test_bkt_equals_the_sum_over_every_moment_of_learning():
    known, learn, guess, slip = (SKILL_SETTINGS[key] for key in ("known", "learn", "guess", "slip"))
    scores = np.array([0, 1, 0, 0, 1, 1])
    moments = np.arange(200)  # the first answer given with the skill known
    prior = np.where(moments == 0, known, (1 - known) * learn * (1 - learn) ** (moments - 1.0))
    chance = np.where(np.arange(len(scores)) >= moments[:, None], 1 - slip, guess)
    posterior = prior * np.where(scores, chance, 1 - chance).prod(axis=1)
    expected = posterior[moments <= len(scores)].sum() / posterior.sum()
    assert on_one_skill("bkt", scores).skills["mastery"][-1] == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_filter_is_close_to_a_brute_force_posterior(seed):
    """Two skills, items of known difficulty, and answers on one skill or on both."""
    random, draws = np.random.default_rng(seed), 100_000
    model = Model.prior(**BELIEF_ALONE, level_drift=0.0, ability_drift=0.0)
    items = [Item(f"q{n}", [("a",), ("b",), ("a", "b")][n % 3], random.uniform(-1, 0.3)) for n in range(7)]
    scores = random.integers(2, size=len(items))
    entries = [answer(n, scores[n], item=item.item_id, skills=()) for n, item in enumerate(items)]

    def draw(mean, variance):
        return random.normal(mean, variance**0.5, draws)

    ability, rate = (
        draw(SETTINGS[m], SETTINGS[v]) for m, v in (("start", "ability_variance"), ("slope", "rate_variance"))
    )
    level = {skill: draw(0, SETTINGS["level_variance"]) for skill in "ab"}
    own_rate = {skill: draw(0, SETTINGS["skill_rate_variance"]) for skill in "ab"}
    weight, practice, expected = np.ones(draws), dict.fromkeys("ab", 0), []
    for item, score in zip(items, scores, strict=True):
        parts = [level[k] + (rate + own_rate[k]) * np.log1p(practice[k]) for k in item.skills]
        p = expit(ability + np.mean(parts, axis=0) + draw(-item.difficulty, 0.2 + SETTINGS["noise_variance"]))
        expected.append(np.average(p, weights=weight))
        weight *= p if score else 1 - p
        practice.update({skill: practice[skill] + 1 for skill in item.skills})
    assert run(model, entries, Catalog(items)).answers["p_correct"] == pytest.approx(expected, abs=0.02)


def test_the_interval_holds_the_true_chance_nine_times_in_ten():
    random, students, answers = np.random.default_rng(0), 2_000, 12
    model = Model.prior(
        **BELIEF_ALONE, level_drift=0.0, ability_drift=0.0, item_variance=1e-4, noise_variance=0.0
    )
    start = random.normal(
        SETTINGS["start"], (SETTINGS["ability_variance"] + SETTINGS["level_variance"]) ** 0.5, students
    )
    slope = random.normal(
        SETTINGS["slope"], (SETTINGS["rate_variance"] + SETTINGS["skill_rate_variance"]) ** 0.5, students
    )
    chance = expit(start[:, None] + slope[:, None] * np.log1p(np.arange(answers + 1)))
    scores = random.random((students, answers)) < chance[:, :-1]
    entries = [answer(n, score, student=str(s), item=f"q{n}") for (s, n), score in np.ndenumerate(scores)]
    last = run(model, entries).skills[answers - 1 :: answers]
    assert np.mean((last["low"] <= chance[:, -1]) & (chance[:, -1] <= last["high"])) == pytest.approx(
        0.9, abs=0.025
    )


def chance_after(scores, seconds):
    entries = [answer(n, score, item=f"q{n}", time=START + n * SECOND) for n, score in enumerate(scores)]
    late = answer("late", item="new", time=START + (len(scores) + seconds) * SECOND)
    return run("adaptive", [*entries, late]).answers["p_correct"][-1]


def test_what_was_gained_fades_with_time_but_not_below_the_start():
    chances = [chance_after([1] * 10, days * DAY // SECOND) for days in (0, 1, 10, 100, 300)]
    assert chances == sorted(set(chances), reverse=True)
    assert chances[-1] > expit(SETTINGS["start"])


def test_a_slow_answer_is_not_taken_for_forgetting():
    assert chance_after([1] * 10, 500) == chance_after([1] * 10, 5)


def test_a_student_who_recovers_from_a_bad_patch_regains_the_criterion():
    assert on_one_skill("adaptive", [1] * 40 + [0] * 30 + [1] * 35).skills["p_skill"][-1] >= 0.85
