import json

import pytest
from typer.testing import CliRunner

from masterystream.cli.main import app

LOG = """\
Who,item,correct,attempt,date,room
a,q1,1,1,02/01/2027,4
a,q1,1,2,02/01/2027,4
b,q1,7,1,02/01/2027,4
b,q2,0.5,1,03/01/2027,4
"""
OPTIONS = ["--column", "student_id=Who", "--day-first"]


@pytest.fixture
def inspect(saved, tmp_path, monkeypatch):
    saved(LOG, "week.csv")
    monkeypatch.chdir(tmp_path)
    return lambda *options: CliRunner().invoke(app, ["inspect", "week.csv", *options])


def test_a_bad_row_stops_the_command(inspect):
    result = inspect(*OPTIONS)
    assert result.exit_code == 1
    assert "week.csv, line 4, column 'correct'" in result.stderr


def test_every_row_is_accounted_for_and_bad_ones_are_saved(inspect, tmp_path):
    report = json.loads(inspect(*OPTIONS, "--skip-bad-rows", "--json").stdout)
    counts = {"format": "table", "rows": 4, "answers": 2, "students": 2, "score_sum": 1.5, "duplicates": 0}
    assert counts.items() <= report.items()
    assert report["skipped"] == {"retry": 1, "bad row": 1}
    assert report["last_time"] == "2027-01-03T00:00:00Z"
    assert (
        json.loads((tmp_path / "week.csv.bad-rows.jsonl").read_text())["original"] == "b,q1,7,1,02/01/2027,4"
    )


def test_the_mapping_is_shown(inspect):
    shown = " ".join(inspect(*OPTIONS, "--skip-bad-rows").stdout.split())
    assert all(
        part in shown for part in ("student_id from 'Who'", "not used: 'room'", "2 answers that count")
    )


@pytest.mark.parametrize(
    "options", [["--column", "Who"], ["--time-unit", "weeks"], ["--encoding", "klingon"]]
)
def test_a_bad_option_is_named(inspect, options):
    assert inspect(*options).stderr.startswith(f"Error: {options[0]}: ")
