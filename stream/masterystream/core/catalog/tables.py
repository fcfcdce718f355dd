"""A model's names, a catalog and the rules, laid out as the tables that compiled code reads."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.catalog.subjects import subjects_of
from masterystream.core.inputs.ids import skill_of
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.parameters import Parameters
from masterystream.core.policy.rules import Rules
from masterystream.core.text import ABSENT, index_of, pack_names

# Families of names in the index. A course's units are filed by skill under UNITS plus the course's row.
SKILL_NAMES, ITEM_NAMES, COURSE_NAMES, UNITS = range(4)
WHOLE_CATALOG, SHARED_ITEMS = 0, 1  # the courses of students with no course, and with an unlisted one

_NAMED = [("key", "u8"), ("name_at", "i8")]
_SPAN = [("start", "i4"), ("end", "i4")]
SKILL_ENTRY = np.dtype(
    [
        *_NAMED,
        ("criterion", "f8"),
        ("subject", "u8"),
        ("needs_start", "i4"),
        ("needs_end", "i4"),
        ("known", "?"),
    ],
    align=True,
)
"""`subject` is a key, or 0 where the student's course stands for the subject. What it needs is in links."""
ITEM_ENTRY = np.dtype(
    [
        *_NAMED,
        *_SPAN,
        ("course", "i4"),
        ("known", "?"),
        ("listed", "?"),
        ("void", "?"),
        ("guess", "f4"),
        ("always_fresh", "?"),
    ],
    align=True,
)
"""Its skills are in links. `known` is to the model or the catalog, and `listed` is in a user's catalog."""
COURSE_ENTRY = np.dtype([*_NAMED, *_SPAN])  # its units
UNIT = np.dtype([("skill", "i4"), *_SPAN, ("shared", "i4"), ("locks", "?")], align=True)
"""A skill within a course, and its offers.

Items of no course are laid out once, in SHARED_ITEMS. A named course has units only for its own items, and
`shared` is the unit with the rest of the skill's. A skill `locks` others only where it can be practised.
"""
OFFER = np.dtype([("item", "i4"), ("easiness", "f4")])  # hardest first within a unit


class CatalogTables(NamedTuple):
    """The last row of `skills` and of `items` stands for the unknown, as in the model's parameters."""

    names: Array
    keys: Array  # the index of every name
    skills: Array
    items: Array
    courses: Array
    units: Array
    offers: Array  # with spare rows at the end, in which a unit's own and shared offers are merged
    links: Array


def lay_out(model: Model, catalog: Catalog | None, rules: Rules) -> tuple[Parameters, CatalogTables]:
    model = model.for_assessment() if rules.policy == "assess" else model
    fitted = [Item(item_id, tuple(skills)) for item_id, skills in model.item_skills.items()]
    listed = len(catalog.items) if catalog else 0
    catalog = Catalog(fitted) if catalog is None else catalog
    offered = {item.item_id for item in catalog.items}
    items = [*catalog.items, *(item for item in fitted if item.item_id not in offered)]
    known_skills = dict.fromkeys(
        [*catalog.skills, *model.skill_names, *(s for i in fitted for s in i.skills)]
    )
    criteria = catalog.criteria | {skill_of(skill): value for skill, value in rules.criteria.items()}
    skills = list(dict.fromkeys([*known_skills, *criteria]))
    item_ids = [item.item_id for item in items]
    params = model.parameters(
        _fitted_names(skills, model, catalog),
        item_ids,
        [i.skills for i in items],
        [i.difficulty for i in items],
    )

    tables = _Tables(catalog, skills, params.items["easiness"].tolist())
    courses = tables.add_courses()
    # The unknown skill and item, WHOLE_CATALOG and SHARED_ITEMS have the empty name.
    names, (skill_table, item_table, course_table) = _named_tables(
        (SKILL_ENTRY, [*skills, ""]), (ITEM_ENTRY, [*item_ids, ""]), (COURSE_ENTRY, ["", "", *courses])
    )

    usual = rules.criterion or model.default_criterion
    skill_table["criterion"] = [*(criteria.get(skill, usual) for skill in skills), usual]
    skill_table["known"][: len(known_skills)] = item_table["known"][:-1] = True
    item_table["listed"][:listed] = True
    subjects = subjects_of(catalog)
    skill_table["subject"][[tables.skill_rows[skill] for skill in subjects]] = pack_names(
        [*subjects.values()]
    )[1]
    params.items["guess"][:listed] = [item.guess or 0.0 for item in items[:listed]]
    params.items["generated"][:listed] = [item.generated for item in items[:listed]]
    item_table["always_fresh"][:-1] = [item.item_id in item.skills for item in items]
    item_table["always_fresh"] |= params.items["generated"] > 0
    item_table["void"][:-1] = [item.void for item in items]
    item_table["guess"] = params.items["guess"]
    spans = [tables.link(tables.skill_rows[skill] for skill in sorted(item.skills)) for item in items]
    item_table["start"], item_table["end"] = zip(*spans, (0, 0), strict=True)
    item_table["course"] = [
        *(courses[i.courses[0]] if len(i.courses) == 1 else ABSENT for i in items),
        ABSENT,
    ]
    needs = [
        tables.link(map(tables.skill_rows.__getitem__, catalog.prerequisites.get(s, ()))) for s in skills
    ]
    skill_table["needs_start"], skill_table["needs_end"] = zip(*needs, (0, 0), strict=True)
    course_table["start"], course_table["end"] = zip(*tables.course_spans, strict=True)
    units = np.array(tables.units, UNIT)
    former = {old: tables.skill_rows[skill] for skill, olds in catalog.former_names.items() for old in olds}
    index = _index(skill_table, item_table, course_table, units, former)
    offers = np.array([*tables.offers, *[(0, 0.0)] * tables.most_to_merge], OFFER)
    links = np.array(tables.links, np.int32)
    return params, CatalogTables(names, index, skill_table, item_table, course_table, units, offers, links)


