"""Options that several commands share. A dataclass declares them, and a command takes it as one parameter."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any


def ungrouped(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it: with each group's fields in the group's place, after its own options."""
    declared = signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in declared.items()
        if is_dataclass(parameter.annotation)
    }
    parameters = [parameter for name, parameter in declared.items() if name not in groups]
    for group in groups.values():
        parameters += signature(group).parameters.values()

    def run(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(*(options.pop(field.name) for field in fields(group)))
        command(**options)

    run.__doc__ = command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    )
    return run
