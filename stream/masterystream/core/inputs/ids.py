"""The one rule for ids, wherever they come from: an answer, a catalog, a query or the rules."""

from collections.abc import Iterable
from enum import Enum
from numbers import Integral, Real
from unicodedata import normalize
from uuid import UUID

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, SKILL_SEPARATOR
from masterystream.core.limits import MAX_ID_LENGTH

ID_RULE = f"text of 1 to {MAX_ID_LENGTH:,} characters, without U+0000 or U+001F, or an integer"
KEY_PREFIX = "masterystream:"  # begins an id that spells the hash by which a history knows a record
_MAX_INTEGER = 10**100
_MAX_FLOAT = 2**53  # past this a float has lost digits, and two ids could become one


def id_of(value: object) -> str:
    """An id's text, so that 7, 7.0 and "7" are one id. `id_faults` says whether the text is allowed."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        # JSON does not tell 7.0 from 7, and pandas holds integers as floats beside a gap.
        limit = _MAX_INTEGER if isinstance(value, Integral) else _MAX_FLOAT
        if abs(value) < limit and value % 1 == 0:  # type: ignore[operator]
            return str(int(value))  # type: ignore[call-overload]
    raise MasteryError(f"An id must be text or a whole number, not {value!r:.60}.")


def id_faults(ids: Iterable[str]) -> Iterable[str]:
    return filter(None, map(_fault, ids))


def _fault(text: str) -> str | None:
    if not 0 < len(text) <= MAX_ID_LENGTH:
        return f"The id {text!r:.60} must be text of 1 to {MAX_ID_LENGTH} characters."
    if FIELD_END in text or SKILL_SEPARATOR in text:
        return f"The id {text!r} holds a control character. Remove it."
    if not text.isascii() and text.encode(errors="ignore").decode() != text:
        return f"The id {text!r} holds half of a character. Check how it was decoded."
    return None


def checked_id(value: object) -> str:
    text = value if type(value) is str else id_of(value)
    if fault := _fault(text):
        raise MasteryError(fault)
    return text


def id_or_none(value: object) -> str | None:
    try:
        return checked_id(value)
    except MasteryError:
        return None


def skill_name(name: object) -> str:
    """A skill's name with its accents in one encoding, as people type names and systems differ."""
    return normalize("NFC", str(name))


def skill_of(value: object) -> str:
    return skill_name(id_of(value))
