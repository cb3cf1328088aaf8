"""The tools of the compiled code, which the ray tracer and the native engine share.

It computes on `lanes` and `vectors`, reads `structs`, and calls C through `system` and `mujoco`.
`threads` runs it for each copy, and `cache` keeps it on disk.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

from ...foreign.numba import NO_REFERENCE_COUNTS

F = TypeVar("F", bound=Callable[..., Any])

# Compiled code here allocates nothing, so it needs no reference counts, and Python never calls it.
OPTIONS: Any = {"error_model": "numpy", **NO_REFERENCE_COUNTS}
_jitable: Any = register_jitable(no_cfunc_wrapper=True, **OPTIONS)
_inlined: Any = register_jitable(no_cfunc_wrapper=True, forceinline=True, **OPTIONS)


def jit(function: F) -> F:
    """Makes a function callable from compiled code."""
    return _jitable(function)


def inline(function: F) -> F:
    """Compiles a function into its callers, so that an inner loop's lanes stay in the registers."""
    return _inlined(function)
