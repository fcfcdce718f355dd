"""Tolerant access to foreign JSON, where any part may be absent or of another type."""

import json
from hashlib import blake2b
from typing import Any, TypeAlias

from masterystream.events.rejections import Rejected, shown

Event: TypeAlias = dict[str, Any]


def at(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def first(*values: Any) -> Any:
    """The first value that is not None. Unlike `or`, it keeps a zero."""
    return next((value for value in values if value is not None), None)


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def content_id(*content: Any) -> str:
    """An id for an event that has none, the same each time it is delivered."""
    return blake2b(json.dumps(content, sort_keys=True, default=str).encode(), digest_size=12).hexdigest()


def number(value: Any, field: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise Rejected("invalid_field", field, f"{field}: expected a number, got {shown(value)}") from None


def share(points: Any, least: Any, most: Any, field: str) -> float | None:
    """Points as a score, or None where nothing could be earned. Penalties stop at 0 and extra credit at 1."""
    if points is None or most is None:
        return None
    earned, low, high = (number(value, field) for value in (points, least, most))
    return None if high <= low else min(max((earned - low) / (high - low), 0.0), 1.0)
