import json

import numpy as np
import polars as pl
import pytest

import masterystream
from masterystream import Catalog, Item, MasteryError
from masterystream.offline.reading import read_log
from masterystream.offline.review import review_frame
from masterystream.offline.simulation import Simulation
from tests.offline.analysis.support import TINY_LOGS, course, log_of, run

FAULTS = {
    "k0-0": ("miskeyed", lambda own: -own),
    "k0-1": ("too_easy", lambda own: own + 6),
    "k1-0": ("too_hard", lambda own: own - 4.3),
    "k1-1": ("uninformative", lambda own: 0 * own + 0.8),
}


def flagged(table):
    return {row[0]: row[1] for row in table.select(pl.first(), "flags").rows() if row[1]}


def share_covered(table, figure, truth):
    return table.select(
        pl.lit(truth).is_between(pl.col(f"{figure}_low"), pl.col(f"{figure}_high")).mean()
    ).item()


@pytest.fixture(scope="module")
def log():
    return course([0.6, 0.6, 0.5, 0], students=400, logits={item: own for item, (_, own) in FAULTS.items()})


@pytest.fixture(scope="module")
def found(log):
    return masterystream.review(log)


@pytest.fixture(scope="module")
def sound():
    """Small and large cohorts, some of which meet the items in one fixed order."""
    logs = [
        course([0.5] * 25, students, items=12, seed=seed, in_order=seed % 2)
        for seed, students in enumerate([25, 40, 110, 110])
    ]
    return [(log, masterystream.review(log)) for log in logs]


def test_each_fault_gets_its_flag_and_the_worst_comes_first(found):
    assert flagged(found.items) == {item: [flag] for item, (flag, _) in FAULTS.items()}
    assert found.items["item_id"][:4].to_list() == ["k0-0", "k1-0", "k1-1", "k0-1"]
    assert flagged(found.skills) == {"k3": ["no_learning"]}
    assert found.skills["skill"][0] == "k3"


def test_sound_content_is_flagged_as_rarely_as_the_page_says(sound):
    for table in ("items", "skills"):
        flags = pl.concat(getattr(found, table)["flags"] for _, found in sound)
        assert (flags.list.len() > 0).mean() <= 0.01


def test_a_skill_at_the_limit_is_seldom_flagged():
    skills = masterystream.review(course([0.3] * 80, students=100, answers=10)).skills
    assert len(flagged(skills)) <= 5  # one in forty gives more once in sixty logs


def test_the_intervals_cover_the_truth(sound):
    skills, items = (pl.concat(getattr(found, table) for _, found in sound) for table in ("skills", "items"))
    assert share_covered(skills, "slope", 0.5) > 0.88
    assert share_covered(items, "discrimination", 1) > 0.92
    log, found = sound[2]
    truth = log.group_by("item_id").agg(pl.col("true_difficulty").first())
    items = found.items.join(truth, "item_id")
    assert (
        share_covered(items, "difficulty", items["true_difficulty"] - items["true_difficulty"].median()) > 0.9
    )


def test_students_who_leave_after_three_right_neither_hide_learning_nor_feign_it():
    done = (pl.col("score").rolling_sum(3) == 3).shift(1).fill_null(False).cum_max()
    log = course([0.6, 0.6, 0.6, 0], students=1_500).filter(~done.over("student_id", "skills"))
    found = masterystream.review(log)
    assert dict(found.skills.select("skill", "slope").rows()) == pytest.approx(
        {"k0": 0.6, "k1": 0.6, "k2": 0.6, "k3": 0}, abs=0.17
    )
    assert flagged(found.skills) == {"k3": ["no_learning"]}
    assert found.curves.filter(skill="k3")["observed"].diff().sum() < -0.1  # the plain curve even falls


def test_second_tries_are_not_learning(log, found):
    rows = log.with_row_index()
    retried = pl.concat([rows, rows.filter(score=0).with_columns(score=pl.lit(1, pl.Int64))])
    again = masterystream.review(retried.sort("index", maintain_order=True).drop("index"))
    assert again.items.drop("answers").equals(found.items.drop("answers"))
    assert again.curves.equals(found.curves)


def test_a_reversed_key_shows_in_one_class_of_thirty():
    quizzes = (course([0], 30, answers=20, seed=seed, logits={"k0-3": lambda own: -own}) for seed in range(8))
    flags = [flagged(masterystream.review(quiz.drop("skills")).items).get("k0-3", []) for quiz in quizzes]
    assert sum(map(bool, flags)) >= 6 and sum("miskeyed" in each for each in flags) >= 3


def test_a_flash_card_that_is_missed_only_at_first_is_not_too_hard():
    first = log_of(**{f"s{n}": [0] * 6 for n in range(40)})
    assert len(flagged(masterystream.review(first).items)) == 6
    assert not flagged(
        masterystream.review(pl.concat([first, first.with_columns(score=1 - pl.col("score"))])).items
    )


