"""The ids in a catalog or in rules, read as those in answers are, so that the two meet."""

from collections.abc import Iterable
from enum import Enum
from numbers import Integral, Real
from unicodedata import normalize
from uuid import UUID

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, SKILL_SEPARATOR
from masterystream.core.limits import MAX_ID_LENGTH


def id_of(value: object) -> str:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str | Integral | UUID):
        return str(value)
    if isinstance(value, Real) and float(value).is_integer():  # as pandas holds integers beside a gap
        return f"{float(value):.0f}"
    raise MasteryError(f"An id must be text or a whole number, not {value!r:.60}.")


def skill_name(name: object) -> str:
    """A skill's name with its accents in one encoding, as people type names and systems differ."""
    return normalize("NFC", str(name))


def skill_of(value: object) -> str:
    return skill_name(id_of(value))


def id_faults(ids: Iterable[str]) -> Iterable[str]:
    for name in ids:
        if not 0 < len(name) <= MAX_ID_LENGTH:
            yield f"The id {name!r:.60} must be text of 1 to {MAX_ID_LENGTH} characters."
        elif FIELD_END in name or SKILL_SEPARATOR in name:
            yield f"The id {name!r} holds a control character. Remove it."
