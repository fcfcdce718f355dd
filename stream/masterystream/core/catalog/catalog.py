"""What there is to learn: items, their skills and courses, and which skills come first."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.ids import id_faults, id_of, skill_of
from masterystream.core.limits import MAX_SKILLS_PER_ITEM
from masterystream.core.policy.rules import criterion_faults


class Item(NamedTuple):
    item_id: str
    skills: tuple[str, ...]
    difficulty: float | None = None  # logits; higher is harder
    courses: tuple[str, ...] = ()  # with none, it belongs to every course


class Catalog:
    """Items in the order of teaching, each skill's prerequisites (or pairs), and criteria by skill."""

    def __init__(
        self,
        items: Iterable[Item | Mapping[str, Any]] = (),
        prerequisites: Iterable[tuple[str, str]] | Mapping[str, Iterable[str]] = (),
        criteria: Mapping[str, float] | None = None,
    ) -> None:
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise MasteryError(f"Catalog takes items, not {items!r}. To read a file, use Catalog.load.")
        self.items = [*map(_item, items)]
        self.criteria = {skill_of(skill): value for skill, value in (criteria or {}).items()}
        self.prerequisites: dict[str, list[str]] = {}
        for skill, prerequisite in dict.fromkeys(_links(prerequisites)):
            self.prerequisites.setdefault(skill, []).append(prerequisite)
        taught = [skill for item in self.items for skill in item.skills]
        listed = list(dict.fromkeys([*taught, *self.prerequisites, *self.criteria]))
        faults = [
            *_item_faults(self.items),
            *id_faults(listed),
            *self._unknown_prerequisites(set(listed)),
            *self._cycles(),
            *criterion_faults(self.criteria),
        ]
        if faults:
            raise MasteryError("The catalog needs mending:\n" + "\n".join(f"- {fault}" for fault in faults))
        self.skills = self._teaching_order(listed)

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
            item = Item(**given) if isinstance(given, Mapping) else Item(*given)
            skills, courses = _names(item.skills, skill_of), _names(item.courses, id_of)
            return Item(id_of(item.item_id), skills, item.difficulty, courses)
    raise MasteryError(
        f"Catalog takes items, each an Item or a dict of its fields ({', '.join(Item._fields)}), "
        f"not {given!r:.80}. To read a table, use Catalog.load."
    )


def _links(prerequisites: Any) -> Iterator[tuple[str, str]]:
    for pair in prerequisites.items() if isinstance(prerequisites, Mapping) else prerequisites:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise MasteryError(
                "Catalog takes a dict from skills to their prerequisites, or pairs of those, "
                f"not {prerequisites!r:.80}. To read a table, use Catalog.load."
            )
        yield from ((skill_of(pair[0]), earlier) for earlier in _names(pair[1], skill_of))


def _names(names: Any, spelling: Callable[[object], str]) -> tuple[str, ...]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(dict.fromkeys(map(spelling, names if several else [names])))


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and math.isfinite(value)


def _item_faults(items: list[Item]) -> Iterator[str]:
    counts = Counter(item.item_id for item in items)
    yield from id_faults([*counts, *dict.fromkeys(course for item in items for course in item.courses)])
    for item_id, count in counts.items():
        if count > 1:
            yield f"Item {item_id!r} is listed {count} times. Keep one row; join skills or courses with ~~."
    for item in items:
        if len(item.skills) > MAX_SKILLS_PER_ITEM:
            yield f"Item {item.item_id!r} has {len(item.skills)} skills; the limit is {MAX_SKILLS_PER_ITEM}."
        if item.difficulty is not None and not _is_finite(item.difficulty):
            yield f"Item {item.item_id!r} has the difficulty {item.difficulty!r}. Give a number, or none."
