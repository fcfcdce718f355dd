"""A table as people save it gives the clean one's entries, or a message that says why not."""

import csv
import gzip
import io
import json
import re
from datetime import datetime
from unicodedata import normalize

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.containers import tables
from masterystream.offline.reading.containers import text as text_files
from tests.events.samples import NINE
from tests.offline.reading.support import column, json_lines, read, refusal, rows, workbook

HEADER = ["student_id", "item_id", "skills", "score", "timestamp"]
CELLS = [
    ["007", "q1", "área~~ratio", 1, datetime(2027, 1, 2, 9)],
    ["7", "q2", "a, b", 0.5, datetime(2027, 1, 2, 9, 5)],
    ["Zoë", "q1", None, 0, datetime(2027, 1, 13, 15)],
]
CLEAN = """student_id,item_id,skills,score,timestamp
007,q1,área~~ratio,1,2027-01-02T09:00:00Z
7,q2,"a, b",0.5,2027-01-02T09:05:00Z
Zoë,q1,,0,2027-01-13T15:00:00Z
"""
PLAIN = "student_id,item_id,score\ns1,q1,1\n"


def written(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([HEADER, *CELLS])
    return text.getvalue()


def test_the_clean_table(saved):
    assert read(saved(CLEAN)).frame.drop("event_id", "kind").rows() == [
        ("007", "q1", "", "área\x1fratio", 1.0, NINE, 0),
        ("7", "q2", "", "a, b", 0.5, NINE + 300 * 10**6, 0),
        ("Zoë", "q1", "", "", 0.0, NINE + 270 * 3600 * 10**6, 0),
    ]


RESAVED = {
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs and Windows line ends": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "decimal commas": written(delimiter=";").replace("0.5", "0,5"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaces after commas": CLEAN.replace(",", ", ").replace("a,  b", "a, b"),
    "space after a quote": CLEAN.replace('b",', 'b" ,'),
    "other names": CLEAN.replace(",".join(HEADER), "User ID,PROBLEM_ID,Skill Name ,Correct,Time"),
    "title": "Results, term 1\n\n" + CLEAN,
    "separator line": "sep=;\n" + written(delimiter=";"),
    "empty rows": CLEAN.replace("\n7,", "\n\n  \n,,,,\n7,") + "\n\n",
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "words for scores": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",Incorrect,").replace("0.5", "50%"),
    "decomposed accents": normalize("NFD", CLEAN),
    "a list of skills": CLEAN.replace("área~~ratio", "\"['área', 'ratio']\""),
    "date and time apart": CLEAN.replace("timestamp", "date,time").replace("T", ","),
    "JSON records": json.dumps({"count": 3, "results": list(csv.DictReader(io.StringIO(CLEAN)))}, indent=1),
    "JSON Lines": json_lines(csv.DictReader(io.StringIO(CLEAN))),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_a_resaved_table_gives_the_same_entries(saved, content):
    assert rows(saved(content, "export.dat")) == rows(saved(CLEAN))


def test_other_containers_give_the_same_entries(saved, tmp_path):
    frame = pl.DataFrame(CELLS, HEADER, orient="row", strict=False)
    frame.write_parquet(tmp_path / "log[1].parquet")
    sources = [
        frame,
        frame.lazy().with_columns(pl.col("skills").str.split("~~"), pl.col("item_id").cast(pl.Categorical)),
        frame.with_columns(
            pl.col("timestamp").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
        ),
        tmp_path / "log[1].parquet",
        workbook(tmp_path / "log.xlsx", notes=[["Term 1"]], answers=[["Results"], [], HEADER, *CELLS]),
        pd.DataFrame(CELLS, columns=HEADER).set_index("student_id"),
        pd.DataFrame(CELLS, columns=HEADER).assign(
            skills=[["área", "ratio"], ("a, b",), None],
            timestamp=lambda table: table.timestamp.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        ),
    ]
    for source in sources:
        assert rows(source) == rows(saved(CLEAN))


def test_a_frame_is_left_unchanged_and_its_whole_floats_are_integers():
    data = {
        "user_id": [7, 8],
        "item": ["q", " q"],
        "skill": [3.0, None],
        "correct": [True, False],
        "timestamp": [5, None],
    }
    for frame, copy in ((pd.DataFrame(data), pd.DataFrame(data)), (pl.DataFrame(data), pl.DataFrame(data))):
        assert read(frame).frame.select("student_id", "skills", "score").rows() == [
            ("7", "3", 1.0),
            ("8", "", 0.0),
        ]
        assert frame.equals(copy)


def test_binary_ids_are_text():
    frame = pl.DataFrame({"user": ["Zoë".encode(), b"\xff", b"\xfe"], "item": "q", "score": 1})
    assert column(frame, "student_id") == ["Zoë", "\\xff", "\\xfe"]


def test_a_very_wide_table(saved):
    assert rows(saved("student_id,item_id,score" + ",x" * 30_000 + '\n"s1",q1,1' + "," * 30_000)) == rows(
        saved(PLAIN)
    )


def test_every_sheet_that_is_a_log_is_read(tmp_path):
    path = workbook(
        tmp_path / "log.xlsx", first=[HEADER, CELLS[0]], key=[["code", "meaning"]], second=[HEADER, CELLS[1]]
    )
    log = read(path)
    assert log.frame["student_id"].to_list() == ["007", "7"]
    assert "'key'" in log.report.files[0].notes[0]
    assert not log.report.warnings


@pytest.mark.parametrize(
    ("header", "columns", "said"),
    [
        ([*HEADER[:4], "Score"], {}, "could both hold score"),
        (["student_id", "item_id", "topic", "score"], {"skills": "skills"}, "names no column"),
    ],
)
def test_a_sheet_of_answers_is_not_passed_over_for_a_fault_in_its_header(tmp_path, header, columns, said):
    path = workbook(tmp_path / "log.xlsx", first=[HEADER, CELLS[0]], second=[header, CELLS[1][:4]])
    assert all(part in refusal(path, columns=columns) for part in ("'second'", said))


def test_a_sheet_that_lacks_just_one_column_gets_a_warning(tmp_path, caplog):
    path = workbook(
        tmp_path / "log.xlsx",
        first=[HEADER, CELLS[0]],
        second=[["student_id", "item_id", "verdict"], ["7", "q2", 1]],
        pivot=[["score", "score"]],
    )
    assert read(path).report.answers == 1
    (warning,) = caplog.messages
    assert all(part in warning for part in ("'second'", "no column for score"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    assert "--encoding" in refusal(path)
    assert rows(path, encoding=encoding) == rows(saved(CLEAN))


def test_bytes_that_are_not_utf_8_do_no_harm_in_an_unused_column(saved):
    assert rows(saved(b"student_id,item_id,score,typed\ns1,q1,1,\xbd\n")) == rows(saved(PLAIN))


@pytest.mark.parametrize("ids", [{"event_id": "e1"}, {}])
def test_json_in_another_encoding_is_refused_too(saved, ids):
    text = json.dumps({**ids, "student_id": "Zoë", "item_id": "q", "score": 1}, ensure_ascii=False)
    assert "--encoding" in refusal(saved(text.encode("cp1252")))
    assert column(saved(text.encode("cp1252")), "student_id", encoding="cp1252") == ["Zoë"]


def test_columns_can_be_named(saved):
    path = saved("Who,item_id,score,Mark,time\ns1,q1,85,1,12\n")
    assert "--column student_id=NAME" in refusal(path)
    assert "names no column" in refusal(path, columns={"student_id": "Whom"})
    assert "is not a field" in refusal(path, columns={"pupil": "Who"})
    assert rows(path, columns={"student_id": "who", "correct": "Mark", "timestamp": ""}) == rows(saved(PLAIN))


def test_skills_may_be_spread_over_columns(saved):
    assert column(saved("user,item,score,Skill 1,Skill 2\ns,q,1,a,b~~a\ns,q,1,,c\n"), "skills") == [
        "a\x1fb",
        "c",
    ]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("s1,q2,good,1,a", ["column 'score'", "'good'"]),
        (",q2,1,1,a", ["column 'student_id'"]),
        ("s1,q2,1,first,a", ["column 'attempt'", "'first'"]),
        ("s1,q2,1,1,a\x00", ["column 'skills'"]),
        ("s1,q2,1,1,#N/A", ["spreadsheet's error"]),
        ("#NUM!,q2,1,1,a", ["spreadsheet's error"]),
        ("s1,#SPILL!,1,1,a", ["spreadsheet's error"]),
        ("1.23457E+11,q2,1,1,a", ["a spreadsheet has rounded"]),
        ("s1,q2,0,5,1,a", ["has 5 fields and this line has 6"]),
        ("s1,q2,1", ["this line has 3"]),
        ('s1,"q2,1,1,a', ["needs quotes"]),
    ],
)
def test_a_bad_row_stops_the_reading_or_is_kept_aside(saved, line, said):
    path = saved(f'student_id,item_id,score,attempt,skills\ns1,"q\n1",1,1,a\n\n{line}\ns1,q3,0,1,a\n')
    assert all(part in refusal(path) for part in [f"{path}, line 5", *said])
    log = read(path, skip_bad_rows=True)
    assert log.frame["item_id"].to_list() == ["q\n1", "q3"]
    assert [(row.place, row.original) for row in log.report.bad_rows] == [("line 5", line)]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("student_id,item_id,score,Score\ns,q,1,0\n", "could both hold score"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\x03\x04 and no more", "workbook"),
        ('[{"student_id": "s1",\n', "expected JSON"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(saved, content, said):
    assert said in refusal(saved(content))


def test_stray_quotes_do_not_swallow_the_rows_between_them(saved):
    text = 'user,item,typed,score\ns,q1,"half,1\ns,q2,x,0\ns,q3,6",1\n'
    assert column(saved(text.replace(",", "\t")), "item_id") == ["q1", "q2", "q3"]
    assert "line 2" in refusal(saved(text))


def test_a_missing_file_and_a_header_alone(saved, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert rows(saved("student_id,item_id,score\n")) == []


def test_names_that_look_like_slips_are_kept_with_a_warning(saved, caplog):
    log = read(saved("user,item,score,skill\n7.0,q,1,Area\n8.0,q,1,area\n8.0,r,1,C++\n8.0,s,1,C\n"))
    assert log.report.skills == 4
    assert len(log.report.warnings) == 2
    assert "'7.0' is not '7'" in caplog.text
    assert "'Area' and 'area'" in caplog.text


IDS = st.text('ab,;"\n\t', max_size=4).map("x{}x".format)
REUSING_FILES = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


@REUSING_FILES
@given(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=8), st.sampled_from(",;\t"), st.integers(25, 60))
def test_where_chunks_end_changes_nothing(saved, monkeypatch, pairs, separator, size):
    text = io.StringIO()
    # Lines that are each a whole row are read as rows, whatever quotes they hold.
    assume(not any(re.search(f"{separator}.*\n.*{separator}", separator.join(pair)) for pair in pairs))
    csv.writer(text, delimiter=separator).writerows(
        [("user", "item", "score"), *((*pair, 1) for pair in pairs)]
    )
    frame = pl.DataFrame(pairs, ["user", "item"], orient="row").with_columns(score=1)
    monkeypatch.setattr(text_files, "CHUNK_CHARACTERS", size)
    monkeypatch.setattr(tables, "CHUNK_ROWS", size // 10)
    assert read(saved(text.getvalue())).frame.select("student_id", "item_id").rows() == pairs
    assert rows(frame) == rows(saved(text.getvalue()))


@settings(REUSING_FILES, max_examples=300)
@given(st.sampled_from([CLEAN, RESAVED["JSON Lines"], RESAVED["JSON records"]]), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(saved, text, data):
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.binary(max_size=3) | st.text('",\n\t[]{}', max_size=3).map(str.encode))
    path = saved(text.encode()[:at] + damage + text.encode()[at + data.draw(st.integers(0, 30)) :])
    try:
        assert read(path, skip_bad_rows=True).report.answers <= len(CELLS)
    except MasteryError as error:
        assert str(path) in str(error)
