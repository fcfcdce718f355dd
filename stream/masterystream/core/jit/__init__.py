"""How the per-answer loops are compiled."""

import gc
import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, event
from numba.extending import intrinsic

from masterystream.core import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

Record: TypeAlias = Any
"""One row of a structured array. Compiled code reads and writes its fields as attributes."""

Array: TypeAlias = np.ndarray[Any, Any]

wide = cast(Callable[[Any], int], np.int64)
"""As a plain 64-bit integer. numba compiles a kernel anew for each width of integer, and for each literal."""

# Kernels allocate nothing, so reference counts on the arrays they pass around would be pure cost.
# `_nrt` is private to numba, which is why pyproject.toml bounds its version.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A call copies every array's descriptor, which would be half of the step's time.
_KERNEL_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


class _CompileListener(event.Listener):
    """Says when our code begins to compile, and pauses the collector, which would add a tenth to the time."""

    def __init__(self) -> None:
        self._paused_for: Any = None

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("masterystream"):
            compiling.begun()
            if gc.isenabled():
                gc.disable()
                self._paused_for = started.data["dispatcher"]

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._paused_for:
            self._paused_for = None
            gc.enable()


event.register("numba:compile", _CompileListener())


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(**_KERNEL_OPTIONS)(function))


def routine(function: Function) -> Function:
    """A kernel that stays a function of its own, because it is large or seldom called."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """A kernel copied into its callers, for what numba cannot return: a slice, or a tuple with a record.

    It also suits a large kernel with few callers, whose callees would otherwise be optimised once more.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def dispatch(kernels: Mapping[int, Callable[..., Any]]) -> Callable[..., Any]:
    """For compiled code: `call(code, *arguments)` runs the kernel filed under `code`, which must be there.

    Every argument must be given, since a kernel's defaults are not filled in.
    It compiles to a switch in the caller. A kernel in between would have each callee optimised once more.
    """
    distinct = list(dict.fromkeys(kernels.values()))

    @intrinsic
    def call(typing: Any, code: Any, *arguments: Any) -> Any:
        signatures = [typing.resolve_function_type(numba.typeof(each), arguments, {}) for each in distinct]
        returned = typing.unify_types(*(signature.return_type for signature in signatures))

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            given = cgutils.unpack_tuple(builder, values[1])
            blocks, end = (
                {each: builder.append_basic_block() for each in distinct},
                builder.append_basic_block(),
            )
            switch = builder.switch(values[0], blocks[distinct[-1]])
            for number, each in kernels.items():
                switch.add_case(number, blocks[each])
            for each, signature in zip(distinct, signatures, strict=True):
                builder.position_at_end(blocks[each])
                value = context.get_function(numba.typeof(each), signature)(builder, given)
                builder.store(context.cast(builder, value, signature.return_type, returned), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return returned(numba.int64, numba.types.StarArgTuple.from_types(arguments)), generate

    call.frozen = tuple(kernels.items())
    return cast(Callable[..., Any], call)


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk. Define it below all that it calls."""
    # numba notices edits to this function's own file only; the name makes it notice its callees' too.
    digest = hashlib.sha256(repr((_KERNEL_OPTIONS, _definition(function, {}))).encode()).hexdigest()
    function.__qualname__ += f"_{digest[:12]}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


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


def _definition(value: Any, visited: dict[Any, int]) -> Any:
    """All that compiling `value` freezes: its code, and the kernels and constants that it names."""
    if isinstance(value, ModuleType):
        return None  # what is used of it is found by name, below
    value = getattr(value, "frozen", getattr(value, "__wrapped__", value))  # a kernel's Python function
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, EnumType):
        return [(name, member.value) for name, member in cast(Any, value).__members__.items()]
    if isinstance(value, tuple):
        return [_definition(each, visited) for each in value]
    if isinstance(value, int | float | str | bytes | Enum | np.dtype | np.generic):
        return value
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _definition(value.co_consts, visited)
    if not isinstance(value, FunctionType):
        return getattr(value, "_fields", None)
    if value in visited:
        return "function", visited[value]
    visited[value] = len(visited)
    code = value.__code__
    named = [value.__globals__.get(name) for name in code.co_names]
    named += [cell.cell_contents for cell in value.__closure__ or ()]
    modules = [module for module in named if getattr(module, "__package__", None) and _is_ours(module)]
    named += [getattr(module, name, None) for module in modules for name in code.co_names]
    return _definition((code, value.__defaults__, *named), visited)


def _is_ours(module: Any) -> bool:
    return bool(module.__package__.startswith("masterystream"))
