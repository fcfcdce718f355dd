"""Lets a program say that compiling has begun, without importing numba before it is needed."""

from collections.abc import Callable

_waiting: list[Callable[[], None]] = []


def on_first(callback: Callable[[], None]) -> None:
    _waiting[:] = [callback]


def begun() -> None:
    while _waiting:
        _waiting.pop()()
