"""The options of every command that reads logs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from masterystream.cli.console import progress, say
from masterystream.core.errors import MasteryError

if TYPE_CHECKING:
    from masterystream.offline.reading import Log, Report

Logs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Tables or JSON events; several are read as one.")
]


@dataclass
class Reading:
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=NAME", help="The column that holds a field, as in student_id=Pupil."),
    ] = None
    skip_bad_rows: Annotated[
        bool,
        typer.Option(
            "--skip-bad-rows", help="Go on past malformed rows, and save them in the current folder."
        ),
    ] = False
    day_first: Annotated[
        bool | None,
        typer.Option(
            "--day-first/--month-first", help="How to read a date such as 01/02/2027.", show_default=False
        ),
    ] = None
    time_unit: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="Of numeric times: seconds, milliseconds or spreadsheet-days."),
    ] = None
    max_score: Annotated[
        float | None, typer.Option(metavar="N", help="The maximum of marks for which the file gives none.")
    ] = None
    minus_one: Annotated[
        str | None, typer.Option(metavar="MEANING", help="What a score of -1 is: wrong or ungraded.")
    ] = None
    separate_quizzes: Annotated[
        bool,
        typer.Option(
            "--separate-quizzes", help="Where questions are columns, put the file's name before each."
        ),
    ] = False
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of text files. Unset: UTF-8.")] = None

    def read(self, paths: list[Path], **more: Any) -> "Log":
        """The logs as one; `more` are further ReadOptions. Bad rows are saved, and the user is told where."""
        from masterystream.offline.reading import ReadOptions, read_log

        given = asdict(self)
        options = ReadOptions(
            column_choices("--column", given.pop("column"), "student_id=Pupil"), **given, **more
        )
        with progress("Reading"):
            log = read_log(paths, options)
        if log.report.bad_rows:
            _save_bad_rows(log.report, paths)
        return log


def column_choices(option: str, choices: list[str] | None, example: str) -> dict[str, str]:
    columns = {}
    for choice in choices or ():
        field, equals, name = choice.partition("=")
        if not equals:
            raise MasteryError(f"{option}: expected FIELD=NAME, as in {example}, got {choice!r}.")
        columns[field.strip()] = name
    return columns


def _save_bad_rows(report: "Report", logs: list[Path]) -> None:
    from masterystream.offline.files import check_outputs, whole_file

    path = Path(f"{logs[0].name}.bad-rows.jsonl")
    check_outputs([path], logs)
    with whole_file(path) as draft, draft.open("w", encoding="ascii") as file:
        file.writelines(json.dumps(asdict(row)) + "\n" for row in report.bad_rows)
    say(f"Bad rows skipped: {len(report.bad_rows):,}, saved in {path}. The first is {report.bad_rows[0]}.")
