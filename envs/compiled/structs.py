"""C structures that Python fills in through NumPy, and that compiled code reads by name.

In compiled code a structure is a pointer, as in C: `shape.size` is a field, and `shapes[3]` the
fourth of an array.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from ...foreign import numba as numba_parts

_BYTE = ir.IntType(8)
_WORD = ir.IntType(64)


class Array(NamedTuple):
    """A field that holds `count` items."""

    item: Any
    count: int  # type: ignore[assignment]


class Pointer(NamedTuple):
    """A field that holds the address of some items."""

    item: Any


class Span(NamedTuple):
    """A field that holds an address and a length, and that compiled code sees as an array."""

    item: Any


def span(array: np.ndarray) -> tuple[int, int]:
    """Returns an array's address and length, for a Span field. The caller keeps it alive."""
    assert array.flags.c_contiguous
    return array.ctypes.data, array.size


class Struct(types.Type):
    """A C structure, whose fields are Numba numbers, lanes, Structs, Arrays, Pointers or Spans."""

    def __init__(self, name: str, /, **fields: Any) -> None:
        super().__init__(name)
        self.fields = fields
        self.dtype = np.dtype([(key, _dtype(kind)) for key, kind in fields.items()], align=True)

    def offset(self, field: str) -> int:
        return self.dtype.fields[field][1]  # type: ignore[index]

    def zeros(self, count: int = 1) -> np.ndarray:
        return np.zeros(count, self.dtype)


register_model(Struct)(models.OpaqueModel)


def _dtype(kind: Any) -> np.dtype[Any]:
    if isinstance(kind, Array):
        return np.dtype((_dtype(kind.item), (kind.count,)))
    if isinstance(kind, Span):
        return np.dtype((np.intp, (2,)))
    if isinstance(kind, Pointer):
        return np.dtype(np.intp)
    return np.dtype(str(kind)) if isinstance(kind, types.Number) else kind.dtype


def _pointer_to(item: Any) -> Any:
    return item if isinstance(item, Struct) else types.CPointer(item)


def _value_type(kind: Any) -> Any:
    if isinstance(kind, Span):
        return types.Array(kind.item, 1, "C")
    return _pointer_to(kind.item) if isinstance(kind, Array | Pointer) else kind


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> Any:  # type: ignore[override]
        return _value_type(struct.fields[name]) if name in struct.fields else None


def _place(context: Any, builder: Any, struct: Struct, base: Any, name: str) -> tuple[Any, bool]:
    """Returns a field's address, and whether compiled code takes the address as its value."""
    kind = struct.fields[name]
    address = builder.gep(base, [_WORD(struct.offset(name))], inbounds=True)
    inline = isinstance(kind, Array | Struct)
    value = context.get_value_type(_value_type(kind))
    return builder.bitcast(address, value if inline else value.as_pointer()), inline


@lower_getattr_generic(Struct)
def _get(context: Any, builder: Any, struct: Struct, base: Any, name: str) -> Any:
    place, inline = _place(context, builder, struct, base, name)
    if isinstance(struct.fields[name], Span):
        return _array(context, builder, _value_type(struct.fields[name]), place)
    return place if inline else builder.load(place, align=1)


def _array(context: Any, builder: Any, kind: Any, place: Any) -> Any:
    words = builder.bitcast(place, _WORD.as_pointer())
    array = context.make_array(kind)(context, builder)
    address, length = (builder.load(builder.gep(words, [_WORD(i)])) for i in range(2))
    size = _WORD(kind.dtype.bitwidth // 8)
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
    )
    return numba_parts.value_of(array)


@lower_setattr_generic(Struct)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, value_type = signature.args
    value = context.cast(builder, args[1], value_type, _value_type(struct.fields[name]))
    builder.store(value, _place(context, builder, struct, args[0], name)[0], align=1)


@type_callable(operator.getitem)
def _type_item(_: Any) -> Any:
    def typer(struct: Any, index: Any) -> Any:
        return struct if isinstance(struct, Struct) and isinstance(index, types.Integer) else None

    return typer


@lower_builtin(operator.getitem, Struct, types.Integer)
def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    size = _WORD(signature.args[0].dtype.itemsize)
    return builder.gep(args[0], [builder.mul(index, size)], inbounds=True)


def _at(_: Any, address: Any, item: Any) -> Any:
    """Implements `at(address, item)`, which casts an address to a pointer to such items."""
    result = _pointer_to(item.instance_type)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convert = builder.inttoptr if isinstance(address, types.Integer) else builder.bitcast
        return convert(args[0], context.get_value_type(result))

    return result(address, item), generate


def _address_of(_: Any, pointer: Any) -> Any:
    """Implements `address_of(pointer)`, which gives a pointer as an integer, 0 for null."""
    return types.intp(pointer), lambda _, builder, __, args: builder.ptrtoint(args[0], _WORD)


def _local(_: Any, struct: Any) -> Any:
    """Implements `local(STRUCT)`, which puts an unset structure on the caller's stack."""

    def generate(_: Any, builder: Any, __: Any, ___: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(_BYTE, struct.instance_type.dtype.itemsize))
        room.align = 64
        return builder.bitcast(room, cgutils.voidptr_t)

    return struct.instance_type(struct), generate


def _call_for_float(_: Any, function: Any, argument: Any) -> Any:
    """Implements `call_for_float(function, argument)`, which calls a C function by its address."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [_WORD]).as_pointer()
        return builder.call(builder.inttoptr(args[0], kind), [args[1]])

    return types.float64(types.intp, types.intp), generate


def _call_method(_: Any, function: Any, this: Any, number: Any) -> Any:
    """Implements `call_method(function, this, number)`, which calls a C++ method by its address.

    The method may take the integer `number`, and then a float, which is always 1. The caller cuts
    the result down to the bits of the method's own type.
    """

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD, _WORD, ir.FloatType()]).as_pointer()
        return builder.call(builder.inttoptr(args[0], kind), [*args[1:], ir.FloatType()(1)])

    return types.int64(types.intp, types.intp, types.int64), generate


call_method: Any = intrinsic(_call_method)
call_for_float: Any = intrinsic(_call_for_float)
at: Any = intrinsic(_at)
address_of: Any = intrinsic(_address_of)
local: Any = intrinsic(_local)
