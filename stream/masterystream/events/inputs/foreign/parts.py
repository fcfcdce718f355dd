"""Tolerant access to foreign JSON, where any part may be absent or of another type."""

import json
from hashlib import blake2b
from math import isfinite
from typing import Any, TypeAlias

from masterystream.events.inputs.rejections import Rejected, shown

Event: TypeAlias = dict[str, Any]

_canonical = json.JSONEncoder(sort_keys=True, default=str).encode


def as_object(value: Any) -> Event:
    return value if isinstance(value, dict) else {}


def part(whole: Event, name: str) -> Event:
    """The object under a name, or an empty one."""
    value = whole.get(name)
    return value if isinstance(value, dict) else {}


def first(*values: Any) -> Any:
    """The first value that is not None. Unlike `or`, it keeps a zero."""
    for value in values:
        if value is not None:
            return value
    return None


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def content_id(*content: Any) -> str:
    """An id for an event that has none, the same each time it is delivered."""
    return blake2b(_canonical(content).encode(), digest_size=12).hexdigest()


def number(value: Any, field: str) -> float:
    try:
        if isfinite(found := float(value)):
            return found
    except (TypeError, ValueError, OverflowError):
        pass
    raise Rejected("invalid_field", field, f"{field}: expected a number, got {shown(value)}")


def share(points: Any, least: Any, most: Any, field: str) -> float | None:
    """Points as a score, or None where nothing could be earned. Penalties stop at 0 and extra credit at 1."""
    if points is None or most is None:
        return None
    earned, low, high = number(points, field), number(least, field), number(most, field)
    return None if high <= low else min(max((earned - low) / (high - low), 0.0), 1.0)
