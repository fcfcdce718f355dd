"""A column a question gives the same entries as a row an answer."""

import csv
import io
import random
from datetime import datetime

import pandas as pd
import polars as pl
import pytest

from masterystream.offline.reading.containers import tables
from masterystream.offline.reading.containers import text as text_files
from tests.events.samples import NINE
from tests.offline.reading.support import answers, column, read, refusal, rows, workbook

MOODLE = [
    ["Last name", "Email address", "Started", "Grade/6.00", "Q. 1 /2.00", "Q. 2 /4.00"],
    ["Oak", "ana@example.org", "13 January 2027  9:00 AM", "3.50", "0.50", "3.00"],
    ["Elm", "bo@example.org", "14 January 2027  1:00 PM", "2.00", "2.00", "Not yet graded"],
    ["Overall average", "", "", "2.75", "1.25", "3.00"],
]
LONG = """student_id,item_id,score,timestamp
ana@example.org,Q. 1,0.25,2027-01-13T09:00:00Z
ana@example.org,Q. 2,0.75,2027-01-13T09:00:00Z
bo@example.org,Q. 1,1,2027-01-14T13:00:00Z
"""
MATRIX = [("1", "q1", 1), ("1", "q2", 0), ("1", "q3", 1), ("2", "q1", 0), ("2", "q3", 0), ("3", "q2", 1)]


