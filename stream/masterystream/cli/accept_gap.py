"""`masterystream accept-gap`."""

from typing import Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import AnswersTopic, AppId, Kafka, Redis


def accept_gap(
    partitions: Annotated[list[int], typer.Argument(metavar="PARTITION...", min=0)],
    kafka: Kafka = None,
    redis: Redis = None,
    app_id: AppId = None,
    answers_topic: AnswersTopic = None,
) -> None:
    """Let stopped partitions go on without what they have lost. `doctor` says what that is."""
    from masterystream.service.connections import kafka_log, redis_table, run
    from masterystream.service.gaps import accept_gaps
    from masterystream.service.settings import Settings

    settings = Settings.load(kafka=kafka, redis=redis, app_id=app_id, answers_topic=answers_topic)

    async def accept() -> None:
        async with kafka_log(settings) as log, redis_table(settings) as table:
            for partition in partitions:
                gaps = await accept_gaps(log, table, settings, partition)
                say(f"Accepted: {' '.join(gaps)}" if gaps else f"Partition {partition} has no gap.")

    run(accept())
