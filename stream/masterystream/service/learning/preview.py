"""What a change of configuration would do: to the items, the skills, and a sample of real students."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import aclosing

from typing_extensions import TypedDict

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.state.layout import MASTERED, STUCK
from masterystream.offline.configurations import rules_as_dict
from masterystream.service.errors import Unavailable
from masterystream.service.learning.changes import SKILL_PARTS
from masterystream.service.learning.sampling import stored_students
from masterystream.service.store import Store

SAMPLE_STUDENTS = 1_000
_STUDENTS_AT_ONCE = 20  # a worker's answers wait while these are recomputed
_NAMES_SHOWN = 20


class Names(TypedDict):
    count: int
    first: list[str]
    """Up to 20 of them."""


class Verdicts(TypedDict):
    """Pairs of student and skill, among the sample. An announced mastery is kept."""

    students: int
    mastered: int
    """Now."""
    mastery_gained: int
    mastery_lost: int
    """Those of a skill that would disappear."""
    stuck: int
    """Now."""
    stuck_gained: int
    stuck_lost: int


class Preview(TypedDict):
    config_before: str
    config: str
    """The digest that events will carry."""
    settings: list[str]
    """Changes to the model, the rules, and the catalog's prerequisites and criteria."""
    items: dict[str, Names]
    """Those `added`, `removed`, `retagged`, `retired`, `voided` and otherwise `changed`, where any is."""
    skills: dict[str, Names]
    """Those `added`, `removed` and `renamed`, where any is."""
    verdicts: Verdicts | None
    """Null if no student could be read."""
    warnings: list[str]


async def preview(before: Engine, after: Engine, store: Store | None) -> Preview:
    old, new = before.catalog or Catalog(), after.catalog or Catalog()
    renamed = {former: skill for skill, names in new.former_names.items() for former in names}
    items = await asyncio.to_thread(_item_changes, old, new)
    gone = set(old.skills) - set(new.skills)
    skills = {
        "added": set(new.skills) - set(old.skills) - {renamed.get(skill) for skill in gone},
        "removed": gone - renamed.keys(),
        "renamed": {f"{skill} to {renamed[skill]}" for skill in gone & renamed.keys()},
    }
    sample, warnings = _Sample(before, after, renamed), []
    try:
        if store and before.config != after.config:
            await sample.take(store)
    except Unavailable as error:
        warnings.append(f"Students' verdicts were not compared. {error}")
    return Preview(
        config_before=before.config,
        config=after.config,
        settings=[*_setting_changes(before, after, old, new)],
        items={how: _names(names) for how, names in items.items() if names},
        skills={how: _names(sorted(names)) for how, names in skills.items() if names},
        verdicts=sample.verdicts if sample.verdicts["students"] else None,
        warnings=[*_disappearances(old, new, skills["removed"], sample), *warnings],
    )


def _names(names: list[str]) -> Names:
    return Names(count=len(names), first=names[:_NAMES_SHOWN])


def _setting_changes(before: Engine, after: Engine, old: Catalog, new: Catalog) -> Iterator[str]:
    was, now = before.model, after.model
    if was.digest != now.digest:
        yield f"The model changes from {was.name} {was.digest} to {now.name} {now.digest}."
    old_rules = rules_as_dict(before.rules)
    for name, value in rules_as_dict(after.rules).items():
        if value != old_rules[name]:
            yield f"The {name} changes from {old_rules[name] or 'the default'} to {value or 'the default'}."
    for name in SKILL_PARTS:
        first, second = getattr(old, name), getattr(new, name)
        if count := sum(
            _sorted(first.get(skill)) != _sorted(second.get(skill)) for skill in first.keys() | second.keys()
        ):
            yield f"The {name} change for {count:,} of the skills."


def _sorted(value: object) -> object:
    return sorted(value) if isinstance(value, list) else value


