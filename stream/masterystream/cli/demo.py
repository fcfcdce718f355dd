"""`masterystream demo`."""

import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from masterystream.cli.console import say
from masterystream.cli.options import Choices
from masterystream.cli.reading_options import Reading
from masterystream.cli.service_options import HttpPort, Learn

_CLASS_SIZE = 20
_ANSWERS_UNWATCHED = 1_200


def demo(
    choices: Choices,
    reading: Reading,
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG...]", help="Play these instead of a simulated class.")
    ] = None,
    answers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Play this many answers at full speed, and end.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another number gives another class.")] = 1,
    http_port: HttpPort = None,
    learn: Learn = None,
) -> None:
    """Watch a simulated class go through the real agents. It needs no servers.

    In a terminal it stays up, with a dashboard, until Ctrl-C. Otherwise it ends by itself.
    """
    from rich.console import Console

    from masterystream.offline.reading.entries import entries_of
    from masterystream.service.backends.connections import run
    from masterystream.service.demo.classroom import Classroom
    from masterystream.service.demo.course import fractions_course
    from masterystream.service.demo.show import run_through, stay_up
    from masterystream.service.demo.sources import RecordedClass, SimulatedClass, Source
    from masterystream.service.demo.stage import staged

    engine = choices.engine(None if logs else fractions_course())
    watched = answers is None and sys.stdout.isatty()
    source: Source
    if logs:
        frame = reading.read(logs).frame
        source = RecordedClass(entries_of(frame), frame.height)
    else:
        assert engine.catalog is not None
        source = SimulatedClass(Classroom(engine.catalog, _CLASS_SIZE, seed))
        answers = answers or _ANSWERS_UNWATCHED
        say(f"{_CLASS_SIZE} simulated students answer the tasks that the agents recommend to them.")

    async def perform() -> None:
        async with staged(engine, source.outputs, http_port=http_port, learn=learn) as stage:
            if watched:
                await stay_up(stage, source, Console())
            else:
                await run_through(stage, source, answers, Console())
                say("Run it in a terminal, without --answers, to keep it up with its dashboard.")

    with suppress(KeyboardInterrupt) if watched else nullcontext():
        run(perform())
