import pytest
from hypothesis import given
from hypothesis import strategies as st

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.events.outputs import views
from tests.core.support import START, Run, answer, bank, of_type

CHANGES = ("mastery.reached", "mastery.lost")
runs_of_scores = st.lists(st.tuples(st.sampled_from([0, 0.3, 1]), st.integers(1, 25)), max_size=12)


def play(run, scores, **fields):
    return run.events([answer(n, score, item=f"q{n}", **fields) for n, score in enumerate(scores)])


@given(st.sampled_from(MODEL_NAMES), runs_of_scores, st.sampled_from([0.5, 0.85]))
def test_mastery_alternates_and_follows_the_answer(model, runs, criterion):
    scores = [score for score, length in runs for _ in range(length)]
    changes = of_type(play(Run(model, criterion=criterion), scores), *CHANGES)
    assert [event["type"] for event in changes] == [CHANGES[n % 2] for n in range(len(changes))]
    for event in changes:
        last_five = scores[: event["sequence"]][-5:]
        if event["type"] == "mastery.reached":
            assert last_five[-1] == 1 and last_five.count(1) >= 3
        else:
            assert last_five[-1] < 1 and last_five.count(1) <= 3


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_no_run_of_wrong_answers_reaches_mastery(model):
    assert not of_type(play(Run(model, criterion=0.05), [0] * 300), *CHANGES)


def test_beta_masters_and_loses_exactly_where_the_rule_says():
    reached, lost = of_type(play(Run("beta"), [1] * 6 + [0] * 5), *CHANGES)
    assert (reached["attempts"], reached["p_skill"], reached["criterion"]) == (5, 0.857143, 0.85)
    assert (lost["attempts"], lost["p_skill"]) == (9, 0.636364)


def test_stuck_is_announced_once_and_again_only_after_mastery():
    events = play(Run(), [0] * 30 + [1, 0] * 10)
    assert [event["attempts"] for event in of_type(events, "student.stuck")] == [10]
    events = of_type(play(Run("ema"), [0] * 12 + [1] * 40 + [0] * 40), "student.stuck", *CHANGES)
    assert [event["type"] for event in events] == ["student.stuck", *CHANGES, "student.stuck"]


def test_a_criterion_can_be_set_for_one_skill():
    run = Run("beta", Catalog(bank("abc"), criteria={"a": 0.9, "b": 0.6}), criteria={"b": 0.8, "z": 0.95})
    events = of_type(play(run, [1] * 20, skills="abcz"), "mastery.reached")
    assert {e["skill"]: (e["criterion"], e["attempts"]) for e in events} == {
        "a": (0.9, 8),
        "b": (0.8, 3),
        "c": (0.85, 5),
        "z": (0.95, 18),
    }


@pytest.mark.parametrize(
    "rules",
    [
        {"criterion": 85},
        {"criterion": 0},
        {"criteria": {"a": 1}},
        {"criteria": {"a\0": 0.8}},
        {"policy": "x"},
    ],
)
def test_senseless_rules_are_refused(rules):
    with pytest.raises(MasteryError):
        Run(**rules)


@pytest.mark.parametrize("model", ["adaptive", "ema"])
def test_an_answers_news_can_be_recalled_later(model):
    run = Run(model)
    scores = ([1] * 40 + [0] * 30) * 3
    news = of_type(play(run, scores, skills="ab", time=START), "student.stuck", *CHANGES)
    run.reload()
    recalled = [views.recall(run.engine, run.students, answer(n, time=START)) for n in range(len(scores))]
    assert len(news) >= 6
    assert [event for events in recalled for event in events] == news
    assert views.recall(run.engine, run.students, answer("never sent")) is None
