import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from masterystream.core.inputs.entry import RETRY, Entry, Kind
from masterystream.offline.reading.entries import entries_of
from tests.events.samples import answer
from tests.offline.reading.support import column, json_lines, read, rows

HEADER = "student_id,item_id,score,timestamp\n"


@given(st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.integers(0, 4)), min_size=1, max_size=12))
def test_each_student_fills_their_own_places_in_order_of_time(answers):
    frame = pl.DataFrame(answers, {"student_id": pl.String, "timestamp": pl.Int64}, orient="row")
    queues, latest = {}, {}
    for row, (student, time) in enumerate(answers):
        latest[student] = latest.get(student, -1) if time is None else time
        queues.setdefault(student, []).append((latest[student], row))
    queues = {student: iter(sorted(queue)) for student, queue in queues.items()}
    expected = [str(next(queues[student])[1]) for student, _ in answers]
    assert column(frame.with_row_index("item_id").with_columns(score=1), "item_id") == expected


def test_an_id_counts_once_for_each_student_and_a_retry_stays(saved):
    events = [answer(), answer(score=0), answer(student_id="s2"), answer(), answer(event_id="e2", attempt=2)]
    log = read(saved(json_lines(events)))
    assert log.frame.select("student_id", "score", "flags").rows() == [
        ("s1", 1, 0),
        ("s2", 1, 0),
        ("s1", 1, RETRY),
        ("s1", 0, 0),  # for the step to reject as a conflict
    ]
    assert (log.report.answers, log.report.duplicates, log.report.skipped) == (2, 2, {"retry": 1})


def test_overlapping_exports_count_each_answer_once(saved):
    lines = ["a,q1,0,10\n", "a,q2,0,20\n", "a,q2,1,20\n", "b,q2,1,20\n", "a,q3,1,30\n"]
    whole, early, late = (saved(HEADER + "".join(part)) for part in (lines, lines[:4], lines[1:]))
    assert len(rows(whole)) == 5
    assert rows([early, late]) == rows(whole)
    assert [row for row in rows([late, early]) if row.student_id == "a"] == [
        row for row in rows(whole) if row.student_id == "a"
    ]


def test_undated_files_share_ids_only_if_all_their_rows_are_the_same(saved):
    first, other = saved(HEADER + "a,q1,1,\na,q1,1,\n"), saved(HEADER + "a,q1,1,\na,q1,0,\n")
    resaved = saved("Correct;Item;User\r\nTRUE;q1;a\r\n\r\nTRUE;q1;a\r\n")
    assert (read([first, resaved]).report.answers, read([first, other]).report.answers) == (2, 4)


def test_a_row_without_an_id_among_rows_with_one(saved):
    ids = column(
        saved("event_id," + HEADER + "e1,a,q,1,5\nNULL,a,q,1,6\nNULL,a,q,1,7\n,a,q,1,8\n"), "event_id"
    )
    assert ids[0] == "e1"
    assert len(set(ids)) == 4


def test_derived_ids_never_change(saved):
    """Saved state holds them, so a change would count every answer of an overlapping export again."""
    assert column(saved(HEADER + "a,q1,1,10\na,q1,1,10\nb,q1,1,\n"), "event_id") == [
        "w3ipoqlps3gd",
        "mvfxxiap7pwk",
        "oelx5ufrdcfp",
    ]


def test_an_undated_erasure_follows_the_rows_above_it(saved):
    erasure = {"type": "student.erase", "student_id": "s1"}
    events = [answer(timestamp=20), erasure, answer(event_id="e2", timestamp=30), erasure]
    for source in (saved(json_lines(events)), pl.DataFrame(events)):
        frame = read(source).frame
        assert frame["kind"].to_list() == [Kind.ANSWER, Kind.ERASURE] * 2
        assert frame["time"].diff().min() > 0


def test_an_undated_erasure_above_the_rows_is_dated_just_before_them(saved):
    erasure = {"type": "student.erase", "student_id": "s1"}
    times = column(saved(json_lines([erasure, erasure, answer(timestamp=20)])), "time")
    assert times == [19_999_998, 19_999_999, 20_000_000]


def test_a_file_of_erasures_alone_leaves_them_undated(saved):
    erasures = [{"type": "student.erase", "student_id": student} for student in ("s1", "s2")]
    assert rows(saved(json_lines(erasures))) == [
        Entry(student, kind=Kind.ERASURE) for student in ("s1", "s2")
    ]


def test_rows_with_one_id_are_one_answer_with_all_their_skills(saved, caplog):
    header = "event_id,student_id,item_id,skill,score\n"
    log = read(saved(header + "1,s,q,a,1\n2,s,r,a,0\n1,s,q,b,1\n1,s,q,b,1\n1,t,q,a,1\n"))
    assert [*entries_of(log.frame)] == rows(saved(header + "1,s,q,a~~b,1\n2,s,r,a,0\n1,t,q,a,1\n"))
    assert (log.report.duplicates, log.report.skipped) == (1, {"another skill of the same answer": 1})
    assert not caplog.text


def test_a_row_for_each_skill_without_an_id_gets_a_warning(saved):
    header = "student_id,item_id,skill,score,timestamp\n"
    report = read(saved(header + "s,q,a,1,10\ns,q,b,1,10\n")).report
    assert report.answers == 2
    assert "only in their skill" in report.warnings[0]
    assert not read(saved(header + "s,q,a,1,10\ns,q,b,1,11\n")).report.warnings


def test_an_order_number_joins_rows_when_there_are_no_ids(saved):
    text = "order_id,user_id,problem_id,correct,skill_id\n1,s,q,1,5\n1,s,q,1,6\n2,s,r,1,7\n"
    assert column(saved(text), "skills", columns={"event_id": ""}) == ["5\x1f6", "7"]


def test_logs_of_which_only_some_number_their_answers_are_merged_by_time(saved):
    numbered = saved("order_id," + HEADER + "2,s,q3,1,20\n1,s,q2,1,20\n")
    others = saved(HEADER + "s,q1,1,10\ns,q4,1,30\n")
    for logs in ([numbered, others], [others, numbered]):
        assert column(logs, "item_id") == ["q1", "q2", "q3", "q4"]
    undated = saved("order_id," + HEADER + "2,s,q6,1,\n1,s,q5,1,\n")
    assert column([others, undated], "item_id") == ["q1", "q4", "q5", "q6"]


def test_an_id_shared_by_different_answers_gets_a_warning(saved):
    text = "event_id," + HEADER + "quiz,s,q1,1,5\nquiz,s,q1,1,5\nquiz,t,q2,0,5\n"
    assert not read(saved(text)).report.warnings
    assert "share the event_id 'quiz'" in read(saved(text + "quiz,s,q2,1,6\n")).report.warnings[0]
