"""`masterystream simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import progress, say


def simulate(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The log: .csv, .jsonl or .parquet. Unset: standard output."),
    ] = Path("-"),
    cohort: Annotated[
        str, typer.Option(metavar="NAME", help="classroom, rates, paper, pooled, jumps or forgetting.")
    ] = "classroom",
    students: Annotated[int, typer.Option(help="How many students.")] = 500,
    answers: Annotated[int | None, typer.Option(help="Answers by each. Unset: the cohort's own.")] = None,
    skills: Annotated[int | None, typer.Option(help="How many skills. Unset: the cohort's own.")] = None,
    items: Annotated[int, typer.Option(help="Items for each skill.")] = 30,
    seed: Annotated[int, typer.Option(help="Another seed gives other students on the same course.")] = 0,
    catalog_output: Annotated[
        Path | None, typer.Option(help="Also write the course's items, as a table for --catalog.")
    ] = None,
) -> None:
    """Write a log of simulated students, with the true chance of each answer."""
    from masterystream.offline.files import check_outputs
    from masterystream.offline.simulation import Simulation
    from masterystream.offline.simulation.course import CATALOG_COLUMNS
    from masterystream.offline.writing import check_format, writing

    check_outputs([output, catalog_output])
    check_format(catalog_output)
    simulation = Simulation(cohort, students, answers, skills, items, seed)
    total = students * simulation.answers
    with progress("Simulating", total) as advance:
        simulation.write(output, advance)
    if catalog_output:
        with writing(catalog_output, CATALOG_COLUMNS) as catalog:
            catalog.write_frame(simulation.course.table())
    say(f"Simulated {total:,} answers by {students:,} students.")
