"""The `masterystream` command."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any

import typer

from masterystream.cli.console import announce_compiling
from masterystream.cli.groups import ungrouped
from masterystream.core.errors import MasteryError

# Each is the function of that name in the module of that name.
COMMANDS = [
    "demo",
    "inspect",
    "fit",
    "replay",
    "evaluate",
    "review",
    "compare",
    "simulate",
    "reproduce",
    "worker",
    "apply",
    "models",
    "recompute",
    "publish",
    "dump",
    "doctor",
    "export",
    "merge",
    "erase",
    "accept_gap",
]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich would double the time that --help takes
    pretty_exceptions_enable=False,  # they would print local variables, secrets among them
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"masterystream {version('masterystream')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Answers in; beliefs, mastery and the next task out."""


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        announce_compiling()
        try:
            command(**options)
        except BrokenPipeError:
            raise  # typer ends quietly, as `| head` expects
        except (MasteryError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None

    return run


for _name in COMMANDS:
    _command = getattr(import_module(f"masterystream.cli.{_name}"), _name)
    app.command(_name.replace("_", "-"))(_with_plain_errors(ungrouped(_command)))
