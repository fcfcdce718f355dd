"""`masterystream replay`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.options import Choices
from masterystream.cli.reading_options import Logs, Reading

if TYPE_CHECKING:
    from masterystream.core.engine import Engine
    from masterystream.offline.reading import Report
    from masterystream.offline.replay import Summary


def replay(
    logs: Logs,
    choices: Choices,
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The events; - is standard output.")
    ] = None,
    predictions: Annotated[Path | None, typer.Option(help="A row for each counted answer.")] = None,
    students: Annotated[Path | None, typer.Option(help="A final row for each student and skill.")] = None,
    state: Annotated[
        Path | None, typer.Option(help="Continue from the students in this file, and save them to it.")
    ] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Refit the model as the answers grow, as a worker does.")
    ] = False,
) -> None:
    """Run logs through the same step as the live service. Outputs are .jsonl, .csv or .parquet."""
    started = time.monotonic()
    from masterystream.offline.files import check_outputs
    from masterystream.offline.learning.plan import Given, plan_for
    from masterystream.offline.predictions import with_sources
    from masterystream.offline.replay import COLUMNS, Sinks, replay_frame
    from masterystream.offline.state_file import state_file
    from masterystream.offline.writing import check_format, writing

    paths = [output, predictions, students]
    check_outputs([*paths, state], [*logs, *choices.files])
    for path in paths:
        check_format(path)
    given = Given(choices.given_model(), choices.given_catalog(), choices.rules)
    with ExitStack() as stack:
        # The state is saved last: if anything fails before that, the same command gives the same events.
        stored = stack.enter_context(state_file(state, write=True)) if state else None
        log = with_sources(reading.read(logs, source_rows=predictions is not None))
        plan = plan_for(log, given, learn, lambda answers, found: say(f"After {answers:,} answers: {found}"))
        writers = [
            stack.enter_context(writing(path, columns)) if path else None
            for path, columns in zip(paths, COLUMNS, strict=True)
        ]
        with progress("Replaying", log.frame.height) as advance:
            summary = replay_frame(plan, Sinks(*writers), stored, advance)

    if plan.engines[1:]:
        say(f"{len(plan.engines)} configurations were in force in turn, lastly {plan.engines[-1].config}.")
    for line in _summary_lines(summary, log.report, plan.engines[-1]):
        say(line)
    written = ", ".join(str(path) for path in (*paths, state) if path)
    seconds = time.monotonic() - started
    say(f"Wrote {written} in {seconds:.1f} s." if written else "Nothing was written: add -o events.jsonl.")


def _summary_lines(summary: "Summary", report: "Report", engine: "Engine") -> Iterator[str]:
    from masterystream.core.results import Cause, Outcome
    from masterystream.events.inputs.kinds import BY_TYPE
    from masterystream.events.inputs.outcomes import REJECTIONS
    from masterystream.offline.reading.fields.layouts import DUMP

    outcomes, fitted = summary.outcomes, bool(engine.model.item_skills)
    yield (
        f"Counted {outcomes[Outcome.COUNTED]:,} answers of {summary.students:,} students "
        f"with {engine.model.name} ({'fitted' if fitted else 'built-in priors'}). "
        f"Skills now mastered: {summary.mastered:,}."
    )
    dropped = 0 if report.format == DUMP.name else report.duplicates  # a dump's are left for the step to find
    if late := summary.causes[Cause.LATE]:
        yield f"Of those, {late:,} came late and took their places by time."
    applied = {"corrections": summary.causes[Cause.CORRECTED], "voids": summary.causes[Cause.VOIDED]}
    applied |= {"other records": outcomes[Outcome.APPLIED] - sum(applied.values())}
    yield from _counts("Applied", {**applied, "erasures": outcomes[Outcome.ERASURE]})
    # The reader counts these as no answers, but only the step knows what became of them.
    skipped = {why: n for why, n in report.skipped.items() if why not in (*BY_TYPE, "erasure", "voided")}
    left_out = {"duplicates": dropped + outcomes[Outcome.DUPLICATE], "void": outcomes[Outcome.VOID]}
    yield from _counts("Not counted", left_out | skipped)
    for outcome, rejection in REJECTIONS.items():
        if outcomes[outcome]:
            yield f"Refused {outcomes[outcome]:,} as {rejection.cause}. {rejection.message}"
    if skill_less := outcomes[Outcome.COUNTED] - summary.with_skills:
        yield f"No skill is known for {skill_less:,} answers: give a --catalog{report.or_a_skills_column}."
    if (fitted or engine.catalog) and (summary.unknown_items or summary.unknown_skills):
        yield (
            f"Unknown to model and catalog: the item of {summary.unknown_items:,} answers, "
            f"and a skill of {summary.unknown_skills:,}."
        )


def _counts(heading: str, counts: dict[str, int]) -> Iterator[str]:
    if any(counts.values()):
        yield f"{heading}: {', '.join(f'{count:,} {what}' for what, count in counts.items() if count)}."
