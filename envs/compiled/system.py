"""Atomic counters, C functions and jumps, for compiled code."""

import ctypes
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

C_LIBRARY = ctypes.CDLL(None)

_INT = ir.IntType(32)
_WORD = ir.IntType(64)


def linked(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    """Returns a library's function for compiled code.

    It is linked by name, since cached code cannot hold an address.
    """
    _define(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    return types.ExternalFunction(f"envpair_{name}", result(*arguments))


def variable(name: str, address: int) -> Any:
    """Gives compiled code a function `name` that returns `address`, which differs by process."""
    _define(name, address)

    def generate(_: Any, builder: Any, __: Any, ___: Any) -> Any:
        known = builder.module.globals.get(f"envpair_{name}")
        symbol = known or ir.Function(builder.module, ir.FunctionType(_WORD, []), f"envpair_{name}")
        return builder.ptrtoint(symbol, _WORD)

    return intrinsic(lambda _: (types.intp(), generate))


def _define(name: str, address: int | None) -> None:
    llvmlite.binding.add_symbol(f"envpair_{name}", address)


def _atomic(operation: str) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.atomic_rmw(operation, *args, "seq_cst")

    def typed(_: Any, counter: Any, number: Any) -> Any:
        return types.int64(counter, types.int64), generate

    return intrinsic(typed)


def _load(_: Any, counter: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load_atomic(args[0], "seq_cst", 8)

    return types.int64(counter), generate


def _call(_: Any, function: Any, first: Any, second: Any) -> Any:
    """Implements `call(function, first, second)`, which calls a C function by its address."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD, _WORD]).as_pointer()
        return builder.call(builder.inttoptr(args[0], kind), args[1:])

    return types.intp(types.intp, types.intp, types.intp), generate


def _set_jump(_: Any, place: Any) -> Any:
    """Implements C's `_setjmp`, which gives 0 at first, and 1 when `long_jump` returns to it."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_INT, [_WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "envpair__setjmp")
        function.attributes.add("returns_twice")
        return builder.call(function, args)

    return types.int32(types.intp), generate


copy_bytes = linked(C_LIBRARY, "memcpy", types.intp, types.intp, types.intp, types.intp)
compare_bytes = linked(C_LIBRARY, "memcmp", types.intc, types.intp, types.intp, types.intp)
linked(C_LIBRARY, "_setjmp", types.intc, types.intp)
long_jump = linked(C_LIBRARY, "_longjmp", types.void, types.intp, types.intc)
set_jump: Any = intrinsic(_set_jump)
call: Any = intrinsic(_call)
# Each takes a field of one int64, and returns the value that it had.
atomic_add = _atomic("add")
atomic_swap = _atomic("xchg")
atomic_load: Any = intrinsic(_load)
