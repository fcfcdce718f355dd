import json
from datetime import UTC, datetime, timedelta, timezone
from enum import Enum
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, Entry, Kind
from masterystream.core.limits import MAX_ID_LENGTH, MAX_NESTING, MAX_RECORD_BYTES, MAX_SKILLS_PER_ITEM
from masterystream.events.inputs.parser import encode_entry
from masterystream.events.inputs.records import (
    BACKFILL_HEADER,
    Rejected,
    parse_document,
    parse_fields,
    parse_plain_records,
    parse_record,
)
from tests.events.samples import (
    NINE,
    PUBLISHED,
    answer,
    cloud_event,
    grade_event,
    parse,
    problem_check,
    statement,
)

ERASURE = {"type": "student.erase", "student_id": "s1"}


def rejection(value):
    with pytest.raises(Rejected) as caught:
        parse_record(
            value if value is None or isinstance(value, bytes) else json.dumps(value).encode(), (), 0
        )
    return caught.value


def test_an_answer_with_every_field():
    event = answer(
        skills=["b", "a", "b"], score=0.9, timestamp="2027-01-02T10:00:00+01:00", course_id=3, other=[]
    )
    assert parse(event) == [Entry("s1", "e1", "q7", "3", "b\x1fa", 0.9, NINE, 0)]


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        ({"student_id": 7}, "student_id", "7"),
        ({"student_id": "007"}, "student_id", "007"),
        ({"student_id": 2**70}, "student_id", str(2**70)),
        ({"skills": ["a\u0301rea", "\xe1rea"]}, "skills", "\xe1rea"),
        ({"score": None, "correct": False}, "score", 0.0),
        ({"score": 0.5, "correct": True}, "score", 0.5),
        ({"hint_used": True}, "score", 0.0),
        ({}, "time", NO_TIME),
        ({"timestamp": NINE // 10**6}, "time", NINE),
        ({"timestamp": NINE // 10**3 + 1}, "time", NINE + 1000),
        ({"timestamp": "2027-01-02 09:00:00"}, "time", NINE),
        ({"attempt": 1}, "flags", 0),
        ({"attempt": 2}, "flags", RETRY),
    ],
)
def test_a_fields_value(fields, name, value):
    assert getattr(parse(answer(**fields))[0], name) == value


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("score", 1.5),
        ("score", float("nan")),
        ("item_id", ""),
        ("item_id", "a\x00b"),
        ("item_id", True),
        ("item_id", 7.5),
        ("item_id", 1e20),
        ("event_id", "x" * (MAX_ID_LENGTH + 1)),
        ("skills", "fractions"),
        ("skills", ["a\x1fb"]),
        ("skills", list(range(MAX_SKILLS_PER_ITEM + 1))),
        ("timestamp", "yesterday"),
        ("timestamp", "9999-12-31T23:59:59-01:00"),
        ("attempt", -1),
    ],
)
def test_a_bad_field_is_named_with_its_student(field, value):
    error = rejection(answer(**{field: value}))
    assert (error.cause, error.field, error.student_id) == ("invalid_field", field, "s1")
    assert len(error.message) < 300


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "empty"),
        (b"\xff", "not_json"),
        (json.dumps(answer()).encode() + b"," + json.dumps(answer()).encode(), "not_json"),
        (answer(student_id="\ud800"), "not_json"),
        (7, "not_an_object"),
        (answer(score=None), "missing_field"),
        ({"page": "/home"}, "missing_field"),
        (answer(padding="x" * MAX_RECORD_BYTES), "too_large"),
    ],
    ids=range(8),
)
def test_causes(value, cause):
    assert rejection(value).cause == cause


def test_nesting_is_refused_just_past_its_limit():
    def nested(depth):
        return (
            json.dumps(answer(x=0)).replace(": 0}", f": {'[' * (depth - 1)}0{']' * (depth - 1)}}}").encode()
        )

    assert parse_record(nested(MAX_NESTING), (), 0)
    assert rejection(nested(MAX_NESTING + 1)).cause == "too_large"


@pytest.mark.parametrize(
    ("fields", "time"),
    [
        ({}, PUBLISHED),
        ({"timestamp": "2027-01-02T09:00:00Z"}, NINE),
        ({"timestamp": "2099-01-01"}, PUBLISHED),
    ],
)
def test_an_erasure_is_never_later_than_its_publication(fields, time):
    assert parse(ERASURE | fields) == [Entry("s1", time=time, kind=Kind.ERASURE)]


def test_an_erasure_with_an_answers_fields_is_still_an_erasure():
    assert parse(answer() | ERASURE)[0].kind == Kind.ERASURE


def test_the_backfill_header_marks_answers_of_any_format():
    headers = [("traceparent", b"00"), (BACKFILL_HEADER, b"")]
    assert [parse(event, headers)[0].flags for event in (answer(attempt=2), statement())] == [
        BACKFILL | RETRY,
        BACKFILL,
    ]


