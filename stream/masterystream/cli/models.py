"""`masterystream models`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import Broker
from masterystream.core.errors import MasteryError

if TYPE_CHECKING:
    from masterystream.service.learning.records import Blob, Revision
    from masterystream.service.learning.topic import ConfigTopic

_ROW = "{:<2}{:<14}{:<10}{:<18}{:<18}{:>9}{:>8}{:>10}{:>8}"


class Action(StrEnum):
    LIST = "list"
    USE = "use"
    LEARN = "learn"
    EXPORT = "export"


def models(
    broker: Broker,
    action: Annotated[
        Action, typer.Argument(help="use pins a model, learn unpins it, and export writes a model file.")
    ] = Action.LIST,
    digest: Annotated[
        str | None, typer.Argument(help="The model to use or export, or its start. Unset: the one in force.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file for export.")] = None,
) -> None:
    """List a running app's models with their scores, pin one, go back to learning, or export one."""
    from masterystream.service.backends.connections import kafka_log, run
    from masterystream.service.learning.changes import Change, change
    from masterystream.service.learning.topic import ConfigTopic

    settings = broker.settings()
    if (action is Action.EXPORT) != (output is not None):
        raise MasteryError("`models export` needs -o FILE, and no other action takes it.")
    if digest and action in (Action.LIST, Action.LEARN):
        raise MasteryError(f"`models {action}` takes no digest. To pin one, run `models use {digest}`.")

    async def perform() -> None:
        async with kafka_log(settings) as log:
            topic = ConfigTopic(log, settings.topics.config)
            if (revision := await topic.read_if_present()) is None:
                raise MasteryError(
                    f"The app {settings.app_id} has no model. Check --app-id, or start a worker."
                )
            if action is Action.LIST:
                typer.echo("\n".join(_listing(topic, revision)))
            elif action is Action.LEARN:
                await change(topic, "models learn", lambda base: Change(pinned=False, learn=True))
                say(f"The app learns, starting from {revision.model.digest}.")
            elif model := await topic.model(_named(topic, digest) if digest else revision.model):
                if output:
                    model.save(output)
                    say(f"Wrote {model.name} {model.digest} to {output}.")
                else:
                    await change(topic, "models use", lambda base: Change(model, pinned=True))
                    say(f"{model.name} {model.digest} is in force, and pinned until `models learn`.")

    run(perform())


def _named(topic: "ConfigTopic", start: str) -> "Blob":
    found = {each.model.digest: each.model for each in topic.revisions if each.model.digest.startswith(start)}
    if len(found) != 1:
        how_many = "Several models' digests begin" if found else "No model's digest begins"
        raise MasteryError(f"{how_many} with {start!r}. `masterystream models` lists them.")
    return found.popitem()[1]


def _listing(topic: "ConfigTopic", latest: "Revision") -> Iterator[str]:
    fits = {fit.model.digest: fit for fit in topic.fits if fit.model}
    firsts: dict[str, Revision] = {}
    for revision in topic.revisions:
        firsts.setdefault(revision.model.digest, revision)
    yield _ROW.format("", "digest", "kind", "since (UTC)", "from", "answers", "AUC", "log loss", "before")
    for digest, revision in firsts.items():
        figures = ["-"] * 4
        if fit := fits.get(digest):
            scores = (fit.scores.get(name) for name in ("auc", "log_loss", "log_loss_before"))
            figures = [f"{fit.answers:,}", *("-" if score is None else f"{score:.4f}" for score in scores)]
        mark, since = "*" if digest == latest.model.digest else "", datetime.fromtimestamp(revision.time, UTC)
        source = revision.by if revision.fitted else "built-in priors"
        yield _ROW.format(mark, digest, revision.model_name, f"{since:%Y-%m-%d %H:%M}", source, *figures)
    state = "The model is pinned" if latest.learning == "pinned" else f"Learning is {latest.learning}"
    yield f"\n* is in force. {state}. Scores are on held-out students; `before` is the model it replaced."
    if topic.fits:
        yield f"The last fit: {topic.fits[-1].message}"
