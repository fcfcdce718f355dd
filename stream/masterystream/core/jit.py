"""How the per-answer loops are compiled."""

import hashlib
from collections.abc import Callable, Mapping
from enum import EnumType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from masterystream.core import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

Record: TypeAlias = Any
"""One row of a structured array. Compiled code reads and writes its fields as attributes."""

Array: TypeAlias = np.ndarray[Any, Any]

wide = cast(Callable[[Any], int], np.int64)
"""As a plain 64-bit integer. numba compiles a kernel anew for each width of integer, and for each literal."""

# Kernels allocate nothing, so reference counts on the arrays they pass around would be pure cost.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A call copies every array's descriptor, which would be half of the step's time.
_KERNEL_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


class _Herald(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("masterystream"):
            compiling.begun()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Herald())


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(**_KERNEL_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel copied into its callers, for what numba cannot return: a slice, or a tuple with a record.

    It also suits a large kernel with few callers, whose callees would otherwise be optimised once more.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def dispatch(kernels: Mapping[int, Function]) -> Callable[..., Any]:
    """One kernel for a table of them: `call(code, *arguments)` runs the one filed under `code`.

    The code must be in the table. Compiled code cannot hold functions in a dict, so this chains tests.
    """
    codes: dict[Any, int] = {}  # a bit for each code that a kernel serves
    for code, function in kernels.items():
        codes[function] = codes.get(function, 0) | 1 << code
    *others, last = codes

    def last_resort(code: int, *arguments: Any) -> Any:
        return last(*arguments)

    chain = _named_kernel(last_resort, last)
    for function in reversed(others):
        chain = _either(codes[function], function, chain)
    return chain


def _either(codes: int, function: Any, otherwise: Any) -> Any:
    def either(code: int, *arguments: Any) -> Any:
        return function(*arguments) if codes >> code & 1 else otherwise(code, *arguments)

    return _named_kernel(either, function)


def _named_kernel(link: Any, callee: Any) -> Any:
    """Machine code is linked by name, so each link of a chain needs a name of its own."""
    link.__qualname__ = f"{link.__name__}.{callee.__module__}.{callee.__qualname__}"
    return kernel(link)


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk. Define it below all that it calls."""
    # numba notices edits to this function's own file only; the name makes it notice its callees' too.
    digest = hashlib.sha256(repr((_KERNEL_OPTIONS, _definition(function, set()))).encode()).hexdigest()
    function.__qualname__ += f"_{digest[:12]}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def with_fixed_types(entry: Function) -> Function:
    """An entry point that takes the argument types of its first call for granted from then on.

    Checking the types of two dozen arrays on every call would take several times longer than one answer does.
    """
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = cast(Any, entry).compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(Function, call)


def _definition(value: Any, seen: set[Any]) -> Any:
    """All that compiling `value` freezes: its code, and the kernels and constants that it names."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, EnumType):
        return [(name, member.value) for name, member in value.__members__.items()]
    if isinstance(value, int | float | tuple | np.dtype | np.generic):
        return value
    if not hasattr(value, "__code__") or value in seen:
        return getattr(value, "_fields", None)
    seen.add(value)
    code = value.__code__
    named = [value.__globals__.get(name) for name in code.co_names]
    named += [cell.cell_contents for cell in value.__closure__ or ()]
    modules = [module for module in named if getattr(module, "__package__", None) and _is_ours(module)]
    named += [getattr(module, name, None) for module in modules for name in code.co_names]
    return code.co_code, code.co_consts, code.co_names, [_definition(each, seen) for each in named]


def _is_ours(module: Any) -> bool:
    return bool(module.__package__.startswith("masterystream"))
