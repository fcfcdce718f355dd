import json
from typing import TypedDict

import pytest

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, Entry, Kind
from masterystream.events.inputs.dumps import DUMP_COLUMNS, dump_row
from masterystream.offline.reading.entries import entries_of
from masterystream.offline.writing import columns_of, writing
from tests.events.samples import NINE, answer, cloud_event, grade_event, parse, problem_check, statement
from tests.offline.reading.support import column, json_lines, read, refusal, rows

TRANSACTIONS = """\
Transaction Id|Anon Student Id|Time|Time Zone|Problem Name|Step Name|\
Attempt At Step|Outcome|Input|KC (Other)|KC (Default)|KC (Default)
t3|s1|2027-01-02 04:02:00|US/Eastern|p1|b|1|HINT|"half|x|area|
t1|s1|2027-01-02 04:00:00|US/Eastern|p1|a|1|INCORRECT|5" long|x|area|ratio
t2|s1|2027-01-02 04:01:00|US/Eastern|p1|a|2|CORRECT|6"|x|area|ratio
t4|s1|2027-01-02 04:03:00|US/Eastern|p1|c|1|STUDY||x||
t5|s1|2027-01-02 04:04:00|US/Eastern|p1|||||x||
t6|s2|2027-03-14 02:30:00|US/Eastern|p1|a|1|CORRECT||y||ratio
""".replace("|", "\t")


def test_datashop_transactions(saved):
    log = read(saved(TRANSACTIONS))
    assert log.frame.select("event_id", "item_id", "skills", "score", "flags").rows() == [
        ("t1", "p1 / a", "area\x1fratio", 0.0, 0),
        ("t2", "p1 / a", "area\x1fratio", 1.0, RETRY),
        ("t3", "p1 / b", "area", 0.0, 0),
        ("t6", "p1 / a", "ratio", 1.0, 0),
    ]
    assert (log.report.first_time, log.report.last_time) == ("2027-01-02T09:00:00Z", "2027-03-14T07:30:00Z")
    assert (log.report.format, log.report.skipped) == ("DataShop transactions", {"ungraded": 2, "retry": 1})
    assert "'Default'" in log.report.files[0].notes[0]


def test_the_kc_model_is_the_default_else_the_first_or_the_users(saved):
    assert column(saved(TRANSACTIONS.replace("Default", "Fine")), "skills") == ["x", "x", "x", "y"]
    assert column(saved(TRANSACTIONS), "skills", columns={"skills": "KC (Other)"}) == ["x", "x", "x", "y"]


@pytest.mark.parametrize(
    ("format", "name", "right", "wrong"),
    [
        ("DataShop student-step", "First Attempt", "correct", "hint"),
        ("KDD Cup", "Correct First Attempt", 1, 0),
    ],
)
def test_steps_are_put_in_order_of_their_first_transaction(saved, format, name, right, wrong):
    log = read(
        saved(
            f"Anon Student Id\tProblem Name\tStep Name\tFirst Transaction Time\t{name}\tKC(Default)\n"
            f"s1\tp\tb\t2027-01-02 09:01:00.0\t{right}\tarea~~ratio\n"
            f"s1\tp\ta\t2027-01-02 09:00:00.0\t{wrong}\t\n"
        )
    )
    assert log.report.format == format
    assert log.frame.select("item_id", "skills", "score").rows() == [
        ("p / a", "", 0),
        ("p / b", "area\x1fratio", 1),
    ]


def test_assistments_rows_that_share_an_order_id_are_one_answer(saved):
    log = read(
        saved(
            b"order_id,user_id,problem_id,correct,attempt_count,type,skill_id,skill_name,answer_text\n"
            b"100,7,51,1,1,MasterySection,1,Area,\xbd\n"
            b"99,7,52,0,3,MasterySection,2.0,,\n"
            b"100,7,51,1,1,MasterySection,3,Ratio,\n"
            b"100,7,51,1,1,MasterySection,3,Ratio,\n"
            b"101,7,53,1,1,MasterySection,NA,NA,\n"
        )
    )
    assert log.frame.select("event_id", "skills", "flags").rows() == [
        ("99", "2", 0),
        ("100", "Area\x1fRatio", 0),
        ("101", "", 0),
    ]
    assert (log.report.format, log.report.rows, log.report.duplicates) == ("ASSISTments", 5, 1)


def test_events_in_a_file_are_read_as_on_the_topic(saved):
    events = [
        answer(),
        statement(),
        grade_event(),
        problem_check("correct", "incorrect"),
        cloud_event(answer(event_id="e2")),
        statement("attempted"),
    ]
    for text in (json_lines(events), json.dumps(events), json.dumps({"statements": events}, indent=2)):
        log = read(saved(text))
        assert [*entries_of(log.frame)] == parse(events)
        assert log.report.skipped == {"not an answer": 1}
        assert log.report.format == "answer events, xAPI, Caliper, Open edX, CloudEvents"


@pytest.mark.parametrize("actor", [statement()["actor"], {"mbox": "mailto:teacher@example.org"}])
def test_a_statement_is_voided_wherever_the_void_is_and_whoever_sent_it(saved, actor):
    target = {"objectType": "StatementRef", "id": statement()["id"].upper()}
    void, kept = statement("voided", id="v", actor=actor, object=target), statement(id="k")
    for files in ([[void, statement(), kept]], [[statement(), kept], [void]]):
        log = read([saved(json_lines(events)) for events in files])
        assert (log.report.answers, log.report.skipped) == (1, {"voided": 1, "answer.voided": 1})
        assert set(log.frame["student_id"]) == {"https://lms.example|41"}


@pytest.mark.parametrize(
    "line", ['{"student_id": "s1", "item', json.dumps(answer(score="good")), "7", "# a comment"]
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_json_line_is_named(saved, line, place):
    lines = [json.dumps(answer(event_id=n)) for n in range(2)]
    lines.insert(place, line)
    path = saved("\n".join(lines))
    assert f"line {place + 1}" in refusal(path)
    log = read(path, skip_bad_rows=True)
    assert (log.report.answers, [row.original for row in log.report.bad_rows]) == (2, [line])


DUMPED = [
    Entry("=s1", "e2", " q ", "'-c", "a~~b\x1f[c]", 0.1 + 0.2, NINE + 1, BACKFILL),
    Entry("=s1", "NULL", "#N/A", "", "", 1.0, NINE, RETRY),
    Entry("=s1", "e2", "'q", "", "+", 0.0, NO_TIME, 0),
    Entry("=s1", time=NINE + 5, kind=Kind.ERASURE),
    Entry("Zoe\u0308", "-1", 'a,"b"\n', "", "", 1.0, 5, 0),
    Entry("\ufffd", "\te", "a\nb", "", "", 1.0, 5, 0),
]


def dumped(path):
    with writing(path, columns_of(TypedDict("Row", DUMP_COLUMNS))) as writer:
        writer.write_rows(dump_row(entry, 0, offset, NINE + offset) for offset, entry in enumerate(DUMPED))
    return path


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
def test_a_dump_reads_back_exactly_as_recorded(tmp_path, extension):
    path = dumped(tmp_path / f"answers.{extension}")
    assert rows(path) == DUMPED
    assert column(path, "published") == [NINE + offset for offset in range(len(DUMPED))]


def test_a_dump_is_merged_with_other_logs_only_on_request(tmp_path, saved):
    paths = [dumped(tmp_path / "answers.csv"), saved(json_lines([answer()]))]
    assert "recorded order" in refusal(paths)
    assert read(paths, merge_dumps=True).report.answers == read(paths[0]).report.answers + 1
