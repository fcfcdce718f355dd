"""Records other than answers mean the same in a file of any format as on the topic."""

import json

import pandas as pd
import polars as pl
import pytest

from masterystream import replay
from masterystream.events.inputs.rejections import Rejected
from tests.events.samples import answer, parse
from tests.offline.reading.support import column, json_lines, read, refusal, rows, workbook


def record(type, event_id, **fields):
    return {"type": type, "event_id": event_id, "student_id": "s1", **fields}


EVENTS = [
    answer(event_id="a", skills=["area"], score=0, context={"page": 3}),
    answer(event_id="b", skills=["area"], score=1, goal_id="week 1"),
    record("answer.corrected", "c", answer_id="a", score=0.25),
    record("answer.corrected", "d", answer_id="a", score=0.5),
    record("answer.voided", "e", answer_id="b"),
    record("skill.set", "f", skill="área", state="mastered", by="Ms Oak"),
    record("student.recompute", "g"),
    record("goal.set", "h", goal_id="week 1", skills=["area", "ratio"], due="2027-02-01T00:00:00Z"),
    record("group.joined", "i", group_id="7B", name="Ana"),
]
for minute, event in enumerate(EVENTS):
    event["timestamp"] = f"2027-01-02T09:0{minute}:00Z"


def test_every_format_gives_the_entries_of_the_topic(saved, tmp_path):
    cells = [{k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in it.items()} for it in EVENTS]
    frame = pl.DataFrame(cells, infer_schema_length=None)
    frame.write_parquet(tmp_path / "log.parquet")
    sources = [
        saved(json_lines(EVENTS)),
        saved(frame.write_csv()),
        saved(frame.rename({"student_id": "User"}).write_ndjson()),
        workbook(tmp_path / "log.xlsx", log=[frame.columns, *frame.rows()]),
        tmp_path / "log.parquet",
        pd.DataFrame(EVENTS),
    ]
    for source in sources:
        assert rows(source) == parse(EVENTS)


def test_the_report_counts_each_kind_and_the_answers_as_mended(saved):
    report = read(saved(json_lines(EVENTS))).report
    assert (report.answers, report.score_sum) == (1, 0.5)
    kinds = {"answer.corrected": 2, "answer.voided": 1, "skill.set": 1, "student.recompute": 1}
    assert report.skipped == {"voided": 1, "goal.set": 1, "group.joined": 1, **kinds}


def test_a_table_of_regrades_alone_mends_another_file(saved):
    log = saved("event_id,user,item,skill,score\na,s,q,area,0\nb,s,r,area,0\n")
    regrades = [saved(f"type,user,answer_id,marks,out of\nanswer.corrected,s,{id},3,4\n") for id in "ab"]
    mended = saved("event_id,user,item,skill,score\na,s,q,area,0.75\nb,s,r,area,0.75\n")
    assert len(set(column([log, *regrades], "event_id"))) == 4
    assert replay([log, *regrades]).students.equals(replay(mended).students)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("answer.voided,s,,,", "answer_id is missing"),
        ("answer.corrected,s,,7,a", "score: expected a number from 0 to 1"),
        ("answer.regraded,s,q,1,a", "type: expected one of"),
    ],
)
def test_a_bad_record_is_a_bad_row(saved, line, said):
    path = saved(f"type,user,item,score,answer_id\nquiz,s,q,1,\n{line}\n")
    assert f"line 3: {said}" in refusal(path)
    assert read(path, skip_bad_rows=True).report.skipped == {"bad row": 1}


def test_an_id_with_another_score_is_left_for_the_step_to_reject(saved):
    log = read(saved("event_id,user,item,score,timestamp\na,s,q,1,9\na,s,q,1,9\na,s,q,0,5\nb,s,r,1,10\n"))
    assert log.frame.select("event_id", "score").rows() == [("a", 1), ("b", 1), ("a", 0)]
    assert (log.report.answers, log.report.duplicates) == (2, 2)


def test_an_exported_history_with_undated_records_keeps_its_order_of_arrival(saved):
    times = {"a": 9, "b": 5, "c": None}
    events = [
        answer(event_id=f"masterystream:{name}", item_id=name, timestamp=time) for name, time in times.items()
    ]
    assert column(saved(json_lines(events)), "item_id") == ["a", "b", "c"]


@pytest.mark.parametrize(("mark", "share"), [(1, 0.25), (3, 0.75), (5, 1.0)])
def test_a_regrade_in_marks_is_divided_once_on_the_topic_and_in_files(saved, mark, share):
    regrade = record("answer.corrected", "c", answer_id="a", score=mark, max_score=4)
    assert [entry.score for entry in parse([regrade])] == [share]
    for text in (json_lines([regrade]), pl.DataFrame([regrade]).write_csv()):
        assert column(saved(text), "score") == [share]


def test_a_regrade_above_one_needs_its_maximum():
    with pytest.raises(Rejected, match="with max_score a mark, got 3"):
        parse([record("answer.corrected", "c", answer_id="a", score=3)])
