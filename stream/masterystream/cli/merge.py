"""`masterystream merge`."""

from typing import Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import Servers, checked_id


def merge(
    source: Annotated[str, typer.Argument(metavar="FROM", help="The student to erase.", callback=checked_id)],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The student to keep.", callback=checked_id)],
    servers: Servers,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker at each step.")] = 60,
) -> None:
    """Join two accounts: INTO gets FROM's history, and FROM is erased. If it is interrupted, run it again."""
    from masterystream.service.backends.connections import connected_store, engine_in_force, run
    from masterystream.service.ops import merging

    settings = servers.settings()

    async def join() -> merging.Merged:
        async with connected_store(settings) as store:
            engine = await engine_in_force(store)
            return await merging.merge(store, engine, source, into, wait)

    records, rekeyed = run(join())
    if not records:
        say(f"Nothing to merge: {source!r} is erased, by an earlier merge or on request.")
        return
    say(f"Merged {records:,} records of {source!r} into {into!r}, and erased {source!r}.")
    if rekeyed:
        say(f"{rekeyed:,} got new ids, as {into!r} had used theirs for other records.")