def written(lines, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(lines)
    return text.getvalue()


def with_decimal_commas(text):
    return "".join(
        "," if now == "." and before.isdigit() else now for before, now in zip(" " + text, text, strict=False)
    )


RESAVED = {
    "as it came": "\ufeff" + written(MOODLE),
    "semicolons and decimal commas": with_decimal_commas(written(MOODLE, delimiter=";")),
    "title rows": "Quiz 1, term 2\nDate,13 January\n\n" + written(MOODLE),
    "other dates": written(MOODLE).replace(" January ", "/01/"),
    "weekdays": written(MOODLE, delimiter="\t").replace("13 Jan", "Wednesday, 13 Jan"),
    "empty rows and a repeated header": written([*MOODLE[:2], [""] * 6, [], MOODLE[0], *MOODLE[2:]]),
    "another language": written(MOODLE)
    .replace("Grade", "Bewertung")
    .replace("Overall average", "Gesamtdurchschnitt")
    .replace("Email address", "E-Mail-Adresse"),
    "maxima in words": written(MOODLE).replace("/2.00", "(2 pts)").replace("/4.00", "[out of 4]"),
    "a row of maxima": written(
        [[*MOODLE[0][:3], "Total", "Q. 1", "Q. 2"], ["Out of", "", "", 6, 2, 4], *MOODLE[1:]]
    ),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_a_resaved_quiz_gives_the_entries_of_its_long_form(saved, content):
    assert rows(saved(content)) == rows(saved(LONG))


def test_a_quiz_in_a_workbook_or_a_frame(saved, tmp_path):
    typed = [MOODLE[0], [*MOODLE[1][:2], datetime(2027, 1, 13, 9), 3.5, 0.5, 3], *MOODLE[2:]]
    path = saved(written(MOODLE))
    for source in (workbook(tmp_path / "quiz.xlsx", grades=typed), pd.read_csv(path), pl.read_csv(path)):
        assert rows(source) == rows(saved(LONG))


@pytest.mark.parametrize(
    "content",
    [
        "q1,q2,q3\n1,0,1\n0,NA,0\n-,1,\n",
        "Results, term 1\n\nq1;q2;q3\n1,0;0,0;1,0\n0;-1;0\n;;\n;1;\n",
        '"","q1","q2","q3"\n"1",TRUE,FALSE,TRUE\n"2",FALSE,NA,FALSE\n"3",NA,TRUE,NA\n',
        "Kid,age,gender,q1,q2,q3,total\n1,9,1,1,0,1,2\n2,9,0,0,,0,0\n3,8,1,,1,,1\nMean,,,0.5,0.5,0.5,1\n",
        "q1,q2,q3\n1,0,1\n0,,0\n,1,\n0.5,0.5,0.5\n",
        "q1,q2,q3\nCorrect,Wrong,Correct\nWrong,,Wrong\n,Correct,\n",
    ],
)
def test_a_response_matrix(saved, content):
    assert answers(saved(content)) == MATRIX


def test_a_matrix_without_a_header_or_without_numbers_in_it(saved):
    assert answers(saved("1\t0\t1\n0\tNA\t0\nNA\t1\tNA\n")) == [(s, q[1:], x) for s, q, x in MATRIX]
    assert answers(saved("name,add,carry\nMax,1,0\nMin,0,1\n"))[::3] == [
        ("Max", "add", 1),
        ("Min", "carry", 1),
    ]


def test_a_matrix_may_have_remarks(saved):
    assert column(saved("student,add,carry,borrow,Remarks\na,1,0,1,Late\nb,0,,,\n"), "score") == [1, 0, 1, 0]


def test_answers_beside_their_scores_are_no_questions(saved):
    path = saved("user,Q1 answer,Q1 score,Q2 answer,Q2 score\na,0,1,1,0\nb,1,0,0,1\n")
    assert column(path, "score") == [1, 0, 0, 1]


def test_moodle_in_another_language(saved):
    header = (
        'Nachname,Vorname,E-Mail-Adresse,Status,Begonnen am,Beendet,"Bewertung/10,00","F 1 /5,00","F 2 /5,00"'
    )
    student = 'Eiche,Ana,a@example.org,Beendet,3. Mai 2026  09:05,3. Mai 2026  09:15,"7,50","2,50","5,00"'
    path = saved(f'{header}\n{student}\nGesamtdurchschnitt,,,,,,"7,50","2,50","5,00"\n')
    assert answers(path) == [("a@example.org", "F 1", 0.5), ("a@example.org", "F 2", 1)]


def test_a_column_that_may_name_the_students_gets_a_warning(saved):
    path = saved("q1,q2,Nom\n1,0,Ana\n0,0,Bo\n")
    assert "--column student_id=Nom" in read(path).report.warnings[0]
    assert column(path, "student_id", columns={"student_id": "Nom"})[0] == "Ana"


def test_google_forms(saved):
    header = ["Timestamp", "Username", "Total score"]
    for question in ("Name", "What is\n1/2 of 4?", "Time"):
        header += [question, f"{question} [Score]", f"{question} [Feedback]"]
    first = ["2027/01/02 2:30:00 PM GMT+5:30", "", "1.00 / 3", "Ana", "-- / 0", "", "2", "1.00 / 2", ""]
    second = ["2027/01/02 4:00:00 AM EST", "", "3.00 / 3", "Bo", "-- / 0", "", "2", "2.00 / 2", ""]
    path = saved(written([header, [*first, "9", "-- / 1", ""], [*second, "9", "1.00 / 1", ""]]))
    assert answers(path) == [
        ("Ana", "What is 1/2 of 4?", 0.5),
        ("Bo", "What is 1/2 of 4?", 1),
        ("Bo", "Time", 1),
    ]
    assert column(path, "time") == [NINE] * 3


@pytest.mark.parametrize("points", ["Points - ", "Punkte \u2013 "])
def test_microsoft_forms_gives_no_maxima(tmp_path, points):
    header = ["ID", "Start time", "Completion time", "Email", "Name", "Total points", "Quiz feedback"]
    for question in ("Your class", "Half of 4?", "Explain"):
        header += [question, points + question, f"Feedback - {question}"]
    start = datetime(2027, 1, 2, 9)
    lines = [
        [
            number,
            start,
            start,
            email,
            None,
            half + why,
            None,
            "7B",
            None,
            None,
            "2",
            half,
            None,
            "So",
            why,
            None,
        ]
        for number, (email, half, why) in enumerate(
            [("a@example.org", 2, 4), ("anonymous", 0, 1), ("anonymous", 2, 0)], 1
        )
    ]
    path = workbook(tmp_path / "quiz.xlsx", Sheet1=[header, *lines])
    log = read(path)
    assert log.frame["score"].to_list() == [1, 1, 0, 0.25, 1, 0]
    assert log.report.students == 3
    assert "'Explain' /4" in log.report.warnings[0]
    assert column(path, "score", max_score=8)[:2] == [0.25, 0.5]


def test_canvas_questions_may_span_lines_share_a_maximum_or_be_worth_nothing(saved):
    header = [
        "name",
        "id",
        "submitted",
        "11: Read,\nthen add",
        "1",
        "12: Add",
        "1",
        "13: Agree?",
        "0.0",
        "score",
    ]
    path = saved(
        written([header, ["Ana", "7", "2027-01-02 09:00:00 UTC", "1", "1", "0", "0.5", "Yes", "0", "1.5"]])
    )
    for source in (path, pd.read_csv(path)):
        assert answers(source) == [("7", "11", 1), ("7", "12", 0.5)]


def test_marks_with_no_maximum_are_never_skipped_and_each_remedy_works(saved):
    text = "student,Q1,Q2,RT1\na,1,3,950\nb,0,4,800\n"
    said = refusal(saved(text), skip_bad_rows=True)
    assert all(
        part in said for part in ("line 2, column 'Q2'", "max_score", "'Q1 /4'", "--max-score", "score=Q*")
    )
    assert column(saved(text.replace("Q2", "Q2 /4")), "score") == [1, 0.75, 0, 1]
    assert column(saved(text), "score", columns={"score": "Q*"}, max_score=4) == [0.25, 0.75, 0, 1]


def test_a_bad_cell_is_named_and_the_rest_of_its_row_counts(saved):
    path = saved("student,Q1 /2,Q2 /2\na,1,2\nb,2,22\nc,0,0\n")
    assert "line 3, column 'Q2 /2': expected a mark out of 2, got '22'" in refusal(path)
    assert column(path, "score", skip_bad_rows=True) == [0.5, 1, 1, 0, 0]


def test_students_of_two_matrices_are_not_merged_and_quizzes_can_be_kept_apart(saved):
    paths = [saved("q1,q2\n1,0\n", "week1.csv"), saved("q1,q2\n0,0\n", "week2.csv")]
    assert column(paths, "student_id") == ["1", "1", "2", "2"]
    assert "--separate-quizzes" in read(paths).report.warnings[0]
    log = read(paths, separate_quizzes=True)
    assert (log.frame["item_id"][2], log.report.warnings) == ("week2 / q1", [])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("user,Topic,correct,hint1,hint2\na,x,1,0,0\nb,y,0,1,1\n", "--column item_id=NAME"),
        ("user,Topic,Right,Hinted\na,x,1,0\na,y,0,1\n", "--column item_id=NAME --column score=NAME"),
        ("student,Q1,Q2\na,A,C\nb,B,C\n", "what students answered in place of marks"),
        ("Email address,Grade/2.00,Response 1,Response 2\na@example.org,1,0,1\n", "Grades report"),
        (
            "Timestamp,Email Address,Score,Half of 4?\n1/13/2027 9:00:00,a@example.org,1 / 2,2\n",
            "Google Forms",
        ),
        ("item_id,skills\nq1,a\n", "a catalog"),
        ("ana,1,0,1\nbo,0,0,1\ncy,1,1,0\n", "without a header"),
        ("12,55,1\n12,56,0\n13,55,1\n", "without a header"),
        ("user,item,typed\na,q,half\n", "needs each answer's score"),
    ],
)
def test_other_tables_are_not_taken_for_questions(saved, content, said):
    assert said in refusal(saved(content))


@pytest.mark.parametrize("seed", range(10))
def test_any_wide_table_equals_its_long_form_wherever_chunks_end(saved, monkeypatch, seed):
    rng = random.Random(seed)
    maxima = [rng.choice([1, 2, 5]) for _ in range(rng.randint(1, 6))]
    marks = [[rng.choice(["", "-", *range(most + 1)]) for most in maxima] for _ in range(rng.randint(1, 12))]
    wide = [
        ["user", *(f"Q{q} /{most}" for q, most in enumerate(maxima))],
        *([s, *row] for s, row in enumerate(marks)),
    ]
    long = [(s, f"Q{q}", mark, maxima[q]) for s, row in enumerate(marks) for q, mark in enumerate(row)]
    expected = read(
        saved(written([("user", "item", "marks", "out of"), *long])), columns={"max_score": "out of"}
    )
    monkeypatch.setattr(text_files, "CHUNK_CHARACTERS", 80)
    monkeypatch.setattr(tables, "CHUNK_ROWS", 7)
    log = read(saved(written(wide)))
    assert log.frame.rows() == expected.frame.rows()
    assert log.report.skipped == expected.report.skipped
