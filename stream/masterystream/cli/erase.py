"""`masterystream erase`."""

from contextlib import suppress
from typing import Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import AnswersTopic, AppId, Kafka, Redis, Student
from masterystream.core.errors import MasteryError


def erase(
    student: Student,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker to do it.")] = 30,
    kafka: Kafka = None,
    redis: Redis = None,
    app_id: AppId = None,
    answers_topic: AnswersTopic = None,
) -> None:
    """Erase a student for good. Answers from before now can never bring them back."""
    from masterystream.events.inputs.contract import ERASURE_TYPE
    from masterystream.events.inputs.records import parse_fields
    from masterystream.service.backends.connections import connected_store, run
    from masterystream.service.errors import Unavailable
    from masterystream.service.settings import Settings

    settings = Settings.load(kafka=kafka, redis=redis, app_id=app_id, answers_topic=answers_topic)
    erasure = parse_fields({"type": ERASURE_TYPE, "student_id": student})

    async def send() -> None:
        async with connected_store(settings) as store:
            unknown = ""
            with suppress(Unavailable):  # the request needs only Kafka
                if not await store.heads([student]):
                    unknown = " No such student was stored a moment ago: check the id."
            if not await store.wait_for(await store.append([erasure]), wait, [erasure]):
                raise MasteryError(
                    f"No worker has erased {student!r} within {wait:g} s. The request is on "
                    f"{settings.topics.answers}, and takes effect when a worker reaches it."
                )
        say(f"Erased {student!r}.{unknown} Their records in the topics stay until retention deletes them.")

    run(send())
