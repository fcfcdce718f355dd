"""`masterystream inspect`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.cli.reading_options import Logs, Reading

if TYPE_CHECKING:
    from masterystream.offline.reading import Report


def inspect(
    logs: Logs, reading: Reading, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show what is read from a log, and what is left out and why."""
    from masterystream.offline.reading.logs.counting import repeats
    from masterystream.offline.reading.warnings import many_repeats

    log = reading.read(logs)
    report, repeated = log.report, repeats(log.frame)
    report.warn(many_repeats(repeated, report.answers))
    values = report.as_dict() | {"repeats": repeated}
    typer.echo(json.dumps(values, indent=2) if as_json else "\n".join(_lines(report)))


def _lines(report: "Report") -> Iterator[str]:
    from masterystream.offline.reading.fields.columns import listing

    for file in report.files:
        yield f"{file.file}: {file.format}"
        yield from (f"  {field:<12} from {listing(names)}" for field, names in file.columns.items())
        if file.unused_columns:
            yield f"  not used: {listing(file.unused_columns)}"
        yield from (f"  {note}" for note in file.notes)
        yield ""
    counts = {
        "rows": report.rows,
        "answers that count": report.answers,
        "duplicates": report.duplicates,
        **{f"skipped: {reason}": count for reason, count in report.skipped.most_common()},
    }
    yield from (f"{count:>12,}  {name}" for name, count in counts.items())
    if report.answers:
        yield f"\nStudents: {report.students:,}. Items: {report.items:,}. Skills: {report.skills:,}."
        yield f"Mean score: {report.score_sum / report.answers:.3f}."
        yield f"From {report.first_time} to {report.last_time}." if report.first_time else "No dates."
        if not report.skills:
            yield f"No answer names a skill: give a --catalog later{report.or_a_skills_column}."
