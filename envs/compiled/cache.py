"""Compiling a C function once for a machine, however many processes ask for it at once."""

import contextlib
import hashlib
import importlib.metadata
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock
import numba
from numba import types
from numba.core import event

from ...foreign import numba as numba_parts
from . import OPTIONS

# The signature that MuJoCo's batch threads call: (model, data, copy, argument).
_SIGNATURE = types.void(types.voidptr, types.voidptr, types.intc, types.voidptr)
_LOG = logging.getLogger("envpair.compiled")


class _Notice(event.Listener):
    """Speaks when Numba starts to compile, so never for code that comes from the cache."""

    def __init__(self, text: str | None) -> None:
        self._text = text

    def on_start(self, _: Any) -> None:
        if self._text:
            _LOG.warning(self._text)
            self._text = None

    def on_end(self, _: Any) -> None:
        pass


def c_functions(
    functions: Iterable[Callable[..., None]], sources: Iterable[Path], notice: str | None = None
) -> list[Any]:
    """Compiles the functions, or loads them. `sources` are the files of the code that they call."""
    digest = hashlib.sha256(importlib.metadata.version("mujoco").encode())
    for path in sorted({*sources, *Path(__file__).parent.glob("*.py")}):
        digest.update(path.read_bytes())
    with event.install_listener("numba:compile", _Notice(notice)):
        return [_c_function(function, digest.hexdigest()[:12]) for function in functions]


def _c_function(function: Callable[..., None], digest: str) -> Any:
    # Numba files its cache under this name, and would notice a change to one file only.
    function.__qualname__ = f"{function.__name__}_{digest}"
    with contextlib.suppress(RuntimeError, OSError):  # no folder can hold the cache
        cache = numba_parts.Cache(function)
        with filelock.FileLock(cache.folder / f"{function.__qualname__}.lock"):
            try:
                return numba.cfunc(_SIGNATURE, cache=True, **OPTIONS)(function)
            except numba.NumbaError:
                raise
            except Exception:  # a damaged file raises whatever unpickling it leads to
                cache.clear()
                return numba.cfunc(_SIGNATURE, cache=True, **OPTIONS)(function)
    return numba.cfunc(_SIGNATURE, **OPTIONS)(function)
