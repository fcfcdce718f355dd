"""`masterystream evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.options import Choices
from masterystream.cli.reading_options import Logs, Reading


def evaluate(
    logs: Logs,
    choices: Choices,
    reading: Reading,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a report with plots, as one file.")] = None,
    split: Annotated[
        str,
        typer.Option(metavar="NAME", help="Score other students, or the latest answers: students or time."),
    ] = "students",
    folds: Annotated[
        int | None,
        typer.Option(help="Score every student, in this many folds. Unset: score a fifth of them."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed scores other students.")] = 0,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give calibration and verdicts by its values.")
    ] = None,
) -> None:
    """Score a model file on a log. Without one, split the log, and fit and compare every model."""
    from masterystream.offline.evaluation import Plan, evaluate_log
    from masterystream.offline.files import check_outputs

    check_outputs([html], [*logs, *choices.files])
    plan, engine = Plan(split, folds, seed, by), choices.engine()
    log = reading.read(logs, keep=[by] if by else [], merge_dumps=True)
    with progress("Evaluating", 1) as advance:
        found = evaluate_log(log, engine, choices.model_file is None, plan, advance)
    if html:
        found.save_html(html, ", ".join(path.name for path in logs))
        say(f"Wrote {html}.")
    typer.echo(json.dumps(found.to_dict(), indent=2) if as_json else found)
