"""Marks out of a maximum, answers without a score, and the advice that the reader gives about them."""

import pytest

from tests.events.samples import answer
from tests.offline.reading.support import column, json_lines, read, refusal, rows


@pytest.fixture
def log(saved):
    def save(header, *cells):
        return saved(f"user;item;{header}\n" + "".join(f"s;q{n};{cell}\n" for n, cell in enumerate(cells)))

    return save


@pytest.mark.parametrize(
    "header", ["score;max_score", "Marks;Out of", "Points;Points Possible", "score;Max points"]
)
def test_marks_are_divided_by_their_maximum(log, header):
    cells = ["3;4", "1;1", "0,5;2,0", "50%;4", "correct;4", "0;0", ";4", "0,2;"]
    assert column(log(header, *cells), "score") == [0.75, 1, 0.25, 0.5, 1, 0.2]


def test_a_maximum_of_other_points_and_points_beside_right_and_wrong_are_left_alone(log):
    assert column(log("Score;Question points;Max points", "1;5;5", "0,5;2;4"), "score") == [1, 0.5]
    assert column(log("correct;points;max points", "1;950;1000", "0;0;1000"), "score") == [1, 0]
    assert column(log("score;max_score;correct", "3;4;0", ";4;1"), "score") == [0.75, 1]


def test_scores_that_never_pass_1_beside_a_maximum_are_asked_about(log):
    path = log("score;max points", *["1;5"] * 20)
    assert "--column max_score=." in refusal(path) and "--column 'max_score=max points'" in refusal(path)
    assert set(column(path, "score", columns={"max_score": ""})) == {1}
    assert set(column(path, "score", columns={"max_score": "max points"})) == {0.2}


def test_extra_credit_and_penalties_stop_at_1_and_0(log):
    read_log = read(log("marks;out of", "5;4", "-1;4"))
    assert (read_log.frame["score"].to_list(), len(read_log.report.warnings)) == ([1, 0], 2)
    assert "expected a mark out of 4, got '85'" in refusal(log("marks;out of", "85;4"))
    assert "column 'out of': expected a number" in refusal(log("marks;out of", "3;4", "1;four"))


@pytest.mark.parametrize("skip", [False, True])
def test_marks_without_a_maximum_are_not_skipped_and_each_remedy_works(log, saved, skip):
    path = log("score;worth;correct", "1;4;0", "4;4;1")
    said = refusal(path, skip_bad_rows=skip)
    assert "line 3, column 'score': '4'" in said and "skip-bad-rows" not in said
    assert all(advice in said for advice in ("--column max_score=NAME", "--max-score", "--column score=."))
    assert (
        column(path, "score", columns={"max_score": "worth"})
        == column(path, "score", max_score=4)
        == [0.25, 1]
    )
    assert column(path, "score", columns={"score": ""}) == [0, 1]
    assert "max_score" in refusal(log("correct", 1, 2, 3), skip_bad_rows=skip)
    events = [answer(event_id=n, score=n) for n in (1, 4)]
    assert "max_score" in refusal(saved(json_lines(events)), skip_bad_rows=skip)
    assert column(saved(json_lines(events)), "score", max_score=4) == [0.25, 1]
    assert column(saved(json_lines(event | {"max_score": 4} for event in events)), "score") == [0.25, 1]


def test_one_typing_error_in_a_long_log_is_only_a_bad_row(log):
    assert read(log("score", *[1, 0] * 500, 11), skip_bad_rows=True).report.answers == 1_000


def test_no_score_is_counted_and_no_stop(log, saved):
    report = read(log("score", 1, 0, "", "n/a", "NaN", "-", "NA", -1, "-- / 1")).report
    assert (report.answers, report.skipped) == (2, {"ungraded": 7})
    events = [answer(event_id=n, score=score) for n, score in enumerate([1, None, "n/a"])]
    assert read(saved(json_lines(events))).report.skipped == {"ungraded": 2}


def test_minus_one_without_a_zero_is_asked_about(log):
    path = log("correct", 1, -1)
    assert "--minus-one wrong or --minus-one ungraded" in refusal(path, skip_bad_rows=True)
    assert column(path, "score", minus_one="wrong") == [1, 0]
    assert column(path, "score", minus_one="ungraded") == [1]


def test_skipping_is_not_advised_where_it_would_distort_the_log(log, saved):
    path = log("score;attempt", "1;first", "0;first", "1;1")
    assert "skip-bad-rows" not in refusal(path) and "--column attempt= to do without" in refusal(path)
    assert len(rows(path, columns={"attempt": ""})) == 3
    assert "skip-bad-rows" not in refusal(saved("user,item,score\ns,q,0,5\ns,r,1\ns,t,0,5\n"))
    assert "skip-bad-rows" not in refusal(saved("user,item,score\nZoë,q,1\n".encode("cp1252")))
    assert "skip-bad-rows" not in refusal(saved(json_lines([answer(timestamp="soon")] * 3)))
    assert "skip-bad-rows" in refusal(log("score", *[1] * 10, "good"))
