"""One suite for every model, with its built-in priors and fitted. No model is exempt from any test."""

import numpy as np
import pytest
from msgspec.structs import replace

from masterystream import Model, Tracer, fit
from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.state import pages
from tests.core.support import SECOND, START, answer
from tests.offline.fitted import classroom, fitted

A, B = "skill-1", "skill-2"


@pytest.fixture(params=MODEL_NAMES)
def name(request):
    return request.param


@pytest.fixture(params=["built-in", "fitted"])
def model(request, name):
    return Model(name) if request.param == "built-in" else fitted(name)


def stream(count, seed=0, students=3):
    random = np.random.default_rng(seed)
    times = START + (random.choice([3, 20, 40, 90_000], count) * SECOND).cumsum()
    listings = [(A,), (A,), (B,), (A, B), ("never fitted",), ()]
    return [
        answer(n, score, student=f"s{student}", item=f"q{item}", skills=listings[listing], time=time)
        for n, (score, student, item, listing, time) in enumerate(
            zip(
                random.choice([0, 0.4, 1, 1], count).tolist(),
                *(random.integers(size, size=count).tolist() for size in (students, 12, len(listings))),
                times.tolist(),
                strict=True,
            )
        )
    ]


def run(model, entries, catalog=None):
    engine = Engine(model, catalog)
    return engine.step(engine.new_students(), Batch.of(entries))


def figures(results):
    columns = [results.skills[key] for key in ("p_skill", "low", "high", "signed_error")]
    return results.answers["p_correct"].tolist(), np.nan_to_num(np.column_stack(columns), nan=-1).tolist()


def news(model, scores, skill=A):
    tracer = Tracer(model)
    answers = ({"event_id": n, "item_id": f"new{n}", "score": score} for n, score in enumerate(scores))
    events = [event for each in answers for event in tracer.observe(student_id="s", skills=[skill], **each)]
    return [event["type"] for event in events if event["type"].startswith("mastery.")]


def assert_in_range(results):
    skills = results.skills
    for p in (results.answers["p_correct"], skills["p_skill"]):
        assert ((p > 0) & (p < 1)).all()
    assert np.isfinite(skills["signed_error"]).all()
    if not np.isnan(skills["low"]).all():
        assert ((skills["low"] >= 0) & (skills["low"] <= skills["p_skill"])).all()
        assert ((skills["high"] <= 1) & (skills["high"] >= skills["p_skill"])).all()


def test_probabilities_are_in_range(model):
    assert_in_range(run(model, stream(600)))


def test_a_prediction_depends_on_neither_its_own_answer_nor_later_ones(model):
    entries = stream(120)
    flipped = [*entries[:60], *(replace(entry, score=1 - entry.score) for entry in entries[60:])]
    before, after = (run(model, each).answers["p_correct"] for each in (entries, flipped))
    assert (before[:61] == after[:61]).all()


def test_batches_and_saving_the_state_change_nothing(model):
    entries, engine, table = stream(400), Engine(model), {}
    predictions, beliefs = [], []
    for start, end in [(0, 1), (1, 2), (2, 50), (50, 333), (333, 400)]:
        students = engine.new_students()
        pages.load(students, table)
        cut = figures(engine.step(students, Batch.of(entries[start:end])))
        predictions, beliefs = predictions + cut[0], beliefs + cut[1]
        table = pages.everything(students)
    assert (predictions, beliefs) == figures(run(model, entries))


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = Model.load(tmp_path / "model.json")
    assert loaded.digest == model.digest
    assert figures(run(loaded, stream(200))) == figures(run(model, stream(200)))


@pytest.fixture(scope="module")
def lifetime():
    """100,000 answers of one student: long runs of right and of wrong, then six right in ten."""
    scores = np.concatenate(
        [np.ones(20_000), np.zeros(20_000), np.random.default_rng(0).random(60_000) < 0.6]
    )
    entries = [
        answer(n, y, item=f"q{n % 7}", skills=(A,), time=START + n * 30 * SECOND)
        for n, y in enumerate(scores)
    ]
    return Batch.of(entries)


