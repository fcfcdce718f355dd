"""Passing many arrays to a kernel as one pointer.

numba passes an array as seven words, and a tuple of arrays as all of theirs. Spelling those out at every call
took most of the time that compiling the step did. These two types read an array only where it is used.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model
from numba.np.arrayobj import populate_array

_T = TypeVar("_T")


class _Reference(types.Type):
    """A named tuple on the stack of the function that called `by_reference`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target})")

    def field(self, name: str) -> Any:
        member = self.target[self.target.fields.index(name)]
        return _Reference(member) if isinstance(member, types.BaseNamedTuple) else member


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@intrinsic
def _by_reference(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Reference(value)(value), generate


by_reference: Callable[[_T], _T] = _by_reference
"""For an entry point: a named tuple with the same fields, which costs nothing to pass on. Never return it."""


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    member = cgutils.gep_inbounds(builder, pointer, 0, reference.target.fields.index(name))
    return member if isinstance(reference.field(name), _Reference) else builder.load(member)


class _Sections(types.Type):
    """A head record and the arrays that follow it in a buffer: see `sections_of`."""

    def __init__(self, names: Sequence[str], rows: Sequence[Any], block: Any) -> None:
        self.names, self.rows, self.block = tuple(names), tuple(rows), block
        super().__init__(f"sections({', '.join(names)})")

    @property
    def key(self) -> Any:
        return self.names, self.rows, self.block

    def field(self, name: str) -> Any:
        place = self.names.index(name)
        return types.Array(self.rows[place], 1, "C") if place else self.rows[0]


@register_model(_Sections)
class _SectionsModel(models.StructModel):
    def __init__(self, manager: Any, sections: _Sections) -> None:
        super().__init__(
            manager, sections, [("buffer", types.CPointer(types.uint8)), ("block", sections.block)]
        )


def sections_of(shape: type[_T], rows: Sequence[np.dtype[Any]]) -> Callable[[Any, Any], _T]:
    """For compiled code: `call(buffer, block)` has the fields of `shape`, a head and then its sections.

    `block.offset` is where the head starts, and `block.ends`, of 32 bits, where each section ends after that.
    Both are read at each use, so the result follows a block that moves.
    """
    names, kinds = cast(Any, shape)._fields, [*map(from_dtype, rows)]

    @intrinsic
    def call(typing: Any, buffer: Any, block: Any) -> Any:
        sections = _Sections(names, kinds, block)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            start = context.make_array(buffer)(context, builder, values[0]).data
            return cgutils.make_anonymous_struct(builder, [start, values[1]])

        return sections(buffer, block), generate

    call.frozen = names, tuple(rows), _read_section
    return cast(Callable[[Any, Any], _T], call)


@lower_getattr_generic(_Sections)
def _read_section(context: Any, builder: Any, sections: _Sections, value: Any, name: str) -> Any:
    buffer, block = cgutils.unpack_tuple(builder, value, 2)
    place, word = sections.names.index(name), cgutils.intp_t

    def read(field: str, kind: Any, index: int = 0) -> Any:
        first = cgutils.get_record_member(builder, block, sections.block.offset(field), kind)
        return builder.load(builder.gep(first, [word(index)]))

    def end_of(section: int) -> Any:
        return (
            builder.sext(read("ends", cgutils.int32_t, section - 1), word)
            if section
            else word(sections.rows[0].size)
        )

    head = builder.gep(buffer, [read("offset", word)])
    if place == 0:
        return builder.bitcast(head, context.get_value_type(sections.rows[0]))
    array, start = context.make_array(sections.field(name))(context, builder), end_of(place - 1)
    size = word(context.get_abi_sizeof(context.get_data_type(sections.rows[place])))
    count = builder.udiv(builder.sub(end_of(place), start), size)
    data = builder.bitcast(builder.gep(head, [start]), array.data.type)
    populate_array(array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


class _Fields(AttributeTemplate):
    def generic_resolve(self, holder: Any, name: str) -> Any:
        return holder.field(name)


for _key in (_Reference, _Sections):
    infer_getattr(type(f"{_key.__name__}Fields", (_Fields,), {"key": _key}))
