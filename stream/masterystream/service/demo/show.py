"""Running the demo: live for someone at a terminal, or straight through to its last picture."""

import asyncio
import sys

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from masterystream.offline.learning.limits import next_fit
from masterystream.service.demo.sources import Source, play_until
from masterystream.service.demo.stage import Stage
from masterystream.service.demo.terminal import LINES_AROUND, picture

_FULL_BATCH = 5_000
_FRAME_SECONDS = 0.5
_STUDENTS_PRINTED = 30


async def run_through(stage: Stage, source: Source, answers: int | None, console: Console) -> None:
    total = sys.maxsize if answers is None else answers
    while (before := stage.answers) < total:
        await play_until(stage, source, min(total, next_fit(before)), _FULL_BATCH)
        if stage.answers == before:
            break
        await stage.learn()
    console.print(await picture(stage, console.width, _STUDENTS_PRINTED), Text(stage.learning))


async def stay_up(stage: Stage, source: Source, console: Console) -> None:
    """Until interrupted. The dashboard is still served once the answers run out."""
    await play_until(stage, source, source.head_start, _FULL_BATCH)
    with Live(console=console, auto_refresh=False) as live:
        while True:
            playing = await source.advance(stage, round(source.answers_a_second * _FRAME_SECONDS))
            state = "" if playing else "Every answer has been played. "
            footer = Text.assemble(state, "Dashboard: ", (stage.url, "bold underline"), "   Ctrl-C ends it.")
            grid = await picture(stage, console.width, console.height - LINES_AROUND - 1)
            live.update(Group(grid, Text(stage.learning), footer), refresh=True)
            await asyncio.sleep(_FRAME_SECONDS)
