"""`masterystream evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli import options
from masterystream.cli.console import progress, say
from masterystream.cli.reading_options import Logs, Reading, reads_logs


@reads_logs
def evaluate(
    logs: Logs,
    reading: Reading,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a report with plots, as one file.")] = None,
    model_file: options.ModelFile = None,
    model: options.ModelName = None,
    catalog: options.CatalogFile = None,
    prerequisites: options.PrerequisitesFile = None,
    criterion: options.Criterion = None,
    policy: options.Policy = "practice",
) -> None:
    """Score a model file on a log. Without one, split the students, and fit and compare every model."""
    from masterystream.offline.choices import engine_for
    from masterystream.offline.evaluation import evaluate_log
    from masterystream.offline.files import check_outputs

    check_outputs([html], [*logs, model_file, catalog, prerequisites])
    engine = engine_for(
        model_file, catalog, model_name=model, prerequisites=prerequisites, criterion=criterion, policy=policy
    )
    log = reading.read(logs)
    with progress("Evaluating", 1) as advance:
        found = evaluate_log(log, engine, model_file is None, advance)
    if html:
        found.save_html(html, ", ".join(path.name for path in logs))
        say(f"Wrote {html}.")
    typer.echo(json.dumps(found.to_dict(), indent=2) if as_json else found)
