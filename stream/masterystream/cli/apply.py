"""`masterystream apply`."""

from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from masterystream.cli.options import Choices
from masterystream.cli.service_options import Servers
from masterystream.core.errors import MasteryError

if TYPE_CHECKING:
    from masterystream.service.learning.changes import Change
    from masterystream.service.learning.preview import Preview


def apply(
    choices: Choices,
    servers: Servers,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check, and say what would change, without changing it.")
    ] = False,
) -> None:
    """Change the model, the catalog or the rules of a running app. What is not given stays as it is."""
    from masterystream.offline.choices import engine_for
    from masterystream.service.backends.connections import kafka_log, redis_table, run
    from masterystream.service.commit.topics import app_checkpoint
    from masterystream.service.learning.changes import SKILL_PARTS, change, with_skills_kept
    from masterystream.service.learning.preview import preview
    from masterystream.service.learning.topic import ConfigTopic
    from masterystream.service.store import Store

    settings, asked = servers.settings(), _change_of(choices)

    async def perform() -> None:
        async with AsyncExitStack() as stack:
            log, store = await stack.enter_async_context(kafka_log(settings)), None
            topic = ConfigTopic(log, settings.topics.config)
            base = await topic.read_if_present()
            before = await topic.engine(base) if base else engine_for()
            given = SKILL_PARTS if choices.prerequisites else ()
            wanted = replace(
                asked, catalog=asked.catalog and with_skills_kept(asked.catalog, before.catalog, given)
            )
            if checkpoint := await app_checkpoint(log, settings.topics):
                table = await stack.enter_async_context(redis_table(settings))
                store = Store(log, table, settings.topics, checkpoint.homes)
            else:
                typer.echo(f"No worker of the app {settings.app_id} has run yet. The first will take this.")
            for line in _lines(await preview(before, wanted.applied_to(before), store)):
                typer.echo(line)
            if dry_run:
                typer.echo("Nothing was changed, as this is a dry run.")
                return
            await topic.ensure()
            revision = await change(topic, "apply", lambda latest: wanted)
            if revision == base:
                typer.echo(f"It is in force already, as revision {revision.number}.")
                return
            typer.echo(
                f"Applied as revision {revision.number}, with learning {revision.learning}. Each student is "
                "brought up to date when next seen, or all now by `masterystream recompute`."
            )

    run(perform())


def _change_of(choices: Choices) -> "Change":
    """Every part is checked before any fault is raised, so that all are named at once."""
    from masterystream.core.policy.rules import Rules
    from masterystream.service.learning.changes import Change, pins

    parts: list[Any] = []
    faults, rules = [], choices.rules
    for load in (choices.given_model, choices.given_catalog, lambda: Rules(**rules)):
        try:
            parts.append(load())
        except MasteryError as error:
            faults.append(error)
    if faults:
        raise MasteryError("\n".join([*map(str, faults), "Nothing was changed."]))
    model, catalog, _ = parts
    if not (model or catalog or rules):
        raise MasteryError("Give what to change: --catalog, --model-file, --model, --criterion or --policy.")
    return Change(model, catalog, rules, pinned=pins(model) if model else None)


def _lines(found: "Preview") -> Iterator[str]:
    yield from found["settings"]
    for what, changes in (("Items", found["items"]), ("Skills", found["skills"])):
        for how, names in changes.items():
            more = ", ..." if names["count"] > len(names["first"]) else ""
            yield f"{what} {how}: {names['count']:,} ({', '.join(names['first'])}{more})"
    if verdicts := found["verdicts"]:
        yield (
            "Among {students:,} students sampled, with {mastered:,} skills mastered and {stuck:,} stuck: "
            "{mastery_gained:,} become mastered and {mastery_lost:,} cease to be; "
            "{stuck_gained:,} become stuck and {stuck_lost:,} cease to be."
        ).format_map(verdicts)
    yield from (f"Warning: {warning}" for warning in found["warnings"])
