"""Finds each model's kernel for a verb, such as `predict`, by its name in the model's module."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from masterystream.core.jit import dispatch
from masterystream.core.models.registry import MODELS


def by_model(verb: str, default: Callable[..., Any]) -> Callable[..., Any]:
    """`call(code, *arguments)` runs the verb of the model with that code, or `default` if it has none."""
    modules = {row.code: import_module(f"{__package__}.{row.module}") for row in MODELS.values()}
    return dispatch({code: getattr(module, verb, default) for code, module in modules.items()})