def test_the_curve_follows_the_scores_and_gives_the_practice_needed(log):
    found = masterystream.review(log, criterion=0.65)
    assert (found.curves["observed"] - found.curves["fitted"]).abs().mean() < 0.025
    needed = dict(found.skills.select("skill", "practice_needed").rows())
    assert needed["k3"] is None
    answer, fitted = found.curves.filter(skill="k2").select("answer", "fitted").to_numpy().T
    assert needed["k2"] == pytest.approx(np.interp(0.65, fitted, answer) - 0.5, abs=0.6)


def test_the_shares_are_the_engines_own_verdicts(log, found):
    standings = masterystream.replay(log, events=False).students
    shares = standings.group_by("skill").agg(pl.col("mastered", "stuck").mean()).sort("skill")
    ours = found.skills.sort("skill").select("share_mastered", "share_stuck")
    assert ours.to_numpy() == pytest.approx(shares.drop("skill").to_numpy(), abs=1e-4)
    assert shares["stuck"].sum() > 0


def test_skills_with_few_items_or_none_of_their_own():
    tags = {"q0": "a~~b", "q1": "a~~b", "q2": "a", "q3": "a", "q4": "a", "q5": "c", "d": "d"}
    log = pl.DataFrame({"student_id": "s", "item_id": list(tags), "skills": list(tags.values()), "score": 1})
    assert flagged(masterystream.review(log).skills) == {
        "b": ["never_alone", "too_few_items"],
        "c": ["too_few_items"],
    }
    catalog = Catalog([Item("q5", ("c",), generated=True), *(Item(f"new{n}", ("b",)) for n in range(3))])
    assert flagged(masterystream.review(log, catalog=catalog).skills) == {"b": ["never_alone"]}


def test_students_who_do_not_differ_make_no_item_look_bad():
    random = np.random.default_rng(0)
    found = masterystream.review(
        log_of(**{f"s{n}": random.integers(2, size=30).tolist() for n in range(300)})
    )
    assert not flagged(found.items)
    assert "does not show which students are the stronger" in repr(found)


def test_a_catalog_gives_the_skills_and_titles_and_a_frame_gives_plain_json():
    simulation = Simulation(students=40)
    items = [
        item._replace(title=f"Title of {item.item_id}", generated=False) for item in simulation.course.items
    ]
    found = review_frame(read_log(simulation.frame().drop("skills")).frame, catalog=Catalog(items)).to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["curves"] == masterystream.review(simulation.frame()).to_dict()["curves"]
    assert found["items"][0]["title"] == f"Title of {found['items'][0]['item_id']}"


def test_the_command_writes_the_tables(tmp_path, log, found):
    log.with_columns(pl.col("item_id").replace("k0-0", "=cmd")).write_csv(tmp_path / "log.csv")
    files = ["--items", tmp_path / "items.csv", "--skills", tmp_path / "skills.parquet"]
    assert "1 miskeyed" in run("review", tmp_path / "log.csv", *files).stdout
    assert pl.read_csv(tmp_path / "items.csv").select("item_id", "flags").row(0) == ("'=cmd", "miskeyed")
    assert pl.read_parquet(tmp_path / "skills.parquet")["flags"].equals(found.skills["flags"])
    assert "also an input" in run("review", tmp_path / "log.csv", "--items", tmp_path / "log.csv").stderr


@pytest.mark.parametrize("tiny", TINY_LOGS)
def test_a_tiny_log_gives_strict_json_and_flags_no_item(tmp_path, tiny):
    tiny.write_csv(tmp_path / "log.csv")
    files = ["--html", tmp_path / "page.html", "--skills", tmp_path / "skills.csv"]
    found = json.loads(
        run("review", tmp_path / "log.csv", "--json", *files).stdout, parse_constant=pytest.fail
    )
    assert found["answers"] == tiny.height and not any(item["flags"] for item in found["items"])
    assert "too few for any flag" in (tmp_path / "page.html").read_text("utf-8")
    assert "too few for any flag" in run("review", tmp_path / "log.csv").stdout
    assert {"skill", "slope", "share_stuck"} <= set(pl.read_csv(tmp_path / "skills.csv").columns)


def test_a_log_of_retries_is_rejected():
    with pytest.raises(MasteryError, match="no answer to review"):
        masterystream.review(log_of(a=[1, 1]).with_columns(attempt=2))


def test_the_catalog_renames_skills_and_voids_items(log):
    catalog = Catalog([Item("k0-0", ("new",), void=True)], former_names={"new": ["k0", "k1"]})
    found = masterystream.review(log, catalog=catalog)
    assert sorted(found.skills.drop_nulls("share_stuck")["skill"]) == ["k2", "k3", "new"]
    assert "k0-0" not in found.items["item_id"]
    assert sum(found.skipped.values()) == log.filter(item_id="k0-0").height
