"""`masterystream compare`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.options import CatalogColumns
from masterystream.cli.reading_options import Logs, Reading, column_choices

if TYPE_CHECKING:
    from masterystream.offline.reading import Log


def compare(
    logs: Logs,
    reading: Reading,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "--model-file",
            metavar="NAME|FILE",
            help="A model to fit on the log, or a model file to score as it is. Unset: adaptive.",
        ),
    ] = None,
    criterion: Annotated[list[float] | None, typer.Option(help="The p_skill that is mastery.")] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|COLUMN",
            help="The skills: a table of items, a column of the log, or `log` for its own.",
        ),
    ] = None,
    catalog: Annotated[list[Path] | None, typer.Option(help="A table of items.")] = None,
    catalog_column: CatalogColumns = None,
    prerequisites: Annotated[list[Path] | None, typer.Option(help="A table of the catalog's skills.")] = None,
    folds: Annotated[int, typer.Option(help="Folds of students, for the models that are fitted.")] = 2,
    seed: Annotated[int, typer.Option(help="Another seed gives other folds.")] = 0,
    changes: Annotated[Path | None, typer.Option(help="Write each verdict gained or lost.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Show what two models, criteria or taggings do differently. Give twice what differs: first A, then B."""
    from masterystream.offline.comparison.sides import compare_sides, sides_of
    from masterystream.offline.files import check_outputs
    from masterystream.offline.pages.saving import save_table
    from masterystream.offline.writing import check_format

    named = [*(model or ()), *(tags or ()), *(catalog or ()), *(prerequisites or ())]
    check_outputs([changes], [*logs, *map(Path, named)])
    check_format(changes)
    sides = sides_of(
        model=model,
        catalog=catalog,
        prerequisites=prerequisites,
        criterion=criterion,
        tags=tags,
        catalog_columns=column_choices("--catalog-column", catalog_column, "skills=Topic"),
    )

    def read(column: str | None) -> "Log":
        columns = [*(reading.column or ()), *([f"skills={column}"] if column else [])]
        return replace(reading, column=columns).read(logs, merge_dumps=True)

    with progress("Comparing", 1) as advance:
        found = compare_sides(read, sides, folds, seed, advance)
    if changes:
        save_table(found.changes, changes)
        say(f"Wrote {changes}.")
    typer.echo(json.dumps(found.to_dict(), indent=2) if as_json else found, err=changes == Path("-"))
