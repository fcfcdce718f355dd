"""Small events in each format."""

import json

from masterystream.events.inputs.records import parse_record

NINE = 1_798_880_400_000_000  # 2027-01-02T09:00:00Z
PUBLISHED = NINE + 10**9
COURSE = {
    "id": "https://lms.example/c/1",
    "definition": {"type": "http://adlnet.gov/expapi/activities/course"},
}


def parse(event, headers=()):
    return parse_record(json.dumps(event).encode(), headers, PUBLISHED)


def answer(**fields):
    return {"event_id": "e1", "student_id": "s1", "item_id": "q7", "score": 1, **fields}


def statement(verb="answered", **fields):
    return {
        "id": "6f1c1a52-0000-4000-8000-00000000000a",
        "actor": {"account": {"homePage": "https://lms.example", "name": "41"}},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": "https://lms.example/q/7"},
        "result": {"success": True},
        "timestamp": "2027-01-02T09:00:00Z",
        "context": {"contextActivities": {"parent": [COURSE]}},
        **fields,
    }


def grade_event(count=1, **fields):
    return {
        "@context": "http://purl.imsglobal.org/ctx/caliper/v1p2",
        "id": "urn:uuid:1",
        "type": "GradeEvent",
        "action": "Graded",
        "actor": "https://lms.example/grader",
        "object": {
            "assignee": "https://lms.example/u/41",
            "assignable": {"id": "https://lms.example/q/7"},
            "count": count,
        },
        "generated": {"scoreGiven": 3, "maxScore": 4},
        "eventTime": "2027-01-02T09:00:00.000Z",
        "group": "https://lms.example/c/1",
        **fields,
    }


def problem_check(*parts, attempts=1, grade=0, max_grade=0, **fields):
    correct_map = {f"p_{number}_1": {"correctness": part} for number, part in enumerate(parts, 2)}
    return {
        "event_type": "problem_check",
        "event_source": "server",
        "context": {"user_id": 41, "course_id": "course-v1:X+1+2027"},
        "time": "2027-01-02T09:00:00+00:00",
        "event": {"correct_map": correct_map, "attempts": attempts, "grade": grade, "max_grade": max_grade},
        **fields,
    }


def cloud_event(data, **attributes):
    return {
        "specversion": "1.0",
        "id": "c1",
        "source": "/quiz",
        "type": "answered",
        "data": data,
        **attributes,
    }