def test_python_values():
    fields = answer(
        student_id=np.int64(7),
        score=np.float32(0.5),
        skills=np.array(["a", "b"]),
        course_id=pd.NA,
        attempt=float("nan"),
    )
    nine = datetime(2027, 1, 2, 9, tzinfo=UTC)
    for moment in (
        nine,
        pd.Timestamp(nine).tz_convert("Asia/Tokyo"),
        np.datetime64("2027-01-02T09:00", "ns"),
    ):
        assert parse_fields(fields | {"timestamp": moment}) == Entry(
            "7", "e1", "q7", "", "a\x1fb", 0.5, NINE, 0
        )
    assert parse_fields(answer(timestamp=pd.NaT)).time == NO_TIME


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
SOUND = [
    answer(
        skills=["a"], correct=1, timestamp="2027-01-02", course_id="c", hint_used=False, attempt=1, type="x"
    ),
    ERASURE | {"timestamp": 5},
    statement(),
    statement(result={"score": {"raw": 1, "min": 0, "max": 2}}, id=None),
    statement("voided"),
    {"sensor": "s", "data": [grade_event()]},
    problem_check("correct"),
    problem_check("partially-correct", grade=1, max_grade=2),
    cloud_event(answer(event_id=None), time="2027-01-02T09:00:00Z"),
    cloud_event(None, data_base64="e30="),
]
HEADERS = st.lists(
    st.tuples(
        st.sampled_from(["ce_specversion", "ce_id", "ce_time", "ce_type", BACKFILL_HEADER]),
        st.none() | st.binary(max_size=4),
    )
)


@st.composite
def damaged(draw, value):
    """A sound event with one part, at any depth, replaced."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(JSON)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(damaged(value[key]))
    return copy


@st.composite
def spliced(draw):
    text = json.dumps(draw(st.sampled_from(SOUND))).encode()
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.binary(max_size=4)) + text[at + draw(st.integers(0, 4)) :]


DOCUMENTS = st.sampled_from(SOUND).flatmap(damaged)


@settings(max_examples=1500)
@given(st.binary(max_size=30) | spliced() | DOCUMENTS.map(lambda event: json.dumps(event).encode()), HEADERS)
def test_any_bytes_give_sound_entries_or_a_rejection(value, headers):
    try:
        entries = parse_record(value, headers, PUBLISHED, [])
    except Rejected as error:
        assert error.message.encode()  # a dead letter must be able to carry it
        return
    for entry in entries:
        assert parse_record(encode_entry(entry), (), PUBLISHED) == [
            replace(entry, flags=entry.flags & ~BACKFILL)
        ]


def verdict(parser, *arguments):
    try:
        return parser(*arguments)
    except Rejected as error:
        return error.cause, error.field


def two_digits(most):
    return st.integers(0, most).map("{:02}".format)


TIMES = st.integers(-5, 10**15) | st.builds(
    "{}-{}-{}{}{}:{}:{}{}{}".format,
    st.sampled_from(["2027", "2028", "0000", "0001", "9999"]),
    two_digits(13),
    two_digits(32),
    st.sampled_from("Tt _"),
    two_digits(24),
    two_digits(60),
    two_digits(60),
    st.just("") | st.text("0599", max_size=9).map(".{}".format),
    st.sampled_from(["", "Z", "z"])
    | st.builds(
        "{}{}{}{}".format, st.sampled_from("+-"), two_digits(24), st.sampled_from([":", ""]), two_digits(60)
    ),
)


@settings(max_examples=1000)
@given(damaged(SOUND[0]) | TIMES.map(lambda time: answer(timestamp=time)), st.booleans())
def test_the_short_cut_judges_as_the_contract_does(event, escaped):
    value = json.dumps(event, ensure_ascii=escaped).encode()
    assert verdict(parse_record, value, (), PUBLISHED) == verdict(parse_document, event, PUBLISHED)


@pytest.mark.parametrize("more", [{}, {"course_id": None}, {"attempt": np.int64(1)}])
def test_python_values_read_alike_whatever_else_is_given(more):
    skill, paris = Enum("Skill", {"SUMS": "sums"}).SUMS, timezone(timedelta(hours=1))
    when = datetime(2027, 1, 2, 10, tzinfo=paris)
    fields = {"event_id": UUID(int=1), "student_id": 7, "item_id": "q", "skills": (skill,), "score": True}
    expected = Entry("7", str(UUID(int=1)), "q", "", "sums", 1.0, NINE, 0)
    assert parse_fields({**fields, "timestamp": when, **more}) == expected
    odd_zone = when.replace(tzinfo=timezone(timedelta(hours=1, seconds=28)))
    assert parse_fields({**fields, "timestamp": odd_zone, **more}).time == NINE - 28_000_000
    for field, value in {"timestamp": float("inf"), "item_id": when.date()}.items():
        with pytest.raises(Rejected, match=field):
            parse_fields({**fields, field: value, **more})


def test_an_ordinary_answer_takes_the_short_cut():
    for time in ("2027-01-02T09:00:00.123456+01:00", 1798880400):
        value = json.dumps(SOUND[0] | {"timestamp": time, "skills": ["géométrie"]}).encode()
        assert parse_plain_records([value], [()]) == parse_record(value, (), PUBLISHED)


def test_a_platforms_own_fields_and_numbered_ids_take_the_short_cut_and_a_bad_record_takes_only_itself():
    usual = answer(student_id=7, course_id=0, session="é", seconds=1.5, device={"os": ["x", None]})
    values = [
        json.dumps(event).encode()
        for event in (usual, answer(score="high"), usual, answer(item_id="\0"), usual)
    ]
    entry = Entry("7", "e1", "q7", "0", score=1.0)
    assert parse_plain_records(values, [()] * 5) == [entry, None, entry, None, entry]


HEADERS = st.sampled_from([(), (("trace", b"1"),), ((BACKFILL_HEADER, b""),), (("ce_specversion", b"1.0"),)])
VALUES = (damaged(SOUND[0]) | st.sampled_from(SOUND)).map(lambda event: json.dumps(event).encode())


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(VALUES | st.sampled_from([b"", b"{},{}"]), HEADERS), min_size=1, max_size=3))
def test_records_read_together_give_what_each_gives_alone(records):
    together = parse_plain_records(*zip(*records, strict=True))
    for entry, record in zip(together, records, strict=True):
        assert [entry] == parse_plain_records(*zip(record))
        assert entry is None or [entry] == parse_record(*record, PUBLISHED)
