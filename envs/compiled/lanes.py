"""Eight numbers side by side, which the processor's vector unit handles as one.

`FLOATS`, `INTS` and `MASK` hold a value in each lane, and a `VECTOR` an (x, y, z) in each. They
take Python's operators, among themselves and with plain numbers. There is no branching by lane:
code computes both sides and chooses with `where`. Everything here exists in compiled code only.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

LANES = 8
_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_I32, LANES)
_FUSE = {"flags": ["contract"]}


class Lanes(types.Type):
    def __init__(self, name: str, number: Any, parts: int = 1) -> None:
        super().__init__(name)
        self.number = number
        self.parts = parts
        self.dtype = np.dtype((str(number), (parts * LANES,)))


FLOATS = Lanes("floats", types.float32)
VECTOR = Lanes("vector", types.float32, 3)
INTS = Lanes("ints", types.int32)
MASK = Lanes("mask", types.int32)  # a mask's lane is 0 or -1
Floats: TypeAlias = Any  # these four are for annotations
Ints: TypeAlias = Any
Mask: TypeAlias = Any
Vector: TypeAlias = Any


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        part = _FLOATS if kind.number == types.float32 else _INTS
        super().__init__(manager, kind, part if kind.parts == 1 else ir.ArrayType(part, 3))


@templates.infer_getattr
class _Parts(templates.AttributeTemplate):
    key = Lanes

    def generic_resolve(self, kind: Lanes, name: str) -> Any:  # type: ignore[override]
        return FLOATS if kind is VECTOR and name in ("x", "y", "z") else None


@lower_getattr_generic(Lanes)
def _part(_: Any, builder: Any, __: Any, value: Any, name: str) -> Any:
    return builder.extract_value(value, "xyz".index(name))


def _widest(*kinds: Any) -> Lanes:
    if any(isinstance(kind, types.Float) for kind in kinds):
        kinds = (*kinds, FLOATS)
    return next((kind for kind in (VECTOR, FLOATS, INTS, MASK) if kind in kinds), INTS)


def _parts(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> list[Any]:
    """Returns the LLVM vectors of `value`, converted to the type `wanted`."""
    if kind is VECTOR:
        return [builder.extract_value(value, part) for part in range(3)]
    if not isinstance(kind, Lanes):
        number = context.cast(builder, value, kind, wanted.number)
        first_lane = builder.insert_element(
            ir.VectorType(number.type, LANES)(None), number, _I32(0)
        )
        value = builder.shuffle_vector(first_lane, first_lane, _INTS([0] * LANES))
    elif kind.number != wanted.number:
        value = builder.sitofp(value, _FLOATS)
    return [value] * wanted.parts


def _joined(builder: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.pack_array(builder, parts)


def _define(count: int, result: Callable[..., Any], lower: Any, function: Any = None) -> Any:
    """Defines a function of `count` arguments for compiled code, or an operator on lanes."""
    patterns: list[Any] = [[types.Any] * count]
    if function is not None:
        patterns = [[Lanes, types.Any][:count], [types.Number, Lanes]][:count]
    only_lanes = function is not None
    function = function or (lambda *_: NotImplemented)

    def typed(*kinds: Any) -> Any:
        applies = not only_lanes or any(isinstance(kind, Lanes) for kind in kinds)
        return result(*kinds) if applies else None

    typers = (lambda: typed(), lambda a: typed(a), lambda a, b: typed(a, b))
    type_callable(function)(lambda _: (*typers, lambda a, b, c: typed(a, b, c))[count])
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)
    return function


def _each(count: int, emit: Any, function: Any = None, gives: Any = None, on: Any = None) -> Any:
    """Defines a function that works lane by lane. `emit(builder, *vectors)` writes its code."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = on or _widest(*signature.args)
        columns = [
            _parts(context, builder, *argument, kind) for argument in zip(args, signature.args)
        ]
        return _joined(builder, [emit(builder, *row) for row in zip(*columns)])

    return _define(count, lambda *kinds: gives or on or _widest(*kinds), lower, function)


def _llvm(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [value])

    return emit


def _compare(builder: Any, sign: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if a.type == _FLOATS else builder.icmp_signed)(sign, a, b)


def _arithmetic(name: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        floats = a.type == _FLOATS
        if floats:
            return getattr(builder, "f" + name)(a, b, **_FUSE)
        return getattr(builder, name)(a, b)

    return emit


def _comparison(sign: str) -> Any:
    return lambda builder, a, b: builder.sext(_compare(builder, sign, a, b), _INTS)


_OPERATORS = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "and": "and_"}
_OPERATORS |= {"or": "or_", "lshift": "shl", "rshift": "lshr"}
for _name, _instruction in _OPERATORS.items():
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _each(2, _arithmetic(_instruction), getattr(operator, _spelling))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _each(2, _comparison(_sign), getattr(operator, _name), gives=MASK)
_each(1, lambda builder, a: builder.fneg(a), operator.neg)
_each(1, lambda builder, a: builder.not_(a), operator.invert)
_each(1, _llvm("fabs"), abs)

