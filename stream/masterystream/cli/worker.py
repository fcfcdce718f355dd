"""`masterystream worker`."""

from typing import Annotated

import typer

from masterystream.cli.options import Choices
from masterystream.cli.service_options import HttpPort, Learn, Partitions, Servers


def worker(
    choices: Choices,
    servers: Servers,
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
    http_port: HttpPort = None,
    learn: Learn = None,
) -> None:
    """Run the live service. Start more workers to scale."""
    from masterystream.service.backends.connections import run
    from masterystream.service.process import serve

    settings = servers.settings(
        partitions=partitions,
        outputs=outputs,
        cache_mb=cache_mb,
        http_host=http_host,
        http_port=http_port,
        learn=learn,
    )
    if not run(serve(settings, choices.engine())):
        raise typer.Exit(1)
