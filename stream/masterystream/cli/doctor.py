"""`masterystream doctor`."""

import typer

from masterystream.cli.options import Choices
from masterystream.cli.service_options import Servers
from masterystream.core.errors import MasteryError


def doctor(choices: Choices, servers: Servers) -> None:
    """Check the servers, topics, model and catalog, and say how to fix what is wrong."""
    from masterystream.service.backends.connections import run
    from masterystream.service.ops.doctor import Finding, examine_engine, examine_servers

    settings = servers.settings()
    levels = set()

    def show(finding: Finding) -> None:
        levels.add(finding.level)
        typer.echo(f"{finding.level:<8} {finding.text}")

    async def examine() -> None:
        given = None
        try:
            for finding in examine_engine(given := choices.engine()):
                show(finding)
        except (MasteryError, OSError) as error:
            show(Finding("problem", str(error)))
        async for finding in examine_servers(settings, given):
            show(finding)

    run(examine())
    if "problem" in levels:
        raise typer.Exit(1)
