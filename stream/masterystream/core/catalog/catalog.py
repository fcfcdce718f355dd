"""What there is to learn: items, their skills and courses, and which skills come first."""

import heapq
import json
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from hashlib import blake2b
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, Protocol, TypeAlias

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.ids import id_faults, id_of, skill_of
from masterystream.core.limits import MAX_ID_LENGTH, MAX_SKILLS_PER_ITEM
from masterystream.core.policy.rules import criterion_faults

Links: TypeAlias = Iterable[tuple[str, str]] | Mapping[str, Iterable[str]]
"""Names that belong to skills: a dict from a skill to its names, or pairs of a skill and a name."""

FAULTS_HEADING = "The catalog needs mending:"
_PARTS = ("items", "prerequisites", "criteria", "former_names")


class _Path(Protocol):
    def __fspath__(self) -> str: ...


class Item(NamedTuple):
    item_id: str
    skills: tuple[str, ...]
    difficulty: float | None = None  # logits; higher is harder
    courses: tuple[str, ...] = ()  # with none, it belongs to every course
    subject: str | None = None  # ability is kept apart for each subject
    guess: float | None = None  # the chance of a right answer by luck
    generated: bool = False  # each showing is a new problem
    active: bool = True  # an inactive item is never recommended, while its answers still count
    void: bool = False  # a void item's answers count for nobody
    title: str | None = None  # shown in place of the id


