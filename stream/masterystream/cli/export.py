"""`masterystream export`."""

import json
from typing import Any

import typer

from masterystream.cli.console import say
from masterystream.cli.options import CatalogFile, Criterion, ModelFile, PrerequisitesFile
from masterystream.cli.service_options import Servers, Student
from masterystream.core.errors import MasteryError


def export(
    student: Student,
    servers: Servers,
    model_file: ModelFile = None,
    catalog: CatalogFile = None,
    prerequisites: PrerequisitesFile = None,
    criterion: Criterion = None,
) -> None:
    """Print what the state holds of a student, as JSON. Give the workers' model and catalog."""
    from masterystream.events.outputs import history, views
    from masterystream.offline.choices import engine_for
    from masterystream.service.backends.connections import connected_store, run
    from masterystream.service.backends.log import home_of

    settings = servers.settings()

    async def read() -> dict[str, Any]:
        async with connected_store(settings) as store:
            used = await store.checkpoint(home_of(student, store.homes))
            engine = engine_for(
                model_file, catalog, model_name=used.model, prerequisites=prerequisites, criterion=criterion
            )
            students = await store.load(engine.new_students(), [student])
        if (belief := views.belief(engine, students, student)) is None:
            raise MasteryError(f"App {settings.app_id} holds nothing of {student!r}: unknown, or erased.")
        if used.digest != engine.model.digest:
            if model_file is None:
                raise MasteryError(f"The workers use the fitted model {used.digest}. Give its --model-file.")
            say(f"The student's partition was last written with the model {used.digest}, not this one.")
        return {**belief, **(history.summary(engine, students, student) or {})}

    typer.echo(json.dumps(run(read()), indent=2))