def test_a_model_is_stable_over_100_000_answers(model, lifetime):
    engine = Engine(model)
    results = engine.step(engine.new_students(), lifetime, 1)
    assert_in_range(results)
    early, late = results.skills["p_skill"][80_000:90_000], results.skills["p_skill"][90_000:]
    assert late.mean() == pytest.approx(early.mean(), abs=0.06)
    assert late.std() < early.std() + 0.02


def test_what_skills_are_called_changes_nothing(name):
    log = classroom(30)
    odd = {"skill-1": "C++", "skill-2": "area (cm^2)", "skill-3": "a*b", "skill-4": "分数"}
    log = log.filter(log["skills"].cast(str).is_in(list(odd)))
    renamed = log.with_columns(log["skills"].cast(str).replace(odd))
    plain = run(fit(log, name), [answer(n, n % 3 > 0, skills=[[*odd][n % 4]]) for n in range(30)])
    strange = run(
        fit(renamed, name), [answer(n, n % 3 > 0, skills=[[*odd.values()][n % 4]]) for n in range(30)]
    )
    assert figures(plain) == figures(strange)


def test_the_order_of_an_answers_skills_does_not_matter_and_both_move(model):
    def after(score, skills):
        return figures(run(model, [answer(0, score, skills=skills)]))

    right, wrong = after(1, (A, B)), after(0, (A, B))
    assert right == after(1, (B, A))
    assert len(right[0]) == 1
    assert right[0] == wrong[0]
    for if_right, if_wrong in zip(right[1], wrong[1], strict=True):
        assert if_right[3] > if_wrong[3]
        # afm counts answers without reading them.
        assert if_right[0] == if_wrong[0] if model.name == "afm" else if_right[0] > if_wrong[0]


def test_partial_credit_lies_between_wrong_and_right(model):
    wrong, partly, right = (run(model, [answer(0, y, skills=(A,))]).skills[0] for y in (0, 0.9, 1))
    assert wrong["p_skill"] <= partly["p_skill"] <= right["p_skill"]
    assert wrong["signed_error"] < partly["signed_error"] < right["signed_error"]


def test_what_the_fit_never_saw_gets_a_sensible_prediction(name):
    first = run(fitted(name), [answer(0, student="new", item="new", skills=("new",))]).answers[0]
    assert 0.2 < first["p_correct"] < 0.9
    assert first["unknown_item"]
    assert first["unknown_skills"]


@pytest.mark.parametrize("rows", [5, 300])
def test_a_skill_fitted_on_right_answers_only_is_not_mastered_by_wrong_ones(name, rows):
    log = classroom(20)[:rows]
    model = fit(log.with_columns(score=1, skills=np.full(rows, A)), name)
    assert news(model, [0] * 10) == []
    assert news(model, [0, 0, 1]) == []
    assert max(np.abs(model.skills[key]).max() for key in model.skills.dtype.names) < 8


def test_forty_right_then_twenty_wrong_loses_mastery_once(name):
    assert news(Model(name), [1] * 40 + [0] * 20) == ["mastery.reached", "mastery.lost"]


@pytest.mark.parametrize("earlier", [[], [1] * 6, [0] * 6, [1, 0, 1, 1, 0, 0], [0, 0, 1, 1, 1]])
@pytest.mark.parametrize("difficulty", [4, 6, 12])
@pytest.mark.parametrize("model", [Model(), "fitted"], ids=["built-in", "fitted"])
def test_failing_an_item_far_too_hard_does_not_raise_the_estimate(model, earlier, difficulty):
    model = fitted("adaptive") if model == "fitted" else model
    catalog = Catalog([Item("q", (A,), 0.0), Item("hard", (A,), difficulty)])
    entries = [answer(n, y, skills=()) for n, y in enumerate([1, *earlier])]
    before, after = run(model, [*entries, answer("x", 0, item="hard", skills=())], catalog).skills["p_skill"][
        -2:
    ]
    assert after <= before
