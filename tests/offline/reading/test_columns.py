"""Which columns are read, and what goes along with the entries."""

import gzip
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from masterystream.cli.main import app
from masterystream.offline.reading.containers import text as text_files
from tests.events.samples import NINE, answer
from tests.offline.reading.support import answers, column, json_lines, read, refusal, workbook


def test_an_empty_column_never_beats_a_full_one(saved):
    text = "student_id,Player,qid,skill_name,skill_id,score,points,timestamp,submitted\n"
    log = read(saved(text + ",ana,q,,4,,1,,2027-01-02 09:00\n"))
    assert log.frame.select("student_id", "skills", "score", "time").rows() == [("ana", "4", 1, NINE)]
    late = "user,item,score,skill_name,skill_id\n" + "s,q,1,,4\n" * 400 + "s,q,1,area,4\n"
    assert column(saved(late), "skills")[-1] == "area"


def test_a_flag_named_submitted_is_no_time(saved):
    assert read(saved("user,item,score,submitted\ns,q,1,yes\n")).report.first_time is None


def test_an_unused_column_of_dates_gets_a_warning_whose_advice_works(saved):
    path = saved("user,item,score,Handed in\ns,b,1,2027-01-03\ns,a,1,2027-01-02\n")
    assert "--column 'timestamp=Handed in'" in read(path).report.warnings[0]
    assert column(path, "item_id", columns={"timestamp": "Handed in"}) == ["a", "b"]
    assert not read(path, columns={"timestamp": ""}).report.warnings


@pytest.mark.parametrize("name", ["timestamp", "time"])
def test_seconds_since_a_start_give_an_order_and_no_dates(saved, name):
    lines = [f"{student},q{n},1,{n * 40}\n" for student in "ab" for n in range(6)]
    log = read(saved(f"user,item,score,{name}\n" + "".join(lines)))
    assert (log.frame["time"][1], log.report.first_time) == (40 * 10**6, None)
    assert "count from a start" in log.report.files[0].notes[0]


def test_durations_are_still_no_times(saved):
    lines = [f"a,q{n},1,{n * 7 % 11}\n" for n in range(30)]
    assert "could be durations" in refusal(saved("user,item,score,time\n" + "".join(lines)))


def test_skills_ticked_in_a_log_go_by_their_headings(saved):
    path = saved("user,item,score,skill_1,skill_2\ns,q,1,1,0\ns,r,1,1,1\n")
    assert column(path, "skills") == ["skill_1", "skill_1\x1fskill_2"]
    assert column(saved("user,item,score,skill_1,skill_2\ns,q,1,0,\ns,r,1,0,1\n"), "skills") == [
        "0",
        "0\x1f1",
    ]


@pytest.mark.parametrize("time", ["2027-01-02 09:00:00", ""])
def test_a_datashop_step_counts_once_in_however_many_samples(saved, time):
    header = "Sample\tAnon Student Id\tProblem Name\tStep Name\tFirst Transaction Time\tFirst Attempt\n"
    steps = [("All", "a"), ("All", "a"), ("All", "b"), ("Unit 1", "a"), ("Unit 1", "a"), ("Unit 2", "c")]
    log = read(
        saved(header + "".join(f"{sample}\ts\tp\t{step}\t{time}\tcorrect\n" for sample, step in steps))
    )
    assert ([item[-1] for item in log.frame["item_id"]], log.report.duplicates) == (["a", "a", "b", "c"], 2)


def test_kept_columns_and_source_rows_follow_their_answers(saved):
    sources = [
        saved("user,item,score,timestamp,School\na,q2,1,9,North\nbad\na,q1,1,5,\na,q3,,6,North\n"),
        saved("user,school,q1,q2\nb,South,1,\nc,East,0,1\n"),
        saved(json_lines([answer(), answer(event_id="e2", school="West")])),
        pl.DataFrame({"user": "d", "item": ["q1"], "score": 1}),
    ]
    log = read(sources, keep=["school"], source_rows=True, skip_bad_rows=True)
    assert log.kept["school"].to_list() == [None, "North", "South", "East", "East", None, "West", None]
    assert log.sources["source_row"].to_list() == [2, 0, 0, 1, 1, 0, 1, 0]
    assert log.sources["source"].to_list()[1:3] == [str(path) for path in sources[:2]]
    assert log.frame.equals(read(sources, skip_bad_rows=True).frame)
    assert "named 'class'. The columns are 'school'" in refusal(sources[1], keep=["class"])


@pytest.mark.parametrize("start", ["", "user,item,score\n" + "s,q,1\n" * 50, json.dumps(answer()) + "\n{}\n"])
def test_a_line_past_the_limit_is_rejected(saved, monkeypatch, start):
    monkeypatch.setattr(text_files, "CHUNK_CHARACTERS", 100)
    monkeypatch.setattr(text_files, "MAX_LINE_CHARACTERS", 1_000)
    path = saved(gzip.compress((start + "x" * 1_001).encode()))
    assert "more than 1,000 characters, the limit" in refusal(path, skip_bad_rows=True)


def test_inspect_says_when_many_answers_repeat_the_item_before(saved):
    def report(items):
        lines = "".join(f"{student},{item},1\n" for item in items for student in "ab")
        return json.loads(
            CliRunner().invoke(app, ["inspect", "--json", str(saved("user,item,score\n" + lines))]).stdout
        )

    assert report("ppqqrrsstt")["warnings"][0].startswith("50% of the answers repeat")
    assert (report("pqpqpqpqpp")["repeats"], report("pqpqpqpqpp")["warnings"]) == (2, [])


def test_a_sheet_of_totals_beside_the_answers_is_not_read_too(tmp_path):
    from_rows = [["Player", "Question", "Correct"], ["ana", "Q1", 1]]
    path = workbook(tmp_path / "game.xlsx", summary=[["Player", "Q1", "Q2"], ["ana", 950, 0]], raw=from_rows)
    assert answers(path) == [("ana", "Q1", 1)]
