"""The options of the commands that use Kafka and Redis. `Settings` reads their variables."""

from typing import Annotated

import typer

Kafka = Annotated[
    str | None,
    typer.Option("--kafka", metavar="HOST:PORT", help="Or MASTERYSTREAM_KAFKA. Unset: localhost:9092."),
]
Redis = Annotated[
    str | None,
    typer.Option("--redis", metavar="URL", help="Or MASTERYSTREAM_REDIS. Unset: redis://localhost:6379."),
]
AppId = Annotated[
    str | None,
    typer.Option(
        "--app-id", help="The prefix of topics and keys, or MASTERYSTREAM_APP_ID. Unset: masterystream."
    ),
]
AnswersTopic = Annotated[
    str | None,
    typer.Option("--answers-topic", help="Or MASTERYSTREAM_ANSWERS_TOPIC. Unset: APP_ID.answers."),
]
Partitions = Annotated[
    int | None,
    typer.Option("--partitions", help="Of the answers topic, if it has to be created. Unset: 12."),
]


def _checked_id(text: str) -> str:
    from masterystream.events.contract import ID_RULE
    from masterystream.events.native import id_or_none

    if id_or_none(text) is None:
        raise typer.BadParameter(f"expected {ID_RULE}")
    return text


Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id.", callback=_checked_id)]
