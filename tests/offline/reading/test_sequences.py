"""The files of knowledge-tracing research, with a student's answers in lists."""

import polars as pl
import pytest

from masterystream.offline.reading.containers import text as text_files
from tests.offline.reading.support import json_lines, read, refusal

EXPECTED = [("7", "5", "1", 1), ("7", "6", "1\x1f2", 0), ("7", "5", "1", 1), ("8", "6", "1\x1f2", 0)]
RECORDS = [
    {"user_id": 7, "questions": [5, 6, 5], "concepts": ["1", "1_2", "1"], "responses": [1, 0, 1]},
    {"user_id": 8, "questions": [6], "concepts": ["1_2"], "responses": [0]},
]
PYKT = """fold,uid,questions,concepts,responses,selectmasks,is_repeat
0,7,"5,6","1,1","1,0","1,1","0,0"
0,7,"6,5","2,1","0,1","1,1","1,0"
0,8,"6,6,-1","1,2,-1","0,0,-1","1,1,-1","0,1,-1"
"""


def sequence(source, **options):
    return read(source, **options).frame.select("student_id", "item_id", "skills", "score").rows()


@pytest.mark.parametrize(
    "content",
    [
        PYKT,
        "0,7\n5,6,5\n1,1_2,1\n1,0,1\n1,8\n6\n1_2\n0\n",
        "7,3\n5,6,5\n1,1_2,1\n1,0,1\nNA\nNA\n8,1\n6\n1_2\n0\nNA\nNA\n",
        json_lines(RECORDS),
    ],
    ids=["pyKT's table", "four lines", "six lines", "JSON"],
)
def test_each_form_gives_the_same_answers(saved, monkeypatch, content):
    assert sequence(saved(content)) == EXPECTED
    monkeypatch.setattr(text_files, "CHUNK_CHARACTERS", 70)
    assert sequence(saved(content)) == EXPECTED


def test_a_frame_of_lists():
    assert sequence(pl.DataFrame(RECORDS)) == EXPECTED


def test_padding_repeats_and_the_context_of_a_window_are_no_answers(saved):
    log = read(saved(PYKT + '0,8,"6,5","2,1","0,1","-1,1","1,0"\n'))
    assert log.report.answers == 5
    assert log.report.skipped == {"padding": 2, "another skill of the same answer": 2}


@pytest.mark.parametrize(
    "content", ["2\n3,8\n0,1\n1\n8\n1\n", "2,\r\n3,8,\r\n0,1,\r\n\r\n1,\r\n8,\r\n1,\r\n"]
)
def test_three_lines_a_student(saved, content):
    assert sequence(saved(content)) == [("1", "3", "3", 0), ("1", "8", "8", 1), ("2", "8", "8", 1)]


def test_lists_of_different_lengths_and_a_file_cut_short_are_bad_rows(saved):
    path = saved("2\n3,8\n0,1\n" * 3 + "3\n3,8,8\n0,1\n2\n3,8\n")
    assert "line 10: its lists differ in length" in refusal(path)
    log = read(path, skip_bad_rows=True)
    assert (log.report.answers, [row.place for row in log.report.bad_rows]) == (6, ["line 10", "line 13"])


def test_decimal_commas_are_no_lists(saved):
    assert sequence(saved("user;item;score\ns;1,a;1,0\ns;1,b;0,0\n")) == [
        ("s", "1,a", "", 1),
        ("s", "1,b", "", 0),
    ]
