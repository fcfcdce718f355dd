"""Records as rows of a table: in an exported history, and in a dump, which replays to the live events."""

from typing import Any

from masterystream.core.inputs.entry import BACKFILL, Entry
from masterystream.events.inputs.kinds import SHAPES
from masterystream.events.inputs.parser import fields_of
from masterystream.events.inputs.values import iso_time

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list[str]}


def _column_type(schema: dict[str, Any]) -> Any:
    """The type of a field's usual spelling, which its schema gives first."""
    return _column_type(schema["anyOf"][0]) if "anyOf" in schema else _TYPES[schema["type"]]


RECORD_COLUMNS: dict[str, Any] = {
    "type": str,
    "event_id": str,
    "student_id": str,
    "item_id": str,
    "skills": list[str],
    "score": float,
    "timestamp": str,
    "course_id": str,
    "attempt": int,
    "context": dict[str, Any],
    **{
        name: _column_type(field)
        for shape in SHAPES
        for name, field in shape.model_json_schema()["properties"].items()
        if name != "max_score"  # an entry's score is already a share
    },
}
"""The fields of every kind of record."""

REVISION, CONFIGURATION = "revision", "configuration"

DUMP_COLUMNS: dict[str, Any] = {
    "topic_partition": int,
    "topic_offset": int,
    **RECORD_COLUMNS,
    "backfill": bool,
    "published": str,  # the record's Kafka time, by which the step tells a wild clock
    REVISION: int,  # of the configuration that the record was counted under
    CONFIGURATION: str,  # that configuration, on the first row of each revision
}
"""Every row has all of these, with None, or no skills, for what is absent."""

DUMP_MARKS = ("topic_partition", "topic_offset", "backfill")
"""A log with these columns is read as a dump."""

_EMPTY_ROW = dict.fromkeys(DUMP_COLUMNS)


def dump_row(entry: Entry, partition: int, offset: int, published: int) -> dict[str, Any]:
    return {
        **_EMPTY_ROW,
        "skills": [],
        **fields_of(entry),
        "topic_partition": partition,
        "topic_offset": offset,
        "backfill": bool(entry.flags & BACKFILL),
        "published": iso_time(published),
    }
