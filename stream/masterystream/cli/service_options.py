"""The options of the commands that use Kafka and Redis. `Settings` reads their variables."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from masterystream.service.settings import Settings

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
Learn = Annotated[
    bool | None,
    typer.Option(
        "--learn/--no-learn", help="Refit the model as answers come, or MASTERYSTREAM_LEARN. Unset: it does."
    ),
]
HttpPort = Annotated[int | None, typer.Option(help="Unset: 6066 if it is free, else any.")]


@dataclass
class Broker:
    kafka: Kafka = None
    app_id: AppId = None
    answers_topic: AnswersTopic = None

    def settings(self, **others: object) -> "Settings":
        from masterystream.service.settings import Settings

        return Settings.load(**vars(self), **others)


@dataclass
class Servers(Broker):
    redis: Redis = None


def checked_id(text: str) -> str:
    from masterystream.core.inputs.ids import ID_RULE, id_or_none

    if id_or_none(text) is None:
        raise typer.BadParameter(f"expected {ID_RULE}")
    return text


Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id.", callback=checked_id)]
