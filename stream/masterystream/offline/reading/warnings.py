"""Warnings about values that are valid, and are kept as they are, but look like a mistake."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from unicodedata import normalize

import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.events.inputs.rejections import shown
from masterystream.offline.reading.containers.tables import BLANKS

_MOST_SHOWN = 5
_MOST_COLUMNS = 30
_MANY_REPEATS = 10
_ANSWERS_A_REPEAT = 5
_WHOLE_FLOAT = re.compile(r"\d+\.0")
_OTHER_SEPARATORS = re.compile(r" *[;,|\n] *|(?<=\d)[_ ](?=\d)")
_WRAPPED = re.compile(r"\{.*\}|\[[^:]*\]", re.DOTALL)  # KDD Cup names a skill "[Rule: ...]"
_DUPLICATES_COMPARED = 1_000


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


def merged_items(item_ids: Iterable[str]) -> Iterator[str]:
    if item_ids := list(dict.fromkeys(item_ids)):
        yield (
            f"Items repeated with other skills have the skills of all their rows: {_some(item_ids)}. "
            "If they are different items, give each its own id."
        )


def untaught_skills(catalog: Catalog) -> Iterator[str]:
    """A misspelt skill would silently take the prerequisites or criterion meant for another."""
    taught = {skill for item in catalog.items for skill in item.skills}
    if others := [skill for skill in catalog.skills if skill not in taught]:
        yield f"No item has the skill {_some(others)}. Correct the spelling, or add an item."


def unused_columns(table: str, names: list[str], fields: Iterable[str]) -> Iterator[str]:
    """A misspelt `void` or `active` would otherwise have no effect, in silence."""
    if names:
        listed = ", ".join(map(shown, names[:_MOST_COLUMNS])) + ", ..." * (len(names) > _MOST_COLUMNS)
        yield f"{table}: columns not used: {listed}. A catalog's columns are {', '.join(fields)}."


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_SHOWN
    return ", ".join(map(shown, names[:_MOST_SHOWN])) + (f" and {more:,} more" if more > 0 else "")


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


def placeholders(field: str, names: Collection[str]) -> Iterator[str]:
    """What an export writes for no value, or for a list or an object, and not for a name."""
    for name in sorted(name for name in names if name and name in BLANKS)[:1]:
        yield f"{shown(name)} counts like any other {field}. If it means none, leave those cells empty."
    for name in sorted(filter(_WRAPPED.fullmatch, names))[:1]:
        yield f"{shown(name)} counts as one {field}, brackets and all. Unpack it if it is a list or object."


def reused_ids(frame: pl.DataFrame, is_duplicate: pl.Series, is_table: bool) -> Iterator[str]:
    """An id shared by different answers, such as that of a whole quiz, would drop all but the first."""
    if not is_duplicate.any():
        return
    ids = frame["event_id"].gather(is_duplicate.arg_true().head(_DUPLICATES_COMPARED))
    answers = frame.lazy().select("student_id", "event_id", "item_id", "score")
    answers = answers.filter(pl.col("event_id").is_in(ids.implode())).unique(maintain_order=True)
    others = answers.filter(~pl.struct("student_id", "event_id").is_first_distinct()).head(1)
    for student_id, event_id, *_ in others.collect().rows():
        yield (
            f"Different answers of {shown(student_id)} share the event_id {shown(event_id)}, and only the "
            "first counts."
            + " If that column does not name single answers, pass --column event_id=."
            * is_table
        )


def many_repeats(repeats: int, answers: int) -> Iterator[str]:
    if repeats >= _MANY_REPEATS and repeats * _ANSWERS_A_REPEAT >= answers:
        yield (
            f"{repeats / answers:.0%} of the answers repeat their student's item before. If they are further "
            "tries at one problem, add an attempt column, so that only the first counts. If each showing is "
            "a new problem, mark those items as generated in a catalog."
        )


def sheets_lacking_a_field(missing: Mapping[str, list[str]]) -> Iterator[str]:
    """A sheet that lacks a single field may hold answers, under another heading."""
    for sheet, fields in missing.items():
        if len(fields) == 1:
            yield f"{sheet}: not read, as it has no column for {fields[0]}. If it holds answers, rename one."
