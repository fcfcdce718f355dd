"""What commands say beside their results. All of it goes to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from masterystream.core import compiling


def say(text: str) -> None:
    typer.echo(text, err=True)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar, shown on a terminal only. Call what it gives with each further amount done."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


def announce_compiling() -> None:
    compiling.on_first(
        lambda: say("Compiling for this machine, which takes a while. Later runs of this command skip it.")
    )
