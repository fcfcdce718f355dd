"""`masterystream reproduce`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import progress, say


def reproduce(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the figures.")] = Path(
        "reproduction"
    ),
    study: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="rates, paper or pooled; repeatable. Unset: all.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as adaptive or exact; repeatable. Unset: all."),
    ] = None,
    students: Annotated[
        int, typer.Option(min=10, max=100_000, help="Students to fit on, and as many to follow.")
    ] = 3_000,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Another seed gives other students.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Rerun the background texts' experiments, and draw their figures."""
    from masterystream.offline.studies import reproduction
    from masterystream.offline.studies.timing import METHODS, STUDIES, check_names

    studies, methods = study or list(STUDIES), method or list(METHODS)
    check_names(studies, methods)
    output.mkdir(parents=True, exist_ok=True)
    with progress("Studying", len(studies) * len(methods)) as advance:
        results = reproduction.reproduce(studies, methods, students, seed, advance)
    typer.echo(json.dumps(results.to_dict(), indent=2) if as_json else "\n".join(results.lines()))
    results.draw(output)
    say(f"The figures are in {output}.")
