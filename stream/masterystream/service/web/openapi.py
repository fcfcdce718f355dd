"""The OpenAPI document, made from the table of operations."""

import json
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.events.inputs.contract import Answer
from masterystream.events.inputs.kinds import SHAPES
from masterystream.events.inputs.records import BACKFILL_HEADER
from masterystream.service.web.api.operation import Operation
from masterystream.service.web.api.table import OPERATIONS
from masterystream.service.web.problems import MEDIA_TYPE, Problem
from masterystream.service.web.submitting import MAX_ANSWERS_PER_WAIT

_ANY_OPERATION = (400, 401, 403, 503)
_ANY_BODY = (413, 415)
_ERRORS = {
    400: "A field or a parameter is wrong. Nothing was accepted.",
    401: "The token is missing, wrong or expired.",
    403: "The token does not allow it, or it came from another site or, with no token set, beyond loopback.",
    404: "The student is unknown or erased, or in none of the teacher's groups.",
    409: "The app is not in a state to do this. Nothing was changed.",
    413: f"The body passes {MAX_RECORD_BYTES:,} bytes, or {MAX_ANSWERS_PER_WAIT:,} answers with `wait`.",
    415: "The body is not declared as JSON.",
    503: "Kafka or Redis is unavailable, or a partition is being rebuilt. Trying again is safe.",
}
_FOREIGN = {
    "description": "An xAPI, Caliper, Open edX or CloudEvents event, or an envelope of them.",
    "type": "object",
    "not": {"required": ["student_id"]},
}
_BACKFILL = {
    "name": BACKFILL_HEADER,
    "in": "header",
    "description": "With any value, marks the answers as history, which emits beliefs only.",
    "schema": {"type": "string"},
}


def _reference(kind: Any) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _schemas() -> dict[str, Any]:
    kinds: list[Any] = [Answer, *SHAPES, Problem]
    kinds += [kind for operation in OPERATIONS for kind in operation.replies.values() if kind]
    kinds += [operation.body for operation in OPERATIONS if isinstance(operation.body, type)]
    everything: Any = tuple[*kinds]  # type: ignore[valid-type]
    adapter = TypeAdapter(everything, config=ConfigDict(use_attribute_docstrings=True))
    return adapter.json_schema(ref_template="#/components/schemas/{model}")["$defs"]


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    parameters = []
    for name, field in operation.parameters.model_json_schema()["properties"].items():
        if "anyOf" in field:  # a query has no null: the parameter is left out instead
            field = {**field["anyOf"][0], "description": field["description"]}
        schema = {key: value for key, value in field.items() if key not in ("title", "description")}
        place = {"in": "path", "required": True} if f"{{{name}}}" in operation.path else {"in": "query"}
        parameters.append({"name": name, **place, "description": field["description"], "schema": schema})
    return parameters


def _describe(operation: Operation) -> dict[str, Any]:
    responses: dict[int, Any] = {}
    for status, kind in operation.replies.items():
        responses[status] = {"description": HTTPStatus(status).phrase}
        if kind:
            responses[status]["content"] = {"application/json": {"schema": _reference(kind)}}
    for status in sorted({*_ANY_OPERATION, *operation.errors, *(_ANY_BODY if operation.body else ())}):
        responses[status] = {"$ref": f"#/components/responses/{status}"}
    described: dict[str, Any] = {
        "operationId": operation.perform.__name__,
        "summary": operation.perform.__doc__,
        "description": f"Tokens that may call it: {', '.join(('main', *operation.roles))}.",
        "parameters": _parameters(operation),
        "responses": {str(status): response for status, response in responses.items()},
    }
    if operation.path == "/v1/answers":
        one = [_reference(Answer), *map(_reference, SHAPES), _FOREIGN]
        schema = {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}]}
        described["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
        described["parameters"].append(_BACKFILL)
    elif isinstance(operation.body, type):
        content = {"application/json": {"schema": _reference(operation.body)}}
        described["requestBody"] = {"required": True, "content": content}
    elif operation.body:
        described["requestBody"] = operation.body
    return described


def _document() -> dict[str, Any]:
    paths: dict[str, Any] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe(operation)
    problem = {MEDIA_TYPE: {"schema": _reference(Problem)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "masterystream", "version": version("masterystream")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": _schemas(),
            "responses": {
                str(status): {"description": text, "content": problem} for status, text in _ERRORS.items()
            },
            "securitySchemes": {
                "token": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "MASTERYSTREAM_HTTP_TOKEN, if set, or a token that it minted.",
                }
            },
        },
    }


@cache
def text() -> str:
    return json.dumps(_document(), indent=2) + "\n"
