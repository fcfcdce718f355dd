"""`masterystream doctor`."""

import typer

from masterystream.cli.options import CatalogFile, ModelFile, ModelName, PrerequisitesFile
from masterystream.cli.service_options import AnswersTopic, AppId, Kafka, Redis
from masterystream.core.errors import MasteryError


def doctor(
    model_file: ModelFile = None,
    model: ModelName = None,
    catalog: CatalogFile = None,
    prerequisites: PrerequisitesFile = None,
    kafka: Kafka = None,
    redis: Redis = None,
    app_id: AppId = None,
    answers_topic: AnswersTopic = None,
) -> None:
    """Check the servers, topics, model and catalog, and say how to fix what is wrong."""
    from masterystream.offline.choices import engine_for
    from masterystream.service.connections import run
    from masterystream.service.diagnosis import Finding, examine_engine, examine_servers
    from masterystream.service.settings import Settings

    settings = Settings.load(kafka=kafka, redis=redis, app_id=app_id, answers_topic=answers_topic)
    levels = set()

    def show(finding: Finding) -> None:
        levels.add(finding.level)
        typer.echo(f"{finding.level:<8} {finding.text}")

    async def examine() -> None:
        engine = None
        try:
            engine = engine_for(model_file, catalog, model_name=model, prerequisites=prerequisites)
            for finding in examine_engine(engine):
                show(finding)
        except (MasteryError, OSError) as error:
            show(Finding("problem", str(error)))
        async for finding in examine_servers(settings, engine):
            show(finding)

    run(examine())
    if "problem" in levels:
        raise typer.Exit(1)
