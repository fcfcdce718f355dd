"""`replay`, as a command and as a function."""

import csv
import json
import random
import sqlite3

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import masterystream
from masterystream import Tracer
from masterystream.cli.main import app
from masterystream.offline import replay as replay_module


def make_rows(count=600, seed=0):
    rng = random.Random(seed)
    return [
        {
            "event_id": f"e{n}",
            "student_id": f"00{rng.randrange(7)}",
            "item_id": f"q{rng.randrange(9)}",
            "skills": rng.choice(["C++", "分数", "area (cm^2)~~a*b"]),
            "score": int(rng.random() < 0.8),
            "timestamp": 1_700_000_000 + 600 * n,
        }
        for n in range(count)
    ]


ROWS = make_rows()


@pytest.fixture(autouse=True)
def in_a_folder_with_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(ROWS).write_csv("log.csv")


def run(arguments, exit_code=0):
    result = CliRunner().invoke(app, ["replay", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def lines(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_replay_gives_the_events_of_the_tracer():
    result = run("log.csv -o events.jsonl --predictions p.csv --students s.csv")
    tracer = Tracer()
    expected = [
        event for row in ROWS for event in tracer.observe(**row | {"skills": row["skills"].split("~~")})
    ]
    assert lines("events.jsonl") == expected
    assert "Counted 600 answers of 7 students" in result.stderr

    predicted = pl.read_csv("p.csv", schema_overrides={"student_id": pl.String})
    assert predicted.columns[:5] == ["event_id", "student_id", "item_id", "score", "p_correct"]
    beliefs = [event for event in expected if event["type"] == "belief.updated"]
    assert predicted[:, :5].rows() == [
        tuple(event[name] for name in ("answer_id", *predicted.columns[1:5])) for event in beliefs
    ]
    table = pl.read_csv("s.csv", schema_overrides={"student_id": pl.String}).filter(student_id="003")
    table = table.with_columns(pl.col("recent_results").str.json_decode(pl.List(pl.Int64)))
    assert (
        table.drop("student_id", "alpha", "beta", "sd", "p_known").to_dicts()
        == tracer.belief("003")["skills"]
    )


def test_every_format_holds_the_same_events():
    for extension in ("jsonl", "csv", "parquet"):
        run(f"log.csv -o events.{extension}")
    expected, parquet = lines("events.jsonl"), pl.read_parquet("events.parquet")
    assert parquet.to_dicts() == [dict.fromkeys(parquet.columns) | event for event in expected]
    lists = {name: kind for name, kind in parquet.schema.items() if kind.is_nested()}
    table = pl.read_csv("events.csv", schema={**parquet.schema, **dict.fromkeys(lists, pl.String)})
    decoded = (pl.col(name).str.json_decode(kind) for name, kind in lists.items())
    assert table.with_columns(decoded).equals(parquet)
    assert [json.loads(line) for line in run("log.csv -o -").stdout.splitlines()] == expected


def test_users_text_cannot_become_a_formula_in_csv():
    names = ["=1+1", "+x", "-x", "@SUM(A1)", "'=x", "-7", "O'Neil"]
    pl.DataFrame([ROWS[0] | {"student_id": name, "skills": name} for name in names]).write_parquet(
        "odd.parquet"
    )
    run("odd.parquet -o e.csv --predictions p.csv --students s.csv")
    for path in ("e.csv", "p.csv", "s.csv"):
        with open(path, newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert {row["student_id"] for row in rows} == {*("'" + name for name in names[:5]), *names[5:]}
        assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "@", "-x"))]


@pytest.mark.parametrize("columns", [pl.all(), pl.exclude("event_id")])
def test_overlapping_instalments_give_the_events_of_one_replay(columns):
    log = pl.DataFrame(ROWS).select(columns)
    for name, part in {"all": log, "week1": log[:350], "week2": log[300:]}.items():
        part.write_csv(f"{name}.csv")
    run("all.csv -o all.jsonl --students all-students.csv")
    run("week1.csv -o 1.jsonl --state class.state")
    assert "50 duplicates" in run("week2.csv -o 2.jsonl --state class.state --students students.csv").stderr
    assert lines("1.jsonl") + lines("2.jsonl") == lines("all.jsonl")
    tables = [pl.read_csv(path).sort("student_id", "skill") for path in ("students.csv", "all-students.csv")]
    assert tables[0].equals(tables[1])


def test_instalments_without_ids_or_times_give_the_same_predictions():
    log = pl.DataFrame(ROWS).drop("event_id", "timestamp")
    parts = [masterystream.replay(part, state="s.state").predictions for part in (log[:300], log[300:])]
    whole, places = masterystream.replay(log).predictions, ["event_id", "source_row"]
    assert pl.concat(parts).drop(places).equals(whole.drop(places))


def test_a_dumps_duplicates_are_reported_once():
    dump = (
        pl.DataFrame(ROWS * 2).with_row_index("topic_offset").with_columns(topic_partition=0, backfill=False)
    )
    dump.with_columns(pl.col("skills").str.split("~~")).write_ndjson("dump.jsonl")
    assert "Not counted: 600 duplicates." in run("dump.jsonl").stderr


def test_a_skills_column_is_advised_only_where_one_may_be():
    pl.DataFrame({"student": ["a", "b"], "Q1": [1, 0], "Q2": [0, 1], "Q3": [1, 1]}).write_csv("wide.csv")
    assert "6 answers: give a --catalog.\n" in run("wide.csv").stderr
    pl.DataFrame(ROWS).rename({"skills": "strand"}).write_csv("strands.csv")
    assert "give a --catalog, or --column skills=NAME." in run("strands.csv").stderr


def test_the_summary_says_when_skills_are_missing_or_not_the_catalogs():
    pl.DataFrame(ROWS).drop("skills").write_csv("bare.csv")
    assert "No skill is known for 600 answers" in run("bare.csv").stderr
    pl.DataFrame({"item_id": ["other"], "skills": ["c++"]}).write_csv("items.csv")
    assert "the item of 600 answers, and a skill of 600" in run("log.csv --catalog items.csv").stderr


def test_cohorts_change_no_students_events(monkeypatch):
    whole = masterystream.replay("log.csv")
    monkeypatch.setattr(replay_module, "_COHORT_WEIGHT", 200)
    cohorts = masterystream.replay("log.csv")
    assert not cohorts.events.equals(whole.events)
    for name in ("events", "predictions", "students"):
        got, expected = (getattr(r, name).sort("student_id", maintain_order=True) for r in (cohorts, whole))
        assert got.equals(expected)


def test_frames_are_taken_and_left_unchanged():
    frame = pd.DataFrame(ROWS)
    result = masterystream.replay(frame, "beta", events=False)
    assert frame.equals(pd.DataFrame(ROWS))
    assert result.events.is_empty()
    assert result.predictions.equals(masterystream.replay("log.csv", "beta").predictions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("log.csv --predictions ./log.csv", "also an input"),
        ("log.csv --predictions link.csv", "also an input"),
        ("log.csv --state log.csv", "also an input"),
        ("log.csv -o same.csv --predictions same.csv", "also another output"),
        ("log.csv --state .", "ordinary file"),
        ("log.csv --state -", "Name a file"),
        ("log.csv -o events.xml", ".jsonl, .csv or .parquet"),
        ("log.csv -o nowhere/events.csv", "folder that exists"),
        ("log.csv -o out.csv --state old.csv", "cannot be used as a state file"),
        ("log.csv -o out.csv --model nonesuch", "Choose one of"),
        ("missing.csv -o out.csv --state new.state", "missing.csv"),
    ],
)
def test_a_refused_run_touches_no_file(tmp_path, arguments, message):
    (tmp_path / "link.csv").hardlink_to("log.csv")
    (tmp_path / "old.csv").write_text("precious\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(arguments, exit_code=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_that_fails_half_way_leaves_outputs_and_state_as_they_were(tmp_path, monkeypatch):
    pl.DataFrame(ROWS[:100]).write_csv("week1.csv")
    run("week1.csv -o events.parquet --state class.state")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def disk_full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(replay_module, "_standings", disk_full)
    run("log.csv -o events.parquet --state class.state --students s.csv", exit_code=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_state_opens_under_another_kind_of_model_but_not_from_a_newer_release():
    run("log.csv --state class.state --model beta")
    run("log.csv --state class.state --students refitted.csv")
    run("log.csv --students whole.csv")
    refitted, whole = (
        pl.read_csv(name).sort("student_id", "skill") for name in ("refitted.csv", "whole.csv")
    )
    assert refitted["p_skill"].equals(whole["p_skill"])
    sqlite3.connect("class.state").execute("PRAGMA user_version = 99").connection.close()
    assert "Upgrade" in run("log.csv --state class.state --model beta", exit_code=1).stderr
