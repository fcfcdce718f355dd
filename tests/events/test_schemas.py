import json

import pytest
from jsonschema import Draft202012Validator

from masterystream import Tracer
from masterystream.events.inputs.records import Rejected
from schemas.generate import FOLDER, TOPICS, files
from tests.events.samples import answer, parse


def published(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def is_valid(event, name):
    return Draft202012Validator(published(f"{name}.schema.json")).is_valid(event)


def test_the_files_are_what_the_code_generates():
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.json")}
    assert on_disk == files(), "run: python -m schemas.generate"


def test_every_output_topic_says_how_to_read_it():
    sending = [
        operation
        for operation in published("asyncapi.json")["operations"].values()
        if operation["action"] == "send"
    ]
    assert len(sending) == len(TOPICS) - 1
    assert all("read_committed" in operation["description"] for operation in sending)


@pytest.mark.parametrize(
    "fields",
    [{}, {"student_id": 7}, {"timestamp": 1798880400}, {"score": None, "correct": True}, {"course_id": None}],
)
def test_the_schema_accepts_what_the_worker_does(fields):
    assert parse(answer(**fields))
    assert is_valid(answer(**fields), "answer")


@pytest.mark.parametrize(
    "fields", [{"score": 2}, {"score": None}, {"item_id": ""}, {"item_id": 7.5}, {"skills": "a"}]
)
def test_the_schema_refuses_what_the_worker_does(fields):
    with pytest.raises(Rejected):
        parse(answer(**fields))
    assert not is_valid(answer(**fields), "answer")


def test_real_events_fit_their_schemas():
    tracer = Tracer()
    events = [
        event for n in range(30) for event in tracer.observe(**answer(event_id=n, item_id=n, skills=["a"]))
    ]
    names = {
        "belief.updated": "belief-updated",
        "mastery.reached": "mastery-changed",
        "task.recommended": "task-recommended",
    }
    assert {event["type"] for event in events} == names.keys()
    assert all(is_valid(event, names[event["type"]]) for event in events)
