"""Numba's compiled code as bytes, and the options and calls that Numba does not document."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import config, registry, serialize
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult

NO_REFERENCE_COUNTS = {"_nrt": False}


class _Bytes:
    """Stands in for Numba's cache of one function, and holds the compiled code as bytes."""

    def __init__(self, stored: bytes | None) -> None:
        self.stored = stored

    def load_overload(self, _: object, context: Any) -> Any:
        if self.stored is None:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(self.stored))

    def save_overload(self, _: object, result: Any) -> None:
        self.stored = serialize.dumps(result._reduce())


def c_function(
    function: Callable[..., Any], signature: Any, options: Any, stored: bytes | None
) -> tuple[Any, bytes]:
    """Compiles a function, or loads what an earlier call has `stored`.

    Returns the function and its bytes.
    """
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, options)
    cache = compiled._cache = _Bytes(stored)
    with _jit_on():
        compiled.compile()
    assert cache.stored is not None
    return compiled, cache.stored


@contextlib.contextmanager
def _jit_on() -> Iterator[None]:
    """Lets Numba compile in the block, even under NUMBA_DISABLE_JIT.

    That variable is for debugging one's own functions, and ours work only when compiled.
    """
    before = vars(config)["DISABLE_JIT"]
    vars(config)["DISABLE_JIT"] = 0
    try:
        yield
    finally:
        vars(config)["DISABLE_JIT"] = before


def target() -> str:
    """Returns the processor and the settings that code is compiled for."""
    machine = registry.cpu_target.target_context.codegen().magic_tuple()
    return repr((machine, vars(config)["BOUNDSCHECK"], int(vars(config)["OPT"])))


def value_of(structure: Any) -> Any:
    """Returns the LLVM value of a structure that a lowering has filled in."""
    return structure._getvalue()
