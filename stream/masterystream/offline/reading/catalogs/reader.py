"""A catalog as content teams keep it: a table of items, and perhaps a table of skills."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

from masterystream.core.catalog.catalog import FAULTS_HEADING, Catalog, Item
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.ids import ID_RULE
from masterystream.offline.reading import warnings
from masterystream.offline.reading.catalogs.q_matrix import TICKS, q_matrix_columns
from masterystream.offline.reading.containers.files import JsonText, opened
from masterystream.offline.reading.containers.json_records import json_records, json_table
from masterystream.offline.reading.containers.tables import Table, as_text
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.fields.columns import (
    Names,
    Positions,
    find_columns,
    known_names,
    listing,
    named,
)
from masterystream.offline.reading.fields.layouts import USUAL_NAMES
from masterystream.offline.reading.options import SAVE_AS_UTF8
from masterystream.offline.reading.report import logged

Row: TypeAlias = dict[str, list[Any]]
"""The values in each field's cells. A blank cell has none."""

Rule: TypeAlias = Callable[[str, Callable[[str], str]], list[Any]]


class _Field(NamedTuple):
    names: list[str]
    rule: Rule
    expected: str


def _name(cell: str, tidy: Callable[[str], str]) -> list[str]:
    return [cells.contract("item_id")(tidy(cell))] if cell.strip() else []


def _optional(rule: Callable[[str], Any]) -> Rule:
    return lambda cell, _: [] if cells.is_blank(cell) else [rule(cell)]


def _list_field(names: str) -> _Field:
    return _Field(names.split(), cells.names, f"names joined by {cells.LIST_SEPARATOR}, each {ID_RULE}")


def _number_field(names: str, expected: str) -> _Field:
    return _Field(names.split(), _optional(cells.number), expected)


def _flag_field(names: str) -> _Field:
    return _Field(names.split(), _optional(cells.is_true), "true or false")


_FIELDS = {
    "item_id": _Field(list(USUAL_NAMES["item_id"]), _name, ID_RULE),
    "skills": _list_field(" ".join(USUAL_NAMES["skills"])),
    "difficulty": _number_field(
        "difficulty item_difficulty difficulty_logits", "a number in logits, about -3 (easy) to 3 (hard)"
    ),
    "course_id": _list_field("course_id course_ids courses course"),
    "subject": _Field(["subject"], _name, ID_RULE),
    "guess": _number_field("guess guessing", "a chance, such as 0.25"),
    "generated": _flag_field("generated is_generated"),
    "active": _flag_field("active is_active"),
    "void": _flag_field("void is_void voided"),
    "title": _Field(["title", "item_title"], _name, ID_RULE),
    "prerequisites": _list_field("prerequisites prerequisite prereqs prereq requires depends_on"),
    "criterion": _number_field(
        "criterion mastery_criterion mastery_threshold threshold", "a number between 0 and 1"
    ),
    "former_names": _list_field("former_names former_name"),
}
_SKILL_FIELDS = ("prerequisites", "criterion", "former_names")
_SINGLE_VALUED = ("difficulty", "subject", "guess", "generated", "active", "void", "title")  # of an item
_SKILLS = {"skills", TICKS}
_FAULTS_SHOWN = 100


