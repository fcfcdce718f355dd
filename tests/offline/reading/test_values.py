"""A value means the same in a table as on the topic, and dates are never guessed."""

import pytest

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.limits import MAX_ID_LENGTH, MAX_SKILLS_PER_ITEM
from masterystream.events.inputs.records import Rejected
from masterystream.offline.reading.containers import text as text_files
from tests.events.samples import NINE, answer, parse
from tests.offline.reading.support import column, refusal, rows

VALUES = {
    "score": [0, 1, 0.25, "0.25", 1e-3, True, "false", "yes", -0.1, "inf", "nan", "good"],
    "attempt": [0, 1, 2, "2", 2.0, 1.5, -1, "second"],
    "hint_used": [True, False, 1, 0, "yes", "TRUE", 2, "maybe"],
    "student_id": [
        "007",
        7,
        "分数",
        "a+b",
        "=1",
        "x" * MAX_ID_LENGTH,
        "é" * MAX_ID_LENGTH,
        "x" * (MAX_ID_LENGTH + 1),
        "a\x1fb",
        "a\x00",
        "",
    ],
    "course_id": ["", "c 1", 3],
    "skills": [
        [],
        ["C++", "area (cm^2)", "a*b"],
        ["a", "a"],
        ["a\u0301"],
        ["a\x1f"],
        *(list(range(MAX_SKILLS_PER_ITEM + n)) for n in (0, 1)),
    ],
    "timestamp": [
        *(
            0,
            -5,
            1798880400,
            1798880400.25,
            1798880400123,
            "1798880400",
            2 * 10**10,
            2 * 10**10 + 1,
            1798880400 * 10**6,
        ),
        *(
            "2027-01-02",
            "2027-01-02T09:00",
            "2027-01-02T09:00:00Z",
            "2027-01-02 09:00:00",
            "2027-01-02T09:00:00.5",
        ),
        *(
            "2027-01-02T14:30:00+05:30",
            "2027-01-02T10:00:00+0100",
            "2027-01-02T09:00:00.123456789Z",
            "0001-01-01T00:00:00Z",
        ),
        *(
            "2027-02-30",
            "2027-01-02T24:00:00Z",
            "2027-01-02T09:00:60Z",
            "9999-12-31T23:59:59-01:00",
            "soon",
            "inf",
        ),
    ],
}


@pytest.mark.parametrize("field", VALUES)
def test_tables_and_json_agree(saved, field):
    for value in VALUES[field]:
        event = answer(**{field: value})
        cells = [
            "~~".join(map(str, cell)) if isinstance(cell, list) else str(cell) for cell in event.values()
        ]
        try:
            expected = parse(event)
        except Rejected:
            expected = []
        assert rows(saved(f"{','.join(event)}\n{','.join(cells)}\n"), skip_bad_rows=True) == expected, value


@pytest.fixture
def dated(saved):
    def save(*times, name="timestamp"):
        return saved(
            f"user;item;score;{name}\n" + "".join(f"{n};q;1;{time}\n" for n, time in enumerate(times))
        )

    return save


@pytest.mark.parametrize(
    "spelling",
    [
        "2027/01/02 09:00",
        "2 Jan 2027 9:00",
        "02-Jan-27 09:00:00",
        "January 2, 2027, 9:00 AM",
        "2027-01-02 09:00:00 UTC",
        "2027-01-02 10:00:00+01",
        " 2027-01-02 09:00:00.0 ",
        "1.7988804e9",
    ],
)
def test_spellings_of_a_time(dated, spelling):
    assert column(dated(spelling, "", "NULL", "2027-01-02T09:00:00Z"), "time") == [
        NINE,
        NO_TIME,
        NO_TIME,
        NINE,
    ]


def test_midnight_and_noon_on_a_twelve_hour_clock(dated):
    hours = [
        (time - NINE) / 3600e6 + 9
        for time in column(dated("2027-01-02 12:00 AM", "2027-01-02 12:00 PM", "2027-01-02 1:00 pm"), "time")
    ]
    assert hours == [0, 12, 13]


def test_a_later_date_settles_the_order_of_day_and_month(dated, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_CHARACTERS", 30)
    assert column(dated(*["02/01/2027 09:00"] * 5, "13/01/2027"), "time")[:5] == [NINE] * 5
    assert column(dated(*["1/2/27 9:00"] * 5, "1/13/27"), "time")[:5] == [NINE] * 5


def test_an_unsettled_order_needs_the_option(dated):
    path = dated("02.01.2027 09:00")
    assert "'02.01.2027 09:00' (line 2)" in refusal(path)
    assert "--day-first or --month-first" in refusal(path)
    assert column(path, "time", day_first=True) == [NINE]
    assert column(path, "time", day_first=False) == [NINE + 30 * 86400 * 10**6]


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (["13/01/2027", "01/13/2027"], "Write all dates one way"),
        (["27/01/02"], "the day or with the year"),
        (["46389.375"], "--time-unit spreadsheet-days"),
        (["20270102"], "dates run together"),
        (["1.79888E+12"], "a spreadsheet has rounded"),
    ],
)
def test_times_that_could_be_misread(dated, times, said):
    assert said in refusal(dated(*times))


def test_small_numbers_are_times_only_if_the_column_or_the_user_says_so(dated):
    assert "could be durations" in refusal(dated(12, name="time"))
    assert column(dated(12), "time") == [12 * 10**6]
    assert column(dated(12, name="time"), "time", time_unit="milliseconds") == [12_000]
    assert column(dated(46389.375), "time", time_unit="spreadsheet-days") == [NINE]
