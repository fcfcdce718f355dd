"""`masterystream export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.service_options import Servers, Student
from masterystream.core.errors import MasteryError

if TYPE_CHECKING:
    from masterystream.core.engine import Engine
    from masterystream.core.state.students import Students

# Release 0.1 had to be told the workers' configuration, which the app now keeps.
_Ignored = Annotated[str | None, typer.Option(hidden=True)]


def export(
    student: Student,
    servers: Servers,
    history: Annotated[
        bool, typer.Option("--history", help="Give the student's records, which `replay` and `publish` take.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="With --history: a .jsonl, .csv or .parquet file.")
    ] = None,
    model_file: _Ignored = None,
    catalog: _Ignored = None,
    prerequisites: _Ignored = None,
    criterion: _Ignored = None,
) -> None:
    """Print what the state holds of a student, as JSON."""
    from masterystream.service.backends.connections import connected_store, engine_in_force, run

    if output and not history:
        raise MasteryError("--output is for the records that --history gives. Give that too.")
    settings = servers.settings()

    async def read() -> tuple["Engine", "Students"]:
        async with connected_store(settings) as store:
            engine = await engine_in_force(store)
            students = await store.load(engine.new_students(), [student])
            await store.name_items_of(engine, students, student)
            return engine, students

    engine, students = run(read())
    if not (held := students.view(student)) or not held.head["records"]:
        raise MasteryError(f"App {settings.app_id} holds nothing of {student!r}: unknown, or erased.")
    if history:
        _write_history(engine, students, student, output or Path("-"))
    else:
        _print_summary(engine, students, student)


def _print_summary(engine: "Engine", students: "Students", student: str) -> None:
    from masterystream.events.outputs import history, views

    belief, summary = views.belief(engine, students, student), history.summary(engine, students, student)
    if belief is None or summary is None:
        raise MasteryError(f"No answer of {student!r} is counted. --history gives their other records.")
    typer.echo(json.dumps({**belief, **summary}, indent=2))


def _write_history(engine: "Engine", students: "Students", student: str, output: Path) -> None:
    from typing import TypedDict

    from masterystream.events.inputs.dumps import RECORD_COLUMNS
    from masterystream.events.outputs import history
    from masterystream.offline.writing import columns_of, writing

    records = history.exported(engine, students, student)
    with writing(output, columns_of(TypedDict("Record", RECORD_COLUMNS))) as writer:  # type: ignore[operator]
        writer.write_rows(records)
    say(f"Exported {len(records):,} records of {student!r}.")
    if history.is_carried(students.view(student)):  # type: ignore[arg-type]
        say("The student's answers under release 0.1 are not among them: it kept only what they led to.")