@dataclass
class _Contents:
    items: dict[str, dict[str, Any]] = field(default_factory=dict)  # an Item's fields, by its id
    prerequisites: list[tuple[str, str]] = field(default_factory=list)
    criteria: dict[str, float] = field(default_factory=dict)
    former_names: list[tuple[str, str]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    item_rows: set[tuple[Any, ...]] = field(default_factory=set)
    merged: list[str] = field(default_factory=list)  # items whose skills came from several rows


def read_catalog(
    path: str | PathLike[str],
    prerequisites_path: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Catalog:
    """Every sheet of items or of skills is read. `columns` names the column that holds a field."""
    contents, chosen = _Contents(), columns or {}
    names = _column_names(chosen)
    _read_file(path, contents, names, ("item_id",))
    if prerequisites_path is not None:
        _read_file(prerequisites_path, contents, names, _SKILL_FIELDS)
    for name, column in chosen.items():
        if column and not named(contents.headings, column, repeated=True):
            raise MasteryError(
                f"{path}: --catalog-column {name}={column} names no column. "
                f"The columns are {listing(contents.headings)}."
            )
    if not contents.items and not contents.faults:
        raise MasteryError(f"{path}: the catalog has no items.")
    logged(warnings.merged_items(contents.merged))
    catalog = _valid_catalog(contents)
    difficulties = {item.difficulty for item in catalog.items if item.difficulty is not None}
    logged(
        chain(
            warnings.look_alike_skills(catalog.skills),
            warnings.joined_skills(set(catalog.skills)),
            warnings.placeholders("skill", catalog.skills),
            warnings.untaught_skills(catalog),
            warnings.float_ids("item_id", contents.items),
            warnings.difficulty_scale(difficulties),
        )
    )
    return catalog


def _column_names(chosen: Mapping[str, str]) -> Names:
    for name in chosen.keys() - _FIELDS.keys():
        raise MasteryError(f"--catalog-column: {name!r} is not a field. The fields are {', '.join(_FIELDS)}.")
    names = {name: [chosen[name], *it.names] if name in chosen else it.names for name, it in _FIELDS.items()}
    # A chosen column leaves the field that it is usually taken for, but an item may be its own skill.
    for name in _FIELDS.keys() - chosen.keys() - {"item_id", "skills"}:
        names[name] = [usual for usual in names[name] if not named(list(chosen.values()), usual)]
    return names | {name: [] for name, column in chosen.items() if not column}


def _valid_catalog(contents: _Contents) -> Catalog:
    """Raises with the faults of single rows and those of the whole, all at once."""
    more = len(contents.faults) - _FAULTS_SHOWN
    faults = [f"{fault}." for fault in contents.faults[:_FAULTS_SHOWN] + [f"and {more:,} more"] * (more > 0)]
    items = (Item(item_id, **values) for item_id, values in contents.items.items())
    try:
        catalog = Catalog(items, contents.prerequisites, contents.criteria, contents.former_names)
    except MasteryError as error:
        raise MasteryError("\n- ".join([str(error), *faults])) from None
    if faults:
        raise MasteryError("\n- ".join([FAULTS_HEADING, *faults]))
    return catalog


def _read_file(path: str | PathLike[str], contents: _Contents, names: Names, needed: tuple[str, ...]) -> None:
    """One table at least must have skills and one of the `needed` fields."""
    with opened(path, None, known_names(names)) as content:
        tables = [json_table(content, json_records(content))] if isinstance(content, JsonText) else content
        found = [(table, find_columns(table.header, names, table.name)) for table in tables]
        contents.headings += [name for table in tables for name in table.header]
        if "item_id" in needed:
            has_items = any({"item_id", "skills"} <= columns.keys() for _, columns in found)
            found = [
                (
                    table,
                    ((not has_items or "skills" in columns) and q_matrix_columns(table, columns)) or columns,
                )
                for table, columns in found
            ]
        if not any(columns.keys() & _SKILLS and columns.keys() & needed for _, columns in found):
            headers = "; ".join(listing(table.header) for table in tables)
            raise MasteryError(
                f"{path}: expected the columns skills and {' or '.join(needed)}, got {headers or 'none'}. "
                "If one has another name, give it with --catalog-column FIELD=NAME, as in skills=Topic."
            )
        for table, columns in found:
            if columns.keys() & _SKILLS and columns.keys() & {"item_id", *_SKILL_FIELDS}:
                _read_table(table, columns, contents)
            elif columns.keys() & _SKILL_FIELDS:
                contents.faults.append(
                    f"{table.name}: has no column named skill among {listing(table.header)}"
                )


def _read_table(table: Table, columns: Positions, contents: _Contents) -> None:
    if "item_id" not in columns:
        columns = {name: columns[name] for name in ("skills", *_SKILL_FIELDS) if name in columns}
    used = set(chain(*columns.values()))
    unused = [name for position, name in enumerate(table.header) if position not in used and name.strip()]
    logged(warnings.unused_columns(table.name, unused, _FIELDS))
    for where, row in _rows(table, columns, contents.faults):
        _add(row, where, contents)


def _rows(table: Table, columns: Positions, faults: list[str]) -> Iterator[tuple[str, Row]]:
    """Each row that is not empty. A cell at fault counts as blank, unless it names the item or its skills."""
    tidy = cells.spelling(table)
    for chunk in table.chunks(sorted(set(chain(*columns.values())))):
        faults += [str(bad_row) for _, bad_row in chunk.broken]
        text = {position: as_text(column).to_list() for position, column in chunk.cells.items()}
        for index, number in enumerate(chunk.numbers):
            where, is_named = f"{table.name}, {table.unit} {number}", True
            row: Row = {"skills" if name == TICKS else name: [] for name in columns}
            for name, positions in columns.items():
                for position in positions:
                    cell = text[position][index]
                    try:
                        if name != TICKS:
                            row[name] += _FIELDS[name].rule(cell, tidy)
                        elif cells.indicator(cell):
                            row["skills"] += _name(table.header[position], tidy)
                    except ValueError:
                        expected = "1 or 0" if name == TICKS else _FIELDS[name].expected
                        problem = cells.fault(cell, expected, SAVE_AS_UTF8)
                        faults.append(f"{where}, column {table.header[position]!r}: {problem}")
                        is_named &= name not in ("item_id", *_SKILLS)
            if is_named and any(row.values()):
                yield where, row


def _add(row: Row, where: str, contents: _Contents) -> None:
    """A row's prerequisites, criterion and former names belong to each of its skills."""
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
        contents.former_names += [(skill, name) for name in row.get("former_names", ())]
        for criterion in row.get("criterion", ()):
            if contents.criteria.setdefault(skill, criterion) != criterion:
                contents.faults.append(
                    f"{where}: {skill!r} already has the criterion {contents.criteria[skill]}"
                )


def _add_item(row: Row, where: str, contents: _Contents) -> None:
    """An item may have a row for each of its skills or courses."""
    (item_id,) = row["item_id"]
    item = contents.items.setdefault(item_id, {"skills": (), "courses": ()})
    given = {name: value for name in _SINGLE_VALUED for value in row.get(name, ())}
    conflicts = [name for name, value in given.items() if item.setdefault(name, value) != value]
    contents.faults += [f"{where}: {item_id!r} already has the {name} {item[name]!r}" for name in conflicts]
    listed = (item_id, *(tuple(row.get(name, ())) for name in ("skills", "course_id", "prerequisites")))
    if listed in contents.item_rows and not conflicts:
        contents.faults.append(f"{where}: {item_id!r} is repeated. Remove the row, or correct its id")
    contents.item_rows.add(listed)
    skills = tuple(dict.fromkeys((*item["skills"], *row["skills"])))
    if item["skills"] and skills != item["skills"]:
        contents.merged.append(item_id)
    item["skills"] = skills
    item["courses"] = tuple(dict.fromkeys((*item["courses"], *row.get("course_id", ()))))
