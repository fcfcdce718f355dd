"""Copying and clearing arrays with the C library's routines.

A loop would be vectorised and unrolled at each of its many uses, and numba's own slice assignment allocates.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def _copy(typing: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        given = context.make_array(source)(context, builder, values[0])
        taker = context.make_array(target)(context, builder, values[1])
        cgutils.raw_memmove(builder, taker.data, given.data, given.nitems, given.itemsize)

    is_sound = source.dtype == target.dtype and source.layout == target.layout == "C" and target.mutable
    return (types.void(source, target), generate) if is_sound else None


@intrinsic
def _zero(typing: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(target)(context, builder, values[0])
        cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)

    return (types.void(target), generate) if target.layout == "C" and target.mutable else None


copy_bytes: Callable[[Any, Any], None] = _copy
"""`copy_bytes(source, target)` copies to the start of `target`, which has room and may overlap."""

zero_bytes: Callable[[Any], None] = _zero
