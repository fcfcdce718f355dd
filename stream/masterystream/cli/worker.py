"""`masterystream worker`."""

from typing import Annotated

import typer

from masterystream.cli.options import CatalogFile, Criterion, ModelFile, ModelName, Policy, PrerequisitesFile
from masterystream.cli.service_options import AnswersTopic, AppId, Kafka, Partitions, Redis


def worker(
    model_file: ModelFile = None,
    model: ModelName = None,
    catalog: CatalogFile = None,
    prerequisites: PrerequisitesFile = None,
    criterion: Criterion = None,
    policy: Policy = "practice",
    kafka: Kafka = None,
    redis: Redis = None,
    app_id: AppId = None,
    answers_topic: AnswersTopic = None,
    partitions: Partitions = None,
    outputs: Annotated[
        str | None,
        typer.Option(
            help="Which of beliefs,mastery,recommendations,dead-letters to write, or none. Unset: all."
        ),
    ] = None,
    cache_mb: Annotated[float | None, typer.Option(help="For students held in memory. Unset: 512.")] = None,
    http_host: Annotated[
        str | None, typer.Option(help="Unset: 127.0.0.1. Any other needs MASTERYSTREAM_HTTP_TOKEN.")
    ] = None,
    http_port: Annotated[int | None, typer.Option(help="Unset: 6066 if it is free, else any.")] = None,
) -> None:
    """Run the live service. Start more workers to scale."""
    from masterystream.offline.choices import engine_for
    from masterystream.service.connections import run
    from masterystream.service.process import serve
    from masterystream.service.settings import Settings

    settings = Settings.load(
        kafka=kafka,
        redis=redis,
        app_id=app_id,
        answers_topic=answers_topic,
        partitions=partitions,
        outputs=outputs,
        cache_mb=cache_mb,
        http_host=http_host,
        http_port=http_port,
    )
    engine = engine_for(
        model_file, catalog, model_name=model, prerequisites=prerequisites, criterion=criterion, policy=policy
    )
    if not run(serve(settings, engine)):
        raise typer.Exit(1)
