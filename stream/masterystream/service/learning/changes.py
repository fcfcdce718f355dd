"""Changing the configuration. Each change is made on top of the latest revision, whoever else is writing."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.policy.rules import Rules
from masterystream.offline.configurations import packed, rules_as_dict
from masterystream.service.learning.records import Blob, Flags, Revision
from masterystream.service.learning.topic import ConfigTopic


@dataclass(frozen=True)
class Change:
    """What is left unset stays as it is."""

    model: Model | Blob | None = None  # a blob is one that the learner has fitted and stored
    catalog: Catalog | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    pinned: bool | None = None
    learn: bool | None = None
    flags: Flags | None = None

    def applied_to(self, engine: Engine) -> Engine:
        model = self.model if isinstance(self.model, Model) else engine.model
        return Engine(model, self.catalog or engine.catalog, replace(engine.rules, **self.rules))


SKILL_PARTS = ("prerequisites", "criteria", "former_names")


def with_skills_kept(new: Catalog, old: Catalog | None, given: Collection[str] = ()) -> Catalog:
    """A table of items alone says nothing of the skills, so those that remain keep what they had.

    A part that the new catalog has, or that is named in `given`, replaces the old one.
    """
    if old is None:
        return new
    present = {former: skill for skill, names in new.former_names.items() for former in names}
    untaught = set(old.skills) - {skill for item in old.items for skill in item.skills}
    remaining = {*new.skills, *untaught} - present.keys()

    def staying(by_skill: Mapping[str, Any]) -> dict[str, Any]:
        return {
            now: value for skill, value in by_skill.items() if (now := present.get(skill, skill)) in remaining
        }

    # A skill with no item is known only through an entry of its own.
    listed = {*new.skills, *staying(old.prerequisites), *staying(old.criteria), *staying(old.former_names)}
    kept: dict[str, dict[str, Any]] = {
        "prerequisites": {
            skill: [name for name in staying(dict.fromkeys(names)) if name in listed]
            for skill, names in staying(old.prerequisites).items()
        },
        "criteria": staying(old.criteria),
        "former_names": {
            skill: [name for name in names if name not in remaining]
            for skill, names in staying(old.former_names).items()
        },
    }
    parts = {name: getattr(new, name) or ({} if name in given else part) for name, part in kept.items()}
    return Catalog(new.items, **parts)


def pins(model: Model) -> bool:
    """A kind's built-in priors are a start to learn from. Any other model is meant to stay."""
    return model.digest != Model.prior(model.name).digest


async def change(topic: ConfigTopic, by: str, decide: Callable[[Revision | None], Change]) -> Revision:
    """Gives the revision then in force, which is the one before if nothing differs.

    `decide` is asked again whenever another writer has come first.
    """
    stored: dict[str, Blob] = {}

    async def blob_of(part: Model | Catalog, present: Blob | None) -> Blob:
        digest = await asyncio.to_thread(getattr, part, "digest")
        if present and present.digest == digest:
            return present
        if digest not in stored:
            stored[digest] = await topic.put(digest, await asyncio.to_thread(lambda: packed(part.to_dict())))
        return stored[digest]

    await topic.refresh()
    while True:
        base = topic.latest
        wanted = decide(base)
        fields = dict(base) if base else _first_fields()
        model = wanted.model or (None if base else Model.prior())
        if isinstance(model, Model):
            blob = await blob_of(model, base.model if base else None)
            fields |= {"model": blob, "model_name": model.name, "fitted": bool(model.item_skills)}
        elif model:
            fields |= {"model": model, "fitted": True}
        if wanted.catalog:
            fields["catalog"] = await blob_of(wanted.catalog, fields["catalog"])
        fields["rules"] = rules_as_dict(Rules(**{**fields["rules"], **wanted.rules}))
        switches = {"pinned": wanted.pinned, "learn": wanted.learn, "flags": wanted.flags}
        fields |= {name: value for name, value in switches.items() if value is not None}
        if base and fields == dict(base):
            return base
        fields |= {"number": fields["number"] + 1, "token": token_hex(8), "time": time.time(), "by": by}
        if await topic.propose(revision := Revision(**fields)):
            return revision


def _first_fields() -> dict[str, Any]:
    flags = Flags()
    return {
        "number": 0,
        "catalog": None,
        "rules": flags.rules,
        "pinned": False,
        "learn": True,
        "flags": flags,
    }


def change_by_flags(given: Engine, learn: bool, base: Revision | None) -> Change:
    """Only the flags that differ from those last applied, so that a plain restart undoes nothing.

    A flag that is taken away is undone if nothing has changed its part since. A catalog is never taken away.
    """
    last, model, pinned = base.flags if base else Flags(), given.model, pins(given.model)
    flags = Flags(
        model=model.digest if pinned else model.name,
        catalog=given.catalog.digest if given.catalog else last.catalog,
        rules=rules_as_dict(given.rules),
        learn=learn,
    )
    rules = {
        name: value
        for name, value in flags.rules.items()
        if value != last.rules[name]
        and (value != Flags().rules[name] or (base and base.rules[name] == last.rules[name]))
    }
    wanted = Change(
        catalog=given.catalog if flags.catalog != last.catalog else None,
        rules=rules,
        learn=learn if learn != last.learn else None,
        flags=flags,
    )
    if flags.model == last.model:
        return wanted
    if base is None or pinned:
        return replace(wanted, model=model, pinned=pinned)
    still_stands = (
        base.model_name == last.model if last.model in MODEL_NAMES else base.model.digest == last.model
    )
    if flags.model == Flags().model and not still_stands:
        return wanted
    # The learner goes on from a model of the same kind, which is better than its priors.
    return replace(wanted, model=None if base.model_name == model.name else model, pinned=False)