sqrt = _each(1, _llvm("sqrt"))
floor = _each(1, _llvm("floor"))
# Where `a` is NaN these give `b`, so that a clamp makes any value safe to index with.
minimum = _each(2, lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
maximum = _each(2, lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))
floats = _each(1, lambda _, a: a, on=FLOATS)
ints = _each(1, lambda _, a: a, on=INTS)
truncated = _each(1, lambda builder, a: builder.fptosi(a, _INTS), gives=INTS)
bits_of = _each(1, lambda builder, a: builder.bitcast(a, _INTS), gives=INTS)
from_bits = _each(1, lambda builder, a: builder.bitcast(a, _FLOATS), gives=FLOATS)
lane_numbers = _define(0, lambda: INTS, lambda *_: _INTS(list(range(LANES))))


def _where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    chosen = builder.icmp_signed("<", args[0], _INTS(None))
    sides = [
        _parts(context, builder, value, kind, signature.return_type)
        for value, kind in zip(args[1:], signature.args[1:])
    ]
    return _joined(builder, [builder.select(chosen, a, b) for a, b in zip(*sides)])


def _vector(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    parts = [
        _parts(context, builder, *argument, FLOATS)[0] for argument in zip(args, signature.args)
    ]
    return _joined(builder, parts)


def _set_lanes(_: Any, builder: Any, __: Any, args: Any) -> Any:
    bits = builder.bitcast(builder.icmp_signed("<", args[0], _INTS(None)), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _lowest_bit(_: Any, builder: Any, __: Any, args: Any) -> Any:
    return builder.cttz(args[0], ir.IntType(1)(1))


def _gather(_: Any, builder: Any, signature: Any, args: Any) -> Any:
    result = (_FLOATS if signature.return_type is FLOATS else _INTS)(None)
    for lane in map(_I32, range(LANES)):
        index = builder.zext(builder.extract_element(args[1], lane), ir.IntType(64))
        result = builder.insert_element(result, builder.load(builder.gep(args[0], [index])), lane)
    return result


def _gather_pairs(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    word = ir.IntType(64)
    pairs = ir.VectorType(word, LANES)(None)
    for lane in map(_I32, range(LANES)):
        first = builder.gep(args[0], [builder.zext(builder.extract_element(args[1], lane), word)])
        pair = builder.load(builder.bitcast(first, word.as_pointer()), align=4)
        pairs = builder.insert_element(pairs, pair, lane)
    both = builder.bitcast(pairs, ir.VectorType(_I32, 2 * LANES))
    orders = (_INTS(list(range(start, 2 * LANES, 2))) for start in (0, 1))
    halves = [builder.shuffle_vector(both, both, order) for order in orders]
    return context.make_tuple(builder, signature.return_type, halves)


def _gather_triples(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Loads three neighbouring numbers for each lane, and transposes them with shuffles."""
    triple = ir.VectorType(args[0].type.pointee, 3)
    triples = []
    for lane in map(_I32, range(LANES)):
        index = builder.zext(builder.extract_element(args[1], lane), ir.IntType(64))
        first = builder.bitcast(builder.gep(args[0], [index]), triple.as_pointer())
        triples.append(builder.load(first, align=4))

    def shuffled(a: Any, b: Any, order: list[int]) -> Any:
        return builder.shuffle_vector(a, b, _INTS(order))

    rows = [shuffled(triples[i], triples[i + 4], [0, 1, 2, 2, 3, 4, 5, 5]) for i in range(4)]
    xy = [shuffled(rows[i], rows[i + 1], [0, 8, 1, 9, 4, 12, 5, 13]) for i in (0, 2)]
    z = [shuffled(rows[i], rows[i + 1], [2, 10, 2, 10, 6, 14, 6, 14]) for i in (0, 2)]
    low = [0, 1, 8, 9, 4, 5, 12, 13]
    high = [place + 2 for place in low]
    parts = [shuffled(xy[0], xy[1], low), shuffled(xy[0], xy[1], high), shuffled(z[0], z[1], low)]
    return context.make_tuple(builder, signature.return_type, parts)


def _gathered(items: Any, _: Any) -> Lanes:
    return FLOATS if items.dtype == types.float32 else INTS


def _lane(_: Any, builder: Any, __: Any, args: Any) -> Any:
    return builder.extract_element(*args)


def _reduce(name: str) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_I32, [_INTS])
        full = f"llvm.vector.reduce.{name}.v{LANES}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), args)

    return _define(1, lambda _: types.int32, lower)


lowest = _reduce("smin")  # of the lanes of INTS
highest = _reduce("smax")
where = _define(3, lambda _, a, b: _widest(a, b), _where)
vector = _define(3, lambda *_: VECTOR, _vector)
set_lanes = _define(1, lambda _: types.int64, _set_lanes)  # a bit for each true lane of a mask
lowest_bit = _define(1, lambda bits: bits, _lowest_bit)
gather = _define(2, _gathered, _gather)
gather_triples = _define(2, lambda *kinds: types.UniTuple(_gathered(*kinds), 3), _gather_triples)
gather_pairs = _define(2, lambda *_: types.UniTuple(INTS, 2), _gather_pairs)  # each, and its next
lane = _define(2, lambda values, _: values.number, _lane)
