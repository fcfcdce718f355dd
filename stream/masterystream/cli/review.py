"""`masterystream review`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.options import (
    CatalogColumns,
    CatalogFile,
    Choices,
    Criterion,
    ModelFile,
    PrerequisitesFile,
)
from masterystream.cli.reading_options import Logs, Reading


def review(
    logs: Logs,
    reading: Reading,
    items: Annotated[
        Path | None, typer.Option(help="Write the table of items: .csv, .jsonl or .parquet.")
    ] = None,
    skills: Annotated[Path | None, typer.Option(help="Write the table of skills, likewise.")] = None,
    html: Annotated[
        Path | None, typer.Option(help="Write a page with the learning curves, as one file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    model_file: ModelFile = None,
    catalog: CatalogFile = None,
    catalog_column: CatalogColumns = None,
    prerequisites: PrerequisitesFile = None,
    criterion: Criterion = None,
) -> None:
    """Find items that are miskeyed or tell little, and skills that are not learned."""
    from masterystream.offline.files import STANDARD_OUTPUT, check_outputs
    from masterystream.offline.pages.saving import save_table
    from masterystream.offline.review import review_log
    from masterystream.offline.writing import check_format

    choices = Choices(
        model_file=model_file,
        catalog=catalog,
        catalog_column=catalog_column,
        prerequisites=prerequisites,
        criterion=criterion,
    )
    check_outputs([items, skills, html], [*logs, *choices.files])
    for path in (items, skills):
        check_format(path)
    engine, log = choices.engine(), reading.read(logs, merge_dumps=True)
    with progress("Reviewing"):
        found = review_log(log, engine)
    for path, table in ((items, found.items), (skills, found.skills)):
        if path:
            save_table(table, path)
    if html:
        found.save_html(html, ", ".join(path.name for path in logs))
    if written := [str(path) for path in (items, skills, html) if path not in (None, STANDARD_OUTPUT)]:
        say(f"Wrote {', '.join(written)}.")
    typer.echo(
        json.dumps(found.to_dict(), indent=2) if as_json else found, err=STANDARD_OUTPUT in (items, skills)
    )
