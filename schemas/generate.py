"""Write the JSON Schemas, and the AsyncAPI and OpenAPI files, from the code: `python -m schemas.generate`."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.alias_generators import to_snake

from masterystream.events.inputs.contract import Answer
from masterystream.events.inputs.kinds import SHAPES
from masterystream.events.inputs.records import BACKFILL_HEADER
from masterystream.events.outputs import schemas
from masterystream.events.outputs.table import BY_TOPIC
from masterystream.service.web import openapi

FOLDER = Path(__file__).parent

# Each topic, after the app id, with its messages by the name of their schema's file.
_SHAPES = {
    "answers": [Answer, *SHAPES],
    **{topic: [output.shape for output in outputs] for topic, outputs in BY_TOPIC.items()},
    "dead-letters": [schemas.DeadLetter],
}
TOPICS: dict[str, dict[str, Any]] = {
    topic: {to_snake(shape.__name__).replace("_", "-"): shape for shape in shapes}
    for topic, shapes in _SHAPES.items()
}
INPUT = "answers"

READ_COMMITTED = (
    "Consumers must set isolation.level=read_committed, which most clients do not by default. "
    "Without it they also see the events of aborted transactions."
)
FOREIGN = "xAPI, Caliper and Open edX events are accepted too, as are CloudEvents and Confluent framing."
BACKFILL = "If present, the answer is history: it updates state and emits a belief only."


def json_schema(shape: Any, references: str = "#/$defs/{model}") -> dict[str, Any]:
    """A TypedDict takes its settings from what holds it, so each shape is described inside a list."""
    adapter = TypeAdapter(list[shape], config=ConfigDict(use_attribute_docstrings=True))
    parts = adapter.json_schema(ref_template=references)["$defs"]
    return {**parts.pop(shape.__name__), **({"$defs": parts} if parts else {})}


def asyncapi() -> dict[str, Any]:
    schemas, channels, operations = {}, {}, {}
    for topic, shapes in TOPICS.items():
        for shape in shapes.values():
            schema = json_schema(shape, "#/components/schemas/{model}")
            schemas |= {**schema.pop("$defs", {}), shape.__name__: schema}
        channels[topic] = {
            "address": f"{{app}}.{topic}",
            "parameters": {"app": {"description": "MASTERYSTREAM_APP_ID", "default": "masterystream"}},
            "messages": {name: _message(shape) for name, shape in shapes.items()},
        }
        action = "receive" if topic == INPUT else "send"
        operations[f"{action}-{topic}"] = {
            "action": action,
            "channel": {"$ref": f"#/channels/{topic}"},
            "description": FOREIGN if topic == INPUT else READ_COMMITTED,
        }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "masterystream",
            "version": version("masterystream"),
            "description": f"Answers in; beliefs, mastery and the next task out. {READ_COMMITTED}",
        },
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"schemas": schemas},
    }


def _message(shape: Any) -> dict[str, Any]:
    message: dict[str, Any] = {"payload": {"$ref": f"#/components/schemas/{shape.__name__}"}}
    if shape is not schemas.DeadLetter:
        message["bindings"] = {"kafka": {"key": {"type": "string", "description": "The student's id."}}}
    if shape is Answer:
        header = {"type": "string", "description": BACKFILL}
        message["headers"] = {"type": "object", "properties": {BACKFILL_HEADER: header}}
    return message


def files() -> dict[str, str]:
    """The text of each file, by name."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    documents = {
        f"{name}.schema.json": draft | json_schema(shape)
        for shapes in TOPICS.values()
        for name, shape in shapes.items()
    }
    documents["asyncapi.json"] = asyncapi()
    texts = {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}
    return texts | {"openapi.json": openapi.text()}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
