"""What databases, pandas and spreadsheets leave in an export."""

from datetime import date, datetime, time

import pandas as pd
import pytest
import xlsxwriter

from masterystream.offline.reading.entries import entries_of
from tests.events.samples import NINE
from tests.offline.reading.support import column, json_lines, read, refusal, rows, workbook

HEADER = "student_id,item_id,skills,correct\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("header", [HEADER, '"student_id","item_id","skills","correct"\n'])
def test_files_joined_end_to_end_do_not_count_their_headers(saved, header, mark):
    log = read(saved(f"{mark}{header}s,q,a,0\n{mark}{header}t,q,a,0\n"))
    assert [*entries_of(log.frame)] == rows(saved(HEADER + "s,q,a,0\nt,q,a,0\n"))
    assert log.report.skipped == {"repeated header": 1}


def test_a_title_in_brackets_is_not_json(saved):
    assert rows(saved("[Export] Year 5\n" + HEADER + "s,q,a,1\n")) == rows(saved(HEADER + "s,q,a,1\n"))


@pytest.mark.parametrize(
    "skills", [["a", "b"], [3, 140], ["it's", "a b", "x' 'y"], [f"skill {n}" for n in range(30)]]
)
def test_skills_that_pandas_saved_from_an_array(saved, skills):
    frame = pd.DataFrame({"user": "s", "item": "q", "correct": 1, "skills": [pd.Series(skills).to_numpy()]})
    assert column(saved(frame.to_csv()), "skills") == ["\x1f".join(map(str, skills))]


def test_a_null_among_skills_is_no_skill(saved):
    records = [{"user": "s", "item": "q", "correct": 1, "skills": skills} for skills in ([None], ["a", None])]
    assert column(saved(json_lines(records)), "skills") == ["", "a"]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("NULL,q,a,1", "'NULL' counts like any other student_id"),
        ("s,q,NA,1", "'NA' counts like any other skill"),
        ('s,q,"{a,b}",1', "'{a,b}' counts as one skill"),
        ('s,q,"[a, b]",1', "'[a, b]' counts as one skill"),
    ],
)
def test_a_stand_in_for_a_name_gets_a_warning(saved, row, said):
    (warning,) = read(saved(HEADER + row)).report.warnings
    assert said in warning


def test_milliseconds_since_a_students_start_are_not_split_between_two_units(saved):
    path = saved("user,item,correct,timestamp\ns,1,1,0\ns,2,1,19000000000\ns,3,1,21000000000\n")
    assert "--time-unit" in refusal(path)
    assert column(path, "item_id", time_unit="milliseconds") == ["1", "2", "3"]


def test_a_date_and_a_time_of_day_in_cells_of_their_own(tmp_path):
    header, row = ["user", "item", "correct", "time", "date"], ["s", "q", 1, time(9), date(2027, 1, 2)]
    assert column(workbook(tmp_path / "log.xlsx", log=[header, row]), "time") == [NINE]
    assert column(pd.DataFrame([[*row[:4], datetime(2027, 1, 2)]], columns=header), "time") == [NINE]
    assert "got '09:00:00'" in refusal(workbook(tmp_path / "log.xlsx", log=[header[:4], row[:4]]))


@pytest.mark.parametrize("error", ["#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"])
def test_a_formulas_error_is_named_where_its_column_is_used(tmp_path, error):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["user", "item", "correct", "skill"])
        sheet.write_row("B3", ["s", "q", 1])
        sheet.write_formula("E3", "=VLOOKUP(C3,G:H,2,0)", None, error)
    assert f"row 3, column 'skill': '{error}' is a spreadsheet's error" in refusal(path)
    assert column(path, "item_id", columns={"skills": ""}) == ["q"]