class Catalog:
    """Items in the order of teaching, and by skill: its prerequisites, its criterion and its former names.

    Raises MasteryError with every fault at once. A catalog is not changed after it is made.
    """

    def __init__(
        self,
        items: Iterable[Item | Mapping[str, Any]] = (),
        prerequisites: Links = (),
        criteria: Mapping[str, float] | None = None,
        former_names: Links = (),
    ) -> None:
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise MasteryError(f"Catalog takes items, not {items!r}. To read a file, use Catalog.load.")
        faults: list[str] = []
        self.items = [item for given in items if (item := _checked(_item(given), faults))]
        self.prerequisites = _links(prerequisites, "prerequisites", faults)
        self.former_names = _links(former_names, "former names", faults)
        self.criteria = _criteria(criteria or {}, faults)
        taught = [skill for item in self.items for skill in item.skills]
        # Skills without an item are sorted, so that the order survives `to_dict` and any JSON store.
        listed = list(
            dict.fromkeys([*taught, *sorted({*self.prerequisites, *self.criteria, *self.former_names})])
        )
        faults += [
            *_item_faults(self.items),
            *id_faults(listed),
            *self._unknown_prerequisites(set(listed)),
            *self._cycles(),
            *criterion_faults(self.criteria),
            *self._former_name_faults(set(listed)),
        ]
        if faults:
            raise MasteryError("\n- ".join([FAULTS_HEADING, *faults]))
        self.skills = self._teaching_order(listed)

    @classmethod
    def load(
        cls,
        path: str | _Path,
        prerequisites: str | _Path | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> "Catalog":
        """Read a table of items and, if given, a table of skills. `columns` names a field's column."""
        from masterystream.offline.reading import read_catalog  # polars, which a Tracer may never need

        return read_catalog(path, prerequisites, columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. Items are in the order of teaching, less the fields at their defaults."""
        return {
            "items": [*map(_item_dict, self.items)],
            "prerequisites": {skill: list(names) for skill, names in sorted(self.prerequisites.items())},
            "criteria": dict(sorted(self.criteria.items())),
            "former_names": {skill: sorted(names) for skill, names in sorted(self.former_names.items())},
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Catalog":
        """The inverse of `to_dict`."""
        if not isinstance(values, Mapping) or "items" not in values or values.keys() - set(_PARTS):
            got = list(values) if isinstance(values, Mapping) else values
            raise MasteryError(f"A catalog has items, and may have {', '.join(_PARTS[1:])}; got {got!r:.80}.")
        return cls(**{part: value for part, value in values.items() if value is not None})

    @cached_property
    def digest(self) -> str:
        """16 hex digits, equal for catalogs of the same content, however each was written down."""
        return blake2b(json.dumps(self.to_dict(), sort_keys=True).encode(), digest_size=8).hexdigest()

    def _former_name_faults(self, known: set[str]) -> Iterator[str]:
        owners: dict[str, str] = {}
        for skill, names in self.former_names.items():
            yield from id_faults(names)
            for name in names:
                if name in known:
                    yield f"{name!r} is a former name of {skill!r}, and still a skill. Rename it there."
                elif owners.setdefault(name, skill) != skill:
                    yield f"{name!r} is a former name of both {owners[name]!r} and {skill!r}. Keep one."

    def _unknown_prerequisites(self, known: set[str]) -> Iterator[str]:
        for skill, prerequisites in self.prerequisites.items():
            for prerequisite in prerequisites:
                if prerequisite not in known:
                    yield (
                        f"{skill!r} has the unknown prerequisite {prerequisite!r}. "
                        "Correct its spelling, or give it an item."
                    )

    def _cycles(self) -> Iterator[str]:
        graph = {skill: list(prerequisites) for skill, prerequisites in self.prerequisites.items()}
        while True:
            try:
                return TopologicalSorter(graph).prepare()
            except CycleError as error:
                cycle = error.args[1]
                yield f"Prerequisites form a cycle: {' -> '.join(map(repr, cycle))}. Remove one of its links."
                for prerequisite, skill in pairwise(cycle):
                    graph[skill].remove(prerequisite)

    def _teaching_order(self, listed: list[str]) -> list[str]:
        """The order of the listing, except that a prerequisite comes before what needs it."""
        rank = {skill: place for place, skill in enumerate(listed)}
        sorter = TopologicalSorter({skill: self.prerequisites.get(skill, ()) for skill in listed})
        sorter.prepare()
        ready: list[int] = []
        order = []
        while sorter.is_active():
            for skill in sorter.get_ready():
                heapq.heappush(ready, rank[skill])
            order.append(listed[heapq.heappop(ready)])
            sorter.done(order[-1])
        return order


def _item(given: Any) -> Item:
    # Text and a frame's columns can be unpacked too, but into nonsense.
    if isinstance(given, tuple | list | Mapping):
        with suppress(TypeError):
            return Item(**given) if isinstance(given, Mapping) else Item(*given)
    raise MasteryError(
        f"Catalog takes items, each an Item or a dict of its fields ({', '.join(Item._fields)}), "
        f"not {given!r:.80}. To read a table, use Catalog.load."
    )


def _checked(item: Item, faults: list[str]) -> Item | None:
    """The item with plain values. A field at fault takes its default, so that later checks still see it."""
    values: dict[str, Any] = {"skills": ()}
    for (field, convert), value in zip(_FIELDS.items(), item, strict=True):
        try:
            if value is not None or field not in Item._field_defaults:
                values[field] = convert(value)
        except MasteryError as error:
            faults.append(f"Item {item.item_id!r:.60} has the {field} {value!r:.60}. {error}")
    return Item(**values) if "item_id" in values else None


def _names(names: Any, spelling: Callable[[object], str]) -> tuple[str, ...]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(dict.fromkeys(map(spelling, names if several else [names])))


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and math.isfinite(value)


def _difficulty(value: Any) -> float:
    if not _is_finite(value):
        raise MasteryError("Give a number, or none.")
    return float(value) + 0.0


def _guess(value: Any) -> float:
    if not (_is_finite(value) and 0 <= value < 1):
        raise MasteryError("Give a chance of 0 or more and below 1, such as 0.25 for four choices.")
    return float(value) + 0.0


def _flag(value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in {True, False}:
        raise MasteryError("Give true or false.")
    return bool(value)


def _title(value: Any) -> str | None:
    if not isinstance(value, str) or len(value) > MAX_ID_LENGTH or (value and any(id_faults([value]))):
        raise MasteryError(f"Give text of up to {MAX_ID_LENGTH:,} characters, without control characters.")
    return value or None


_FIELDS: dict[str, Callable[[Any], Any]] = {  # in the order of Item's
    "item_id": id_of,
    "skills": lambda names: _names(names, skill_of),
    "difficulty": _difficulty,
    "courses": lambda names: _names(names, id_of),
    "subject": lambda name: skill_of(name) or None,
    "guess": _guess,
    "generated": _flag,
    "active": _flag,
    "void": _flag,
    "title": _title,
}


def _item_dict(item: Item) -> dict[str, Any]:
    return {
        field: list(value) if isinstance(value, tuple) else value
        for field, value in zip(Item._fields, item, strict=True)
        if field not in Item._field_defaults or value != Item._field_defaults[field]
    }


def _links(given: Any, what: str, faults: list[str]) -> dict[str, list[str]]:
    links: dict[str, dict[str, None]] = {}
    pairs = given.items() if isinstance(given, Mapping) else given
    for pair in pairs if isinstance(pairs, Iterable) else [pairs]:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise MasteryError(
                f"Catalog takes a dict from skills to their {what}, or pairs of those, "
                f"not {given!r:.80}. To read a table, use Catalog.load."
            )
        try:
            for name in _names(pair[1], skill_of):
                links.setdefault(skill_of(pair[0]), {})[name] = None
        except MasteryError as error:
            faults.append(f"Among the {what} of {pair[0]!r:.60}: {error}")
    return {skill: list(names) for skill, names in links.items()}


def _criteria(given: Any, faults: list[str]) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise MasteryError(f"Catalog takes a dict from skills to their criteria, not {given!r:.80}.")
    criteria = {}
    for skill, value in given.items():
        if _is_finite(value):
            criteria[skill_of(skill)] = float(value)
        else:
            faults.append(f"The criterion of {skill!r} is {value!r:.60}; it must be a number, such as 0.85.")
    return criteria


def _item_faults(items: list[Item]) -> Iterator[str]:
    counts = Counter(item.item_id for item in items)
    others = (name for item in items for name in (*item.courses, item.subject) if name is not None)
    yield from id_faults([*counts, *dict.fromkeys(others)])
    for item_id, count in counts.items():
        if count > 1:
            yield f"Item {item_id!r} is listed {count} times. Keep one row; join skills or courses with ~~."
    for item in items:
        if len(item.skills) > MAX_SKILLS_PER_ITEM:
            yield f"Item {item.item_id!r} has {len(item.skills)} skills; the limit is {MAX_SKILLS_PER_ITEM}."
