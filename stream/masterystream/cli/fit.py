"""`masterystream fit`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.options import CatalogColumns, ModelName, load_catalog
from masterystream.cli.reading_options import Logs, Reading
from masterystream.core.models.registry import DEFAULT_MODEL


def fit(
    logs: Logs,
    reading: Reading,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    model: ModelName = DEFAULT_MODEL,
    catalog: Annotated[
        Path | None,
        typer.Option(
            envvar="MASTERYSTREAM_CATALOG", help="Gives items' skills, subjects, guess and generated."
        ),
    ] = None,
    catalog_column: CatalogColumns = None,
) -> None:
    """Fit a model on logs. The same answers always give the same file."""
    started = time.monotonic()
    from masterystream.offline.choices import model_for
    from masterystream.offline.evaluation import fit_report
    from masterystream.offline.files import check_outputs
    from masterystream.offline.fitting import fit_training
    from masterystream.offline.fitting.reach import warnings_of
    from masterystream.offline.fitting.training import Training, counted_answers
    from masterystream.offline.reading.report import logged

    check_outputs([output], [*logs, catalog])
    name, items = model_for(None, model).name, load_catalog(catalog, None, catalog_column)
    log = reading.read(logs, merge_dumps=True)
    training, report = Training(counted_answers(log.frame, items)), log.report
    del log  # its frame would stay in memory throughout the fit
    with progress("Fitting", 1.0) as advance:
        fitted = fit_training(training, name, advance)
    fitted.save(output)
    for line in fit_report.lines(training, fitted, report):
        say(line)
    logged(warnings_of(training, fitted, items))
    say(f"Wrote {output} in {time.monotonic() - started:.1f} s.")
