"""MuJoCo's C functions and structures, for compiled code."""

import functools
from typing import Any

from mujoco.introspect import ast_nodes, structs
from numba import types

from ...foreign.mujoco_versions import LIBRARY
from .structs import Array, Pointer, Struct
from .system import linked

_NUMBERS = {"int": types.int32, "float": types.float32, "mjtNum": types.float64}
_NUMBERS |= dict.fromkeys(("mjtByte", "mjtBool", "char", "void"), types.uint8)
_NUMBERS |= dict.fromkeys(("mjtSize", "size_t", "uint64_t"), types.int64)


def function(name: str, *arguments: Any) -> Any:
    """Returns a C function of MuJoCo's that has these types of arguments, and no result."""
    return linked(LIBRARY, name, types.void, *arguments)


@functools.cache
def struct(name: str) -> Struct:
    """Returns a structure such as mjvGeom, from MuJoCo's own description of its headers."""
    return Struct(name, **{field.name: _kind(field.type) for field in structs.STRUCTS[name].fields})


def _kind(declared: Any) -> Any:
    if isinstance(declared, ast_nodes.AnonymousStructDecl):
        fields = {field.name: _kind(field.type) for field in declared.fields}
        return Struct("_".join(fields), **fields)
    if isinstance(declared, ast_nodes.PointerType):
        return Pointer(_kind(declared.inner_type))
    if isinstance(declared, ast_nodes.ArrayType):
        return Array(_kind(declared.inner_type), declared.extents[0])
    return _NUMBERS.get(declared.name) or struct(declared.name)


def address(value: Any, array: str) -> int:
    """Returns the address of a MuJoCo object's C structure.

    It is the address of the fixed-size field `array`, less that field's offset in the structure.
    """
    name = type(value).__name__
    return getattr(value, array).ctypes.data - struct(name[0].lower() + name[1:]).offset(array)
