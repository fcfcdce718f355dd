import json
from base64 import b64encode

import pytest
from msgspec.structs import replace

from masterystream.core.inputs.entry import EXPECTS_ANSWER, RETRY, Entry, Kind
from masterystream.events.inputs.foreign.cloudevents import http_header_value
from masterystream.events.inputs.records import Rejected, parse_record
from tests.events.samples import NINE, answer, cloud_event, grade_event, parse, problem_check, statement

ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"
ITEM, COURSE = "https://lms.example/q/7", "https://lms.example/c/1"


def scores(event):
    return [entry.score for entry in parse(event)]


def test_an_xapi_statement():
    assert parse(statement()) == [
        Entry("https://lms.example|41", statement()["id"], ITEM, COURSE, "", 1.0, NINE, 0)
    ]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"success": False, "score": {"scaled": 0.9}}, [0.9]),
        ({"success": True, "score": {"raw": 3, "max": 5}}, [0.6]),
        ({"success": True, "score": {"raw": 3}}, [1.0]),
        ({"success": True, "score": {"raw": 0, "max": 0, "scaled": 0}}, [1.0]),
        ({"success": False, "score": {"scaled": 20}}, [0.0]),
        ({"score": {"scaled": 0.9, "raw": 1, "max": 4}}, [0.9]),
        ({"score": {"scaled": -0.5}}, [0.0]),
        ({"score": {"raw": 3, "min": 2, "max": 6}}, [0.25]),
        ({"score": {"raw": 3}}, []),
        ({"response": "an essay"}, []),
        (None, []),
    ],
)
def test_xapi_results(result, expected):
    assert scores(statement(result=result)) == expected


@pytest.mark.parametrize(
    ("event", "field"),
    [
        (statement(result={"score": {"scaled": 20}}), "result.score.scaled"),
        (statement(result={"score": {"raw": "Infinity", "max": 4}}), "result.score"),
        (grade_event(generated={"scoreGiven": 3, "maxScore": float("inf")}), "generated"),
        (problem_check("partially-correct", grade="NaN", max_grade=4), "grade"),
    ],
)
def test_an_impossible_score_is_rejected_and_not_taken_for_right_or_wrong(event, field):
    with pytest.raises(Rejected) as caught:
        parse(event)
    assert (caught.value.cause, caught.value.field) == ("invalid_field", field)


def test_one_account_name_on_two_sites_is_two_students():
    elsewhere = statement(actor={"account": {"homePage": "https://other.example", "name": "41"}})
    by_mail = statement(actor={"mbox": "mailto:learner@example.org"})
    assert len({entry.student_id for entry in parse([statement(), elsewhere, by_mail])}) == 3


def test_a_multi_part_problem_counts_its_parts_and_shares_its_attempt():
    problem = {"objectType": "GroupActivity", "id": ITEM, "definition": {"extensions": {ATTEMPT: 2}}}
    part = statement(
        "evaluated", object={"id": ITEM + "_1"}, context={"contextActivities": {"parent": problem}}
    )
    assert [
        (entry.item_id, entry.flags) for entry in parse([statement("evaluated", object=problem), part])
    ] == [(ITEM + "_1", RETRY)]


def test_a_statement_without_an_id_gets_the_same_one_each_time():
    first, again, later = parse([statement(id=None), statement(id=None), statement(id=None, timestamp=5)])
    assert first.event_id == again.event_id != later.event_id


def test_an_xapi_void_is_a_void_of_its_actors_answer():
    (void,) = parse(statement("voided", id="v", object={"objectType": "StatementRef", "id": "6F1C"}))
    assert void == Entry(
        "https://lms.example|41", "v", time=NINE, flags=EXPECTS_ANSWER, kind=Kind.VOID, target="6f1c"
    )


def test_a_caliper_grade_belongs_to_the_assignee():
    assert parse(grade_event()) == [
        Entry("https://lms.example/u/41", "urn:uuid:1", ITEM, COURSE, "", 0.75, NINE, 0)
    ]
    assert parse(grade_event(count=2))[0].flags == RETRY


def test_entities_described_in_a_caliper_envelope_are_no_fault():
    envelope = {"sensor": "lms", "data": [{"id": ITEM, "type": "AssessmentItem"}, grade_event()]}
    assert scores(envelope) == [0.75]


def test_a_caliper_attempt_that_is_only_an_iri_names_no_student():
    with pytest.raises(Rejected, match="Caliper: student_id is missing"):
        parse(grade_event(object="https://lms.example/attempts/1"))


def test_open_edx_gives_an_answer_a_part_even_if_no_points_are_at_stake():
    first, second = parse(problem_check("correct", "incorrect", max_grade=0))
    assert replace(first, event_id="") == Entry("41", "", "p_2_1", "course-v1:X+1+2027", "", 1.0, NINE, 0)
    assert (second.item_id, second.score) == ("p_3_1", 0.0)
    assert first.event_id != second.event_id
    assert parse(problem_check("correct", attempts=2))[0].flags == RETRY


def test_open_edx_partial_credit():
    assert scores(problem_check("partially-correct", grade=1, max_grade=4)) == [0.25]
    assert scores(problem_check("partially-correct", "correct", grade=3, max_grade=4)) == [0.5, 1.0]


