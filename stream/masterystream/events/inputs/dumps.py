"""The rows of a dump of the answers topic, which replays in recorded order and under the live rules."""

from typing import Any

from masterystream.core.inputs.entry import BACKFILL, Entry
from masterystream.events.inputs.parser import fields_of

DUMP_COLUMNS: dict[str, Any] = {
    "topic_partition": int,
    "topic_offset": int,
    "type": str,
    "event_id": str,
    "student_id": str,
    "item_id": str,
    "skills": list[str],
    "score": float,
    "timestamp": str,
    "course_id": str,
    "attempt": int,
    "backfill": bool,
}
"""Every row has all of these, with None, or no skills, for what is absent."""

DUMP_MARKS = ("topic_partition", "topic_offset", "backfill")
"""A log with these columns is read as a dump."""

_EMPTY_ROW = dict.fromkeys(DUMP_COLUMNS)


def dump_row(entry: Entry, partition: int, offset: int) -> dict[str, Any]:
    return {
        **_EMPTY_ROW,
        "skills": [],
        **fields_of(entry),
        "topic_partition": partition,
        "topic_offset": offset,
        "backfill": bool(entry.flags & BACKFILL),
    }