def _item_changes(old: Catalog, new: Catalog) -> dict[str, list[str]]:
    renamed = {former: skill for skill, names in new.former_names.items() for former in names}
    remaining, changes = {item.item_id: item for item in old.items}, defaultdict(list)
    for item in new.items:
        if (was := remaining.pop(item.item_id, None)) is None:
            changes["added"].append(item.item_id)
        elif was != item:
            ways = {
                "retagged": {renamed.get(skill, skill) for skill in was.skills} != set(item.skills),
                "retired": was.active and not item.active,
                "voided": item.void and not was.void,
            }
            ways["changed"] = not any(ways.values()) and was._replace(skills=item.skills) != item
            for how in filter(ways.__getitem__, ways):
                changes[how].append(item.item_id)
    return {**changes, "removed": [*remaining]}


class _Sample:
    """Students as they stand, and as a worker would recompute them. Nothing is written."""

    def __init__(self, before: Engine, after: Engine, renamed: dict[str, str]) -> None:
        self._before, self._after, self._renamed = before, after, renamed
        self.verdicts = Verdicts(
            students=0, mastered=0, mastery_gained=0, mastery_lost=0, stuck=0, stuck_gained=0, stuck_lost=0
        )
        self.with_evidence: Counter[str] = Counter()  # students, by skill
        self.is_whole = False

    async def take(self, store: Store) -> None:
        async with aclosing(stored_students(store, _STUDENTS_AT_ONCE)) as groups:
            async for student_ids in groups:
                if self.verdicts["students"] >= SAMPLE_STUDENTS:
                    return
                old, new = [await _statuses(store, each, student_ids) for each in (self._before, self._after)]
                self._add({(who, self._renamed.get(skill, skill)): s for (who, skill), s in old.items()}, new)
        self.is_whole = True

    def _add(self, old: dict[tuple[str, str], int], new: dict[tuple[str, str], int]) -> None:
        verdicts = self.verdicts
        verdicts["students"] += len({student_id for student_id, _ in old})
        self.with_evidence.update(skill for _, skill in old)
        for pair in old.keys() | new.keys():
            was, now = old.get(pair, 0), new.get(pair, 0)
            verdicts["mastered"] += bool(was & MASTERED)
            verdicts["mastery_gained"] += bool(now & ~was & MASTERED)
            verdicts["mastery_lost"] += bool(was & ~now & MASTERED)
            verdicts["stuck"] += bool(was & STUCK)
            verdicts["stuck_gained"] += bool(now & ~was & STUCK)
            verdicts["stuck_lost"] += bool(was & ~now & STUCK)


async def _statuses(store: Store, engine: Engine, student_ids: list[str]) -> dict[tuple[str, str], int]:
    await asyncio.sleep(0)
    students = await store.load(engine.new_students(), student_ids)
    held = [*students]
    skills, names = engine.skills_of(students, held)
    rows = skills[["answer", "name", "status"]].tolist()
    return {(held[number], names[name] or ""): status for number, name, status in rows}


def _disappearances(old: Catalog, new: Catalog, removed: set[str], sample: _Sample) -> Iterator[str]:
    """A skill that the sample has no evidence on is named too, unless the sample was everyone."""
    at_stake = sorted(
        (skill for skill in removed if sample.with_evidence[skill] or not sample.is_whole),
        key=lambda skill: (-sample.with_evidence[skill], skill),
    )
    successors: dict[str, Counter[str]] = {skill: Counter() for skill in at_stake[:_NAMES_SHOWN]}
    tags = {item.item_id: item.skills for item in new.items} if successors else {}
    for item in old.items if successors else ():
        for skill in successors.keys() & item.skills:
            successors[skill].update(each for each in tags.get(item.item_id, ()) if each not in item.skills)
    for skill, counts in successors.items():
        count, students = sample.with_evidence[skill], sample.verdicts["students"]
        who = f"{count:,} of {students:,} students sampled have" if count else "students may have"
        heir = f"{counts.most_common(1)[0][0]!r}" if counts else "its new name"
        yield (
            f"The skill {skill!r} leaves the catalog, and {who} evidence on it. If it was renamed, put "
            f"{skill!r} among the former_names of {heir}, in the table of skills."
        )
    if len(at_stake) > _NAMES_SHOWN:
        yield f"So do {len(at_stake) - _NAMES_SHOWN:,} more skills."
