"""`masterystream publish`."""

from typing import Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.reading_options import Logs, Reading
from masterystream.cli.service_options import Broker, Partitions

_ROWS_AT_ONCE = 100_000


def publish(
    logs: Logs,
    reading: Reading,
    broker: Broker,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="As history: no mastery notices or recommendations come of it.")
    ] = False,
    partitions: Partitions = None,
) -> None:
    """Put logs on the answers topic. If it is interrupted, run it again: each answer counts once."""
    from masterystream.core.inputs.entry import BACKFILL
    from masterystream.offline.reading.entries import entries_of
    from masterystream.service.backends.connections import kafka_log, run
    from masterystream.service.store import append

    settings = broker.settings(partitions=partitions)
    topic, frame = settings.topics.answers, reading.read(logs).frame
    if backfill:
        frame = frame.with_columns(frame["flags"] | BACKFILL)

    async def send() -> None:
        async with kafka_log(settings) as log:
            await log.create(topic, settings.partitions)
            count = (await log.partitions())[topic]
            with progress("Publishing", frame.height) as advance:
                for chunk in frame.iter_slices(_ROWS_AT_ONCE):
                    await append(log, topic, count, entries_of(chunk))
                    advance(chunk.height)

    run(send())
    say(f"Published {frame.height:,} records to {topic}{' as backfill' if backfill else ''}.")
