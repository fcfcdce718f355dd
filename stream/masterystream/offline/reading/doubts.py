"""Values that are sound, and are kept as they are, but look like a slip."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from unicodedata import normalize

from masterystream.events.rejections import shown

_MOST_SHOWN = 5
_WHOLE_FLOAT = re.compile(r"\d+\.0")
_OTHER_SEPARATORS = re.compile(r" *[;,|\n] *")
_logger = logging.getLogger(__name__)


def look_alike_skills(skills: Iterable[str]) -> Iterator[str]:
    spellings: dict[str, list[str]] = {}
    for skill in sorted(skills):
        key = " ".join(normalize("NFKC", skill).casefold().split()).rstrip(".")
        spellings.setdefault(key, []).append(skill)
    for group in [group for group in spellings.values() if len(group) > 1][:_MOST_SHOWN]:
        yield (
            f"{' and '.join(map(shown, group[:_MOST_SHOWN]))} differ only in case, spacing or a full stop, "
            "and count as different skills."
        )


def joined_skills(skills: Collection[str]) -> Iterator[str]:
    """A name such as "area; ratio", where one of its parts is a skill too."""
    suspects = sorted(
        skill
        for skill in skills
        if len(parts := _OTHER_SEPARATORS.split(skill)) > 1 and any(part in skills for part in parts)
    )
    for skill in suspects[:1]:
        yield f"{shown(skill)} counts as one skill. If it is several, join them by ~~."


def difficulty_scale(difficulties: Collection[float]) -> Iterator[str]:
    if len(difficulties) > 2 and min(difficulties) >= 0:
        yield (
            f"Difficulties run from {min(difficulties):g} to {max(difficulties):g}. They are read as logits, "
            "where 0 is a typical item and higher is harder, and not as levels or shares of right answers."
        )


def float_ids(field: str, ids: Collection[str]) -> Iterator[str]:
    """pandas writes integers this way once their column has had a missing value."""
    if ids and all(map(_WHOLE_FLOAT.fullmatch, ids)):
        example = min(ids)
        yield f"Every {field} ends in .0. Ids are text, so {example!r} is not {example[:-2]!r}."


def announced(doubts: Iterable[str]) -> list[str]:
    """Logged as warnings, which reach standard error unless the program says otherwise."""
    listed = list(doubts)
    for doubt in listed:
        _logger.warning("Warning: %s", doubt)
    return listed