@pytest.mark.parametrize(
    "event",
    [
        statement("attempted"),
        statement("completed"),
        grade_event(type="NavigationEvent"),
        grade_event(generated={"scoreGiven": 0, "maxScore": 0}),
        problem_check("correct", event_source="browser", event="input_1=choice_0"),
        problem_check(event_type="play_video"),
        cloud_event(statement("experienced")),
    ],
)
def test_what_is_no_answer_gives_nothing(event):
    assert parse(event) == []


@pytest.mark.parametrize("event", [answer(), statement(), grade_event(), problem_check("correct")])
def test_wrappings_change_nothing(event):
    text = json.dumps(event)
    binary = [("ce_specversion", b"1.0"), ("ce_id", b"c1"), ("ce_source", b"/quiz")]
    wrapped = [
        parse(cloud_event(event)),
        parse(cloud_event(text)),
        parse(cloud_event(None, data_base64=b64encode(text.encode()).decode())),
        parse(event, binary),
        parse_record(b"\x00\x00\x00\x01\x7b" + text.encode(), (), 0),
        parse_record(b"\xef\xbb\xbf" + text.encode(), (), 0),
    ]
    assert wrapped == [parse(event)] * 6


def test_a_cloud_event_lends_its_id_time_and_type():
    bare, time = answer(event_id=None), "2027-01-02T09:00:00Z"
    binary = [
        ("ce_specversion", b"1.0"),
        ("ce_id", b"c1"),
        ("ce_source", b"/quiz"),
        ("ce_time", time.encode()),
    ]
    assert (
        parse(cloud_event(bare, time=time))
        == parse(bare, binary)
        == [Entry("s1", "/quiz#c1", "q7", "", "", 1.0, NINE, 0)]
    )
    assert len({entry.event_id for entry in parse(cloud_event([bare, bare]))}) == 2
    assert parse(cloud_event({"student_id": "s1"}, type="student.erase"))[0].kind == Kind.ERASURE


def test_a_container_does_not_count_beside_its_parts():
    container = statement(id="c", object={"id": COURSE, "definition": {"interactionType": "compound"}})
    assert parse([container, statement()]) == parse(statement())


@pytest.mark.parametrize("time", ["20270102T090000.000Z", "2027-01-02T10:00:00+01", "20270102T0400-0500"])
def test_xapi_times_may_be_any_iso_8601(time):
    assert parse(statement(timestamp=time))[0].time == NINE


def test_a_page_from_an_lrs_is_taken_oldest_first():
    page = [statement(id=f"s{n}", timestamp=f"2027-01-02T09:0{n // 2}:00Z") for n in range(6)]
    assert parse({"statements": page[::-1], "more": ""}) == parse({"statements": page}) == parse(page)


def test_a_caliper_attempt_and_score_may_be_described_elsewhere_in_the_envelope():
    whole = grade_event()
    attempt, score = whole["object"] | {"id": "urn:a"}, whole["generated"] | {"id": "urn:s"}
    completed = grade_event(type="AssessmentItemEvent", generated=attempt)
    by_iri = grade_event(object="urn:a", generated="urn:s")
    for data in ([attempt, score, by_iri], [by_iri, completed, score]):
        assert parse({"sensor": "lms", "data": data}) == parse(whole)
    with pytest.raises(Rejected, match="only an IRI"):
        parse(grade_event(generated="urn:s"))


@pytest.mark.parametrize("bare", [statement(id=None, timestamp=None), grade_event(id=None, eventTime=None)])
def test_a_cloud_event_lends_its_id_and_time_to_a_foreign_event(bare):
    entries = parse([cloud_event(bare, id=name, time="2027-01-02T09:00:00Z") for name in ("A", "a")])
    assert [(entry.event_id, entry.time) for entry in entries] == [("/quiz#A", NINE), ("/quiz#a", NINE)]
    assert parse(cloud_event(statement(id=None), time="2028-01-01T00:00:00Z")) == parse(statement(id=None))


def test_a_cloud_events_http_header_is_unquoted_and_then_percent_decoded():
    assert http_header_value(rb'"a \"b\" %E2%82%AC%2541"') == 'a "b" €%41'.encode()
    assert http_header_value(b"%22a%22") == b'"a"'


@pytest.mark.parametrize("payload", [b"\x04e1\x04s1\x04q7\x02", b"\x00\n\x02e1\x12\x02s1"])
def test_avro_and_protobuf_are_named(payload):
    with pytest.raises(Rejected, match=r"schema id 379\) around Avro or Protobuf") as caught:
        parse_record(b"\x00\x00\x00\x01\x7b" + payload, (), 0)
    assert caught.value.cause == "unsupported_format"


@pytest.mark.parametrize("more", [{}, {"unknown": 1}])
def test_a_mark_is_divided_by_its_max_score(more):
    marks = [{"score": mark} for mark in (1, 3, 5, True)] + [{"score": None, "correct": 1}]
    assert [scores(answer(**mark, max_score=4, **more)) for mark in marks] == [[0.25], [0.75], [1], [1], [1]]
    for fields in ({"score": 3}, {"score": 85, "max_score": 4}, {"score": 0, "max_score": 0}):
        with pytest.raises(Rejected, match=r"max_score|out of 4"):
            parse(answer(**fields, **more))
