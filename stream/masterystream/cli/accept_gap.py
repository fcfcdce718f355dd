"""`masterystream accept-gap`."""

from typing import Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import Servers


def accept_gap(
    partitions: Annotated[list[int], typer.Argument(metavar="PARTITION...", min=0)], servers: Servers
) -> None:
    """Let stopped partitions go on without what they have lost. `doctor` says what that is."""
    from masterystream.service.backends.connections import kafka_log, redis_table, run
    from masterystream.service.commit.gaps import accept_gaps

    settings = servers.settings()

    async def accept() -> None:
        async with kafka_log(settings) as log, redis_table(settings) as table:
            for partition in partitions:
                gaps = await accept_gaps(log, table, settings, partition)
                say(f"Accepted: {' '.join(gaps)}" if gaps else f"Partition {partition} has no gap.")

    run(accept())