def _fitted_names(skills: list[str], model: Model, catalog: Catalog) -> list[str]:
    """Each skill as the model knows it, which may be by a former name."""
    known, former = set(model.skill_names), catalog.former_names
    return [
        next((name for name in (skill, *former.get(skill, ())) if name in known), skill) for skill in skills
    ]


def _named_tables(*kinds: tuple[np.dtype[Any], list[str]]) -> tuple[Array, list[Array]]:
    """One buffer of all the names, and for each kind of entry a table with a row for each of its names."""
    text, keys, starts = pack_names([name for _, names in kinds for name in names])
    tables, at = [np.zeros(len(names), entry) for entry, names in kinds], 0
    for table in tables:
        table["key"], table["name_at"] = keys[at : at + len(table)], starts[at : at + len(table)]
        at += len(table)
    return text, tables


def _index(skills: Array, items: Array, courses: Array, units: Array, former: dict[str, int]) -> Array:
    """A former name comes last, so that it wins over a fitted skill of that name."""
    unit_families = UNITS + np.repeat(np.arange(len(courses)), courses["end"] - courses["start"])
    named_courses = np.arange(SHARED_ITEMS + 1, len(courses))
    parts = [
        (np.full(len(skills) - 1, SKILL_NAMES), skills["key"][:-1], np.arange(len(skills) - 1)),
        (np.full(len(items) - 1, ITEM_NAMES), items["key"][:-1], np.arange(len(items) - 1)),
        (np.full(len(named_courses), COURSE_NAMES), courses["key"][named_courses], named_courses),
        (unit_families, skills["key"][units["skill"]], np.arange(len(units))),
        (np.full(len(former), SKILL_NAMES), pack_names(list(former))[1], np.array([*former.values()], int)),
    ]
    return index_of(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class _Tables:
    """Gathers each course's units, offers and links."""

    def __init__(self, catalog: Catalog, skills: Sequence[str], easiness: Sequence[float]) -> None:
        self.catalog, self.easiness = catalog, easiness
        self.skill_rows = {skill: row for row, skill in enumerate(skills)}
        self.course_spans: list[tuple[int, int]] = []
        self.units: list[tuple[int, int, int, int, bool]] = []
        self.offers: list[tuple[int, float]] = []
        self.links: list[int] = []
        self.shared_units: dict[str, int] = {}
        self.most_to_merge = 0
        self.ancestors: dict[str, int] = {}  # a bit for each skill row that comes before it
        for skill in catalog.skills:
            self.ancestors[skill] = 0
            for earlier in catalog.prerequisites.get(skill, ()):
                self.ancestors[skill] |= self.ancestors[earlier] | 1 << self.skill_rows[earlier]

    def link(self, rows: Iterable[int]) -> tuple[int, int]:
        start = len(self.links)
        self.links.extend(rows)
        return start, len(self.links)

    def add_courses(self) -> dict[str, int]:
        """Add every course, and give the row of each named one."""
        members: dict[str, list[int]] = {}
        for row, item in enumerate(self.catalog.items):
            for course in item.courses:
                members.setdefault(course, []).append(row)
        self._add_course(range(len(self.catalog.items)), self.catalog.skills)
        shared = [row for row, item in enumerate(self.catalog.items) if not item.courses and members]
        self.shared_units = self._add_course(shared, ())
        for rows in members.values():
            self._add_course(rows, ())
        return {course: row for row, course in enumerate(members, SHARED_ITEMS + 1)}

    def _add_course(self, item_rows: Iterable[int], listed_skills: Iterable[str]) -> dict[str, int]:
        """Gives each skill's unit."""
        pools: dict[str, list[int]] = {skill: [] for skill in listed_skills}
        for row in sorted(item_rows, key=self.easiness.__getitem__):
            item = self.catalog.items[row]
            for skill in item.skills if item.active and not item.void else ():
                pools.setdefault(skill, []).append(row)
        first = len(self.units)
        order = sorted(pools, key=self.skill_rows.__getitem__)
        for skill in order:
            start, shared = len(self.offers), self.shared_units.get(skill, ABSENT)
            self.offers.extend((row, self.easiness[row]) for row in pools[skill])
            locks = self._can_practise(skill, pools[skill])
            if shared != ABSENT:
                _, shared_start, shared_end, _, shared_locks = self.units[shared]
                locks |= shared_locks
                self.most_to_merge = max(self.most_to_merge, len(pools[skill]) + shared_end - shared_start)
            self.units.append((self.skill_rows[skill], start, len(self.offers), shared, locks))
        self.course_spans.append((first, len(self.units)))
        return {skill: unit for unit, skill in enumerate(order, first)}

    def _can_practise(self, skill: str, item_rows: Iterable[int]) -> bool:
        """Whether one of its items needs no skill that it locks."""
        bit = 1 << self.skill_rows[skill]
        items = (self.catalog.items[row] for row in item_rows)
        return any(not any(self.ancestors[other] & bit for other in item.skills) for item in items)
