"""Small made-up files in the shapes of real exports, with values worked out by hand."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from masterystream.cli.main import app
from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from tests.offline.reading.support import column, read, refusal

CASES = Path(__file__).parent / "cases"
COUNTS = "--column item_id=lexeme_id --column score=n_correct --column max_score=n_seen"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("moodle_grades.csv", (8, 6.5, 2)),
        ("canvas_analysis.csv", (3, 1.75, 2)),
        ("response_matrix.csv", (12, 7, 4)),
        ("points_out_of.csv --column student_id=id", (5, 3, 3)),
        (f"counts_out_of.csv {COUNTS}", (3, 2, 3)),
        ("prairielearn_saved.csv", (4, 2.5, 2)),
        ("prairielearn_submissions.csv", (4, 2.5, 2)),
        ("riiid_train.csv --time-unit milliseconds", (4, 3, 2)),
        ("qid_column.csv", (3, 1.4, 2)),
        ("three_line.csv", (7, 4, 2)),
        ("pykt_sequences.csv", (5, 3, 2)),
        ("assistments_collapsed.csv", (6, 4, 2)),
        ("assistments_collapsed_noname.csv", (6, 4, 2)),
        ("h5p_partial.json", (3, 2.4, 1)),
        ("h5p_container.json", (4, 3, 2)),
    ],
)
def test_answers_scores_and_students(monkeypatch, command, expected):
    monkeypatch.chdir(CASES)
    report = json.loads(CliRunner().invoke(app, ["inspect", "--json", *command.split()]).stdout)
    assert (report["answers"], report["score_sum"], report["students"]) == pytest.approx(expected)
    assert report["rows"] == report["answers"] + report["duplicates"] + sum(report["skipped"].values())
    assert not report["warnings"]


def test_canvas_has_retries_and_its_questions_go_by_their_ids():
    log = read(CASES / "canvas_analysis.csv")
    assert log.report.skipped == {"retry": 2, "ungraded": 1}
    assert log.frame.select("student_id", "item_id").rows()[:2] == [("11", "3101"), ("11", "3102")]


def test_submissions_are_in_order_of_their_dates():
    assert column(CASES / "prairielearn_submissions.csv", "item_id") == ["limits", "vectors"] * 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [("", "Rounding\x1fPlace Value\x1f12"), ("_noname", "4\x1f9\x1f12")],
)
def test_collapsed_skills_are_split(name, expected):
    log = read(CASES / f"assistments_collapsed{name}.csv")
    assert (log.report.skills, log.frame["skills"][4]) == (3, expected)
    chosen = column(CASES / f"assistments_collapsed{name}.csv", "skills", columns={"skills": "skill_id"})
    assert chosen[4] == "4\x1f9\x1f12"


def test_a_q_matrix_is_a_catalog_if_its_items_have_ids():
    items = Catalog.load(CASES / "q_matrix_named.csv").items
    assert [item[:2] for item in items] == [
        ("0", ("skill_1",)),
        ("1", ("skill_1", "skill_2")),
        ("2", ("skill_2",)),
    ]
    with pytest.raises(MasteryError, match=r"Q-matrix .* no column of items' ids"):
        Catalog.load(CASES / "q_matrix.csv")


def test_a_catalogs_column_can_be_named(monkeypatch, tmp_path):
    monkeypatch.chdir(CASES)
    command = ["replay", "q_matrix_log.csv", "--catalog", "subject_catalog.csv"]
    command += ["--students", str(tmp_path / "students.jsonl")]
    assert "--catalog-column FIELD=NAME" in CliRunner().invoke(app, command).stderr
    assert CliRunner().invoke(app, [*command, "--catalog-column", "skills=subject_id"]).exit_code == 0
    lines = (tmp_path / "students.jsonl").read_text().splitlines()
    assert {json.loads(line)["skill"] for line in lines} == {"3", "8", "11"}


def test_ankis_log_is_named_and_the_advice_works(saved):
    said = refusal(CASES / "anki_revlog.csv")
    assert "Anki" in said and "names no student" in said and "student_id=NAME" not in said
    header, *lines = (CASES / "anki_revlog.csv").read_text().splitlines()
    mended = [f"{header},student_id,correct", *(f"{line},me,{line.split(',')[3] != '1'}" for line in lines)]
    report = read(saved("\n".join(mended)), columns={"item_id": "cid", "timestamp": "id"}).report
    assert (report.answers, report.score_sum, report.items, report.first_time[:4]) == (4, 3, 3, "2026")
