"""A catalog as content teams keep it: a table of items, and perhaps a table of skills."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from typing import Any

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.ids import ID_RULE
from masterystream.offline.reading import cells
from masterystream.offline.reading.columns import Names, Positions, find_columns, known_names, listing
from masterystream.offline.reading.doubts import (
    announced,
    difficulty_scale,
    float_ids,
    joined_skills,
    look_alike_skills,
    merged_items,
    stand_ins,
    untaught_skills,
)
from masterystream.offline.reading.files import JsonText, opened
from masterystream.offline.reading.json_records import json_records, json_table
from masterystream.offline.reading.layouts import USUAL_NAMES
from masterystream.offline.reading.options import SAVE_AS_UTF8
from masterystream.offline.reading.tables import Table

_NAMES: Names = {
    "item_id": USUAL_NAMES["item_id"],
    "skills": USUAL_NAMES["skills"],
    "difficulty": ["difficulty", "item_difficulty", "difficulty_logits"],
    "course_id": ["course_id", "course_ids", "courses", "course"],
    "prerequisites": ["prerequisites", "prerequisite", "prereqs", "prereq", "requires", "depends_on"],
    "criterion": ["criterion", "mastery_criterion", "mastery_threshold", "threshold"],
}
_NAMES_RULE = f"names joined by {cells.LIST_SEPARATOR}, each {ID_RULE}"
_EXPECTED = {
    "item_id": ID_RULE,
    "difficulty": "a number in logits, about -3 (easy) to 3 (hard)",
    "criterion": "a number between 0 and 1",
}
_FAULTS_SHOWN = 20


@dataclass
class _Contents:
    items: dict[str, Item] = field(default_factory=dict)
    prerequisites: list[tuple[str, str]] = field(default_factory=list)
    criteria: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    item_rows: set[tuple[Any, ...]] = field(default_factory=set)
    merged: list[str] = field(default_factory=list)  # items whose skills came from several rows


def read_catalog(
    path: str | PathLike[str],
    prerequisites_path: str | PathLike[str] | None = None,
    kind: type[Catalog] = Catalog,
) -> Catalog:
    """Every sheet with items is read, and every sheet with prerequisites or criteria."""
    contents = _Contents()
    _read_file(path, contents, ("item_id",))
    if prerequisites_path is not None:
        _read_file(prerequisites_path, contents, ("prerequisites", "criterion"))
    if not contents.items and not contents.faults:
        raise MasteryError(f"{path}: the catalog has no items.")
    announced(merged_items(contents.merged))
    catalog = _sound_catalog(contents, kind)
    difficulties = {item.difficulty for item in catalog.items if item.difficulty is not None}
    doubts = [look_alike_skills(catalog.skills), joined_skills(set(catalog.skills))]
    doubts += [stand_ins("skill", catalog.skills), untaught_skills(catalog)]
    announced(chain(*doubts, float_ids("item_id", contents.items), difficulty_scale(difficulties)))
    return catalog


def _sound_catalog(contents: _Contents, kind: type[Catalog]) -> Catalog:
    """Raises with the faults of single rows and those of the whole, all at once."""
    more = len(contents.faults) - _FAULTS_SHOWN
    faults = [
        f"- {fault}." for fault in contents.faults[:_FAULTS_SHOWN] + [f"and {more:,} more"] * (more > 0)
    ]
    try:
        catalog = kind(contents.items.values(), contents.prerequisites, contents.criteria)
    except MasteryError as error:
        raise MasteryError("\n".join([str(error), *faults])) from None
    if faults:
        raise MasteryError("\n".join(["The catalog needs mending:", *faults]))
    return catalog


def _read_file(path: str | PathLike[str], contents: _Contents, needed: tuple[str, ...]) -> None:
    """One table at least must have skills and one of the `needed` fields."""
    with opened(path, None, known_names(_NAMES)) as content:
        tables = [json_table(content, json_records(content))] if isinstance(content, JsonText) else content
        found = [(table, find_columns(table.header, _NAMES, table.name)) for table in tables]
        if not any("skills" in columns and columns.keys() & needed for _, columns in found):
            headers = "; ".join(listing(table.header) for table in tables)
            wanted = " or ".join(needed)
            raise MasteryError(f"{path}: expected the columns skills and {wanted}, got {headers or 'none'}.")
        for table, columns in found:
            if "skills" in columns and columns.keys() & {"item_id", "prerequisites", "criterion"}:
                for where, row in _rows(table, columns, contents.faults):
                    _add(row, where, contents)
            elif "prerequisites" in columns or "criterion" in columns:
                contents.faults.append(
                    f"{table.name}: has no column named skill among {listing(table.header)}"
                )


def _rows(table: Table, columns: Positions, faults: list[str]) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """Each sound row that is not empty, as the values in each field."""
    tidy = cells.spelling(table)
    rules: dict[str, Callable[[str], list[Any]]] = {
        "item_id": lambda cell: [cells.contract("item_id")(tidy(cell))] if cell.strip() else [],
        **dict.fromkeys(
            ("difficulty", "criterion"), lambda cell: [] if cells.is_blank(cell) else [cells.number(cell)]
        ),
        **dict.fromkeys(("skills", "course_id", "prerequisites"), lambda cell: cells.names(cell, tidy)),
    }
    for chunk in table.chunks(sorted({position for positions in columns.values() for position in positions})):
        faults += [str(bad_row) for _, bad_row in chunk.broken]
        text = {position: cells.as_text(column).to_list() for position, column in chunk.cells.items()}
        for index, number in enumerate(chunk.numbers):
            where, sound = f"{table.name}, {table.unit} {number}", len(faults)
            row: dict[str, list[Any]] = {name: [] for name in columns}
            for name, positions in columns.items():
                for position in positions:
                    cell = text[position][index]
                    try:
                        row[name] += rules[name](cell)
                    except ValueError:
                        problem = cells.fault(cell, _EXPECTED.get(name, _NAMES_RULE), SAVE_AS_UTF8)
                        faults.append(f"{where}, column {table.header[position]!r}: {problem}")
            if len(faults) == sound and any(row.values()):
                yield where, row


def _add(row: dict[str, list[Any]], where: str, contents: _Contents) -> None:
    """A row's prerequisites and criterion belong to each of its skills."""
    skills, prerequisites = row["skills"], row.get("prerequisites", [])
    if row.get("item_id") == []:
        contents.faults.append(f"{where}: the item has no id")
    elif not skills:
        contents.faults.append(f"{where}: no skill is named")
    elif "item_id" in row:
        _add_item(row, where, contents)
    # An item may practise a skill together with its prerequisite, which does not then require itself.
    dependents = [skill for skill in skills if skill not in prerequisites] or skills
    contents.prerequisites += [
        (skill, prerequisite) for skill in dependents for prerequisite in prerequisites
    ]
    for skill in skills:
        for criterion in row.get("criterion", ()):
            if contents.criteria.setdefault(skill, criterion) != criterion:
                contents.faults.append(
                    f"{where}: {skill!r} already has the criterion {contents.criteria[skill]}"
                )


def _add_item(row: dict[str, list[Any]], where: str, contents: _Contents) -> None:
    """An item may have a row for each of its skills or courses."""
    (item_id,) = row["item_id"]
    known = contents.items.get(item_id, Item(item_id, ()))
    difficulties = {*row.get("difficulty", ()), known.difficulty} - {None}
    listed = (item_id, *(tuple(row.get(name, ())) for name in ("skills", "course_id", "prerequisites")))
    if len(difficulties) > 1:
        contents.faults.append(f"{where}: {item_id!r} already has the difficulty {known.difficulty}")
    elif listed in contents.item_rows:
        contents.faults.append(f"{where}: {item_id!r} is repeated. Remove the row, or correct its id")
    else:
        contents.item_rows.add(listed)
        skills = tuple(dict.fromkeys((*known.skills, *row["skills"])))
        if known.skills and skills != known.skills:
            contents.merged.append(item_id)
        courses = tuple(dict.fromkeys((*known.courses, *row.get("course_id", ()))))
        contents.items[item_id] = Item(item_id, skills, next(iter(difficulties), None), courses)
