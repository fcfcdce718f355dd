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
) -> None:
    """Score a model file on a log. Without one, split the students, and fit and compare every model."""
    from masterystream.offline.evaluation import evaluate_log
    from masterystream.offline.files import check_outputs

    check_outputs([html], [*logs, *choices.files])
    engine = choices.engine()
    log = reading.read(logs)
    with progress("Evaluating", 1) as advance:
        found = evaluate_log(log, engine, choices.model_file is None, advance)
    if html:
        found.save_html(html, ", ".join(path.name for path in logs))
        say(f"Wrote {html}.")
    typer.echo(json.dumps(found.to_dict(), indent=2) if as_json else found)
