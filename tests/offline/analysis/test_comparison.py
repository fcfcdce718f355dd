import json

import numpy as np
import polars as pl
import pytest

import masterystream
from masterystream import Catalog, Item, MasteryError, Model
from masterystream.offline.choices import engine_for
from masterystream.offline.comparison import compare_engines
from masterystream.offline.reading import read_log
from tests.offline.analysis.support import TINY_LOGS, course, run


@pytest.fixture(scope="module")
def log():
    """With a column of other tags: the true ones, shuffled among the items."""
    log = course([0.8, 0.2, 0.5, 0.5], students=120, items=15, level=1.2)
    items = log.select("item_id", "skills").unique(maintain_order=True)
    shuffled = np.random.default_rng(0).permutation(items["skills"].to_list())
    return log.join(items.select("item_id", shuffled=shuffled), "item_id", maintain_order="left")


def standing(log, verdict, **choices):
    students = masterystream.replay(log, events=False, **choices).students
    return set(students.filter(verdict).select("student_id", "skill").rows())


def test_true_tags_beat_shuffled_ones_from_a_column_or_a_table(tmp_path, log):
    found = masterystream.compare(log, tags=["shuffled", "log"])
    assert found.better == "b" and found.difference["auc_difference_low"] > 0
    assert found.answers == log.height and "B predicts better" in repr(found)

    log.write_csv(tmp_path / "log.csv")
    log.select("item_id", skills="shuffled").unique().write_csv(tmp_path / "items.csv")
    tags = ["--tags", tmp_path / "items.csv", "--tags", "log"]
    assert (
        json.loads(run("compare", tmp_path / "log.csv", *tags, "--json").stdout)["difference"]
        == found.difference
    )


def test_two_catalogs_are_compared_though_the_log_names_its_skills(log):
    catalogs = [Catalog(log.select("item_id", tags).unique().rows()) for tags in ("skills", "shuffled")]
    assert masterystream.compare(log, "bkt", catalogs).better == "a"


def test_verdicts_gained_and_lost_are_those_of_two_replays(log):
    sides = [{"model": "bkt", "criterion": 0.99}, {"criterion": 0.8}]
    found = compare_engines(*(engine_for(**side) for side in sides), read_log(log).frame)
    for verdict in ("mastered", "stuck"):
        a, b = (standing(log, verdict, **side) for side in sides)
        assert a != b or verdict == "stuck"  # which rests on the answers, far more than on the model
        row = found.verdicts.row(by_predicate=pl.col("verdict") == verdict)
        assert row == (verdict, len(a), len(b), len(b - a), len(a - b))
        assert (
            set(found.changes.filter(verdict=verdict, change="gained").select("student_id", "skill").rows())
            == b - a
        )
        assert found.by_skill[f"{verdict}_lost"].sum() == len(a - b)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["answers"] == log.height


def test_a_criterion_changes_verdicts_and_no_prediction(tmp_path, log):
    log.write_csv(tmp_path / "log.csv")
    options = [
        "--model",
        "pfa",
        "--criterion",
        0.7,
        "--criterion",
        0.9,
        "--changes",
        tmp_path / "changes.csv",
    ]
    assert "A and B predict equally well" in run("compare", tmp_path / "log.csv", *options).stdout
    assert set(pl.read_csv(tmp_path / "changes.csv").filter(verdict="mastered")["change"]) == {"lost"}


def test_a_renamed_skill_loses_and_gains_its_verdicts_with_a_warning(log):
    renamed = Catalog(Item(f"k0-{item}", ("new",)) for item in range(15))
    found = masterystream.compare(log, Model(), tags=["log", renamed])
    changes = {row["skill"]: row for row in found.by_skill.to_dicts()}
    assert changes["new"]["mastered_gained"] == changes["k0"]["mastered_lost"] > 0
    assert "Only one side has 2 skills" in found.warnings[0]


def test_a_model_does_not_win_on_its_own_training_log(log):
    found = masterystream.compare(log, [Model("pfa"), masterystream.fit(log, "pfa")])
    assert found.difference["log_loss_difference_high"] < 0 and found.better is None
    assert "Model B was fitted on all of these same answers" in found.warnings[0]
    assert "names no winner" in found.summary()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "The two sides are the same"),
        (["--model", "bkt"] * 3, "given 3 times"),
        (["--model", "bkt", "--model", "magic"], "neither a model file nor"),
        (["--tags", "log", "--tags", "nowhere"], "nowhere"),
        (["--model", "bkt", "--model", "ema", "--folds", 1], "from 2 to 20"),
    ],
)
def test_wrong_choices_are_rejected(tmp_path, options, complaint):
    TINY_LOGS[1].write_csv(tmp_path / "log.csv")
    result = run("compare", tmp_path / "log.csv", *options)
    assert result.exit_code == 1 and complaint in result.stderr


@pytest.mark.parametrize("tiny", TINY_LOGS)
def test_a_tiny_log_names_no_winner_without_an_interval(tiny):
    found = masterystream.compare(tiny, ["bkt", "ema"])
    json.dumps(found.to_dict(), allow_nan=False)
    assert (found.better is None) == (found.difference["log_loss_difference_low"] is None)
    assert "Predictions" in repr(found)
    with pytest.raises(MasteryError, match="no answer to compare"):
        masterystream.compare(tiny.with_columns(attempt=2), ["bkt", "ema"])
