"""The rules for one cell. They tidy what people type, and leave what is valid to the contract.

A rule takes a cell's text and gives its value, or raises ValueError. A column's rule runs once for each
distinct text in a chunk, and a value that breaks it becomes null.
"""

import ast
import json
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.events.inputs.contract import FIELD_TYPES, FIRST_ATTEMPT, context_text
from masterystream.events.inputs.rejections import shown
from masterystream.events.inputs.values import joined
from masterystream.offline.reading.containers.tables import BLANKS, Table
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED
from masterystream.offline.writing import FORMULA

LIST_SEPARATOR = "~~"

NUMBERED_SKILLS = r"^\d+(_\d+)+$"  # as ASSISTments and pyKT join an answer's skills
ROUNDED_BY_SPREADSHEET = r"\d(\.\d{1,5})?E\+\d\d"
_DAMAGED = re.compile(
    rf"{ROUNDED_BY_SPREADSHEET}|#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|FIELD|BLOCKED)!)"
)
SPACES = " \t\n\xa0\u3000\ufeff\u200b"
# Printable ASCII that is not padded, does not begin with # or ', and has no + if it begins with a digit.
_NEEDS_NO_TIDYING = r"^(?:[!$-&(-/:-~](?:[ -~]*[!-~])?|[0-9](?:[ -*,-~]*[!-*,-~])?)$"
_MEMBER = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d++"""
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:{_MEMBER})(?:\s+(?:{_MEMBER}))+\]")


@lru_cache
def contract(field: str) -> Callable[[Any], Any]:
    return TypeAdapter(FIELD_TYPES[field]).validator.validate_python


def by_distinct(text: pl.Series, rule: Callable[[str], Any], dtype: Any) -> pl.Series:
    """A rule's value for each cell."""
    coded = text.cast(pl.Categorical(pl.Categories.random()))
    distinct = coded.unique()
    values = pl.Series([or_none(rule, cell) for cell in distinct.cast(pl.String).to_list()], dtype=dtype)
    return values.gather(np.argsort(distinct.to_physical().to_numpy())).gather(coded.to_physical())


def or_none(rule: Callable[[str], Any], cell: str) -> Any:
    try:
        return rule(cell)
    except ValueError:
        return None


def spelling(table: Table) -> Callable[[str], str]:
    """How a name is taken from one of this table's cells."""

    def name(cell: str) -> str:
        if table.is_lossy and UNDECODED in cell:
            raise ValueError("not UTF-8")
        return _tidied(cell) if table.is_text else cell

    return name


def _tidied(cell: str) -> str:
    """A name as it was meant: without padding, and with accents in one spelling."""
    cell = cell.strip(SPACES)
    if _DAMAGED.fullmatch(cell):
        raise ValueError("damaged")
    return normalize("NFC", unguarded(cell))


def unguarded(cell: str) -> str:
    """Text less the mark that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell) else cell


def ids(text: pl.Series, tidy: Callable[[str], str]) -> pl.Series:
    """Ids, with "" for a blank cell."""
    is_plain = text.str.contains(_NEEDS_NO_TIDYING) & (text.str.len_bytes() <= MAX_ID_LENGTH)
    others = (~is_plain).arg_true()
    if others.is_empty():
        return text
    check = contract("course_id")  # the one id that may be empty
    return text.clone().scatter(
        others, by_distinct(text.gather(others), lambda cell: check(tidy(cell)), pl.String)
    )


def names(cell: str, tidy: Callable[[str], str]) -> list[str]:
    """The members of a cell that joins them by ~~, or lists them as JSON, Python or numpy does."""
    members = _listed(cell.strip(SPACES))
    if members is None:
        members = cell.split(LIST_SEPARATOR)
    found = (tidy(member) if isinstance(member, str) else member for member in members)
    return [contract("item_id")(member) for member in found if member not in ("", None)]


def _listed(cell: str) -> list[Any] | None:
    if _NUMPY_ARRAY.fullmatch(cell):  # which Python would read as one run-together name
        cell = "[" + ",".join(re.findall(_MEMBER, cell)) + "]"
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(members := parse(cell), list):
                    return members
    return None


def skills(cell: str, tidy: Callable[[str], str], no_skill: str = "") -> str:
    return "" if cell == no_skill else _as_entry_skills(names(cell, tidy))


def all_skills(lists: str) -> str:
    """Several entries' skills, joined as one entry's."""
    return _as_entry_skills([skill for skill in dict.fromkeys(lists.split(SKILL_SEPARATOR)) if skill])


def _as_entry_skills(found: list[str]) -> str:
    return joined(contract("skills")(found)) if found else ""


def number(cell: str) -> float:
    """Scores and difficulties are small, so a comma in one is a decimal comma."""
    cell = normalize("NFKC", cell).strip(SPACES).replace(",", ".").replace("\u2212", "-")
    return float(cell[:-1]) / 100 if cell.endswith("%") else float(cell)


def is_blank(cell: str) -> bool:
    return cell.strip(SPACES) in BLANKS


def is_true(cell: str) -> bool:
    word = cell.strip(SPACES)
    return not is_blank(word) and contract("hint_used")(word if word.isalpha() else number(word))


def indicator(cell: str) -> bool:
    """A cell of a Q-matrix."""
    word = cell.strip(SPACES).casefold()
    return word in ("x", "\u2713", "\u2714") or (word != "-" and is_true(cell))


def are_indicators(columns: Sequence[Sequence[str]]) -> bool:
    """Whether columns such as `skill_1` and `skill_2` tick those skills, and do not hold skills' ids."""
    rows = [[cell for cell in row if cell.strip()] for row in zip(*columns, strict=True)]
    marked = [[or_none(indicator, cell) for cell in row] for row in rows]
    ticks = [tick for row in marked for tick in row]
    # A row of totals or a mistyped cell is then reported, and does not turn the skills into "0" and "1".
    if not any(ticks) or sum(None in row for row in marked) > (len(rows) > 2) + len(rows) // 10:
        return False
    # With the ids 0 and 1, some rows would have one of them and none would have either twice.
    lists_ids = any(0 < len(row) < len(columns) for row in rows) and all(
        len(set(row)) == len(row) for row in rows
    )
    return not (lists_ids and False in ticks)


def context(cell: str) -> str:
    """Any text but a JSON object is a column of the platform's own, and is ignored as on the topic."""
    try:
        value = json.loads(cell) if cell.startswith("{") else None
    except (ValueError, RecursionError):
        return ""
    return context_text(value) if value is not None else ""


def is_retry(cell: str) -> bool:
    return not is_blank(cell) and contract("attempt")(number(cell)) > FIRST_ATTEMPT


def column_option(field: str, column: str) -> str:
    """The option that names a column, as it is typed in a shell."""
    return f"--column {shlex.quote(f'{field}={column}')}"


def fault(cell: str, expected: str, encoding_remedy: str = ENCODING_REMEDY) -> str:
    """What to tell the user about a cell that broke its rule."""
    if UNDECODED in cell:
        return f"{shown(cell)} is not UTF-8. {encoding_remedy}"
    if re.fullmatch(ROUNDED_BY_SPREADSHEET, cell.strip()):
        return f"{shown(cell)} is a long number that a spreadsheet has rounded; export it again, as text"
    if _DAMAGED.fullmatch(cell.strip()):
        return f"{shown(cell)} is a spreadsheet's error"
    return f"expected {expected}, got {shown(cell) if cell.strip() else 'an empty cell'}"
