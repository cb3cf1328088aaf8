"""Compiling a C function once for a machine, however many processes ask for it at once.

Numba's own cache runs whatever bytes it finds, goes by the time of one source file, and passes over
a folder that it cannot write. So the code is kept here, under a name that says all that it depends
on, and beside its checksum.
"""

import contextlib
import hashlib
import importlib.metadata
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import filelock
from numba import types

from ... import storage
from ...foreign import numba as numba_parts
from .. import patience
from . import OPTIONS

_SIGNATURE = types.void(types.voidptr, types.intp)  # (argument, copy)
_PACKAGES = ("llvmlite", "mujoco", "numba", "numpy")
_LOG = logging.getLogger("envpair.compiled")


class CFunction(Protocol):
    """A compiled function.

    Attributes:
        address: For compiled code to call.
        ctypes: For Python to call, which releases the GIL meanwhile.
    """

    address: int
    ctypes: Callable[..., Any]


def c_functions(
    functions: Iterable[Callable[..., Any]],
    sources: Iterable[Path],
    layout: str = "",
    notice: str | None = None,
    signature: Any = _SIGNATURE,
) -> list[CFunction]:
    """Compiles the functions, or loads them.

    Args:
        functions: Each takes an argument's address, and a copy's number.
        sources: The files of the code that they call.
        layout: Whatever else decides the code, such as the kinds of a kernel's inputs.
        notice: What to say if they must be compiled.
        signature: Their Numba signature, if they take and return something else.
    """
    versions = [sys.version, *map(importlib.metadata.version, _PACKAGES), numba_parts.target()]
    settings = (versions, layout, os.environ.get("NUMBA_BOUNDSCHECK"))
    digest = hashlib.sha256(repr(settings).encode())
    for path in sorted({*sources, *Path(__file__).parent.glob("*.py")}):
        digest.update(path.read_bytes())
    names = {f"{callee.__name__}-{digest.hexdigest()[:20]}": callee for callee in functions}
    stored = {name: _read(name) for name in names}
    if all(stored.values()):
        return [_function(names[name], signature, name, code) for name, code in stored.items()]
    with patience.excused(), _locked(next(iter(names))) as folder:
        stored = {name: _read(name) for name in names}  # another process may have been first
        if notice and not all(stored.values()):
            again = "again in every process, until NUMBA_CACHE_DIR names a folder that it can write"
            _LOG.warning("%s, and happens %s.", notice, "once" if folder else again)
        return [
            _function(names[name], signature, name, code, folder) for name, code in stored.items()
        ]


def _function(
    function: Callable[..., Any],
    signature: Any,
    name: str,
    stored: bytes | None,
    folder: Path | None = None,
) -> CFunction:
    function.__qualname__ = name.replace("-", "_")  # from which its symbols get their names
    compiled, code = numba_parts.c_function(function, signature, OPTIONS, stored)
    if folder and stored is None:
        with contextlib.suppress(OSError):  # such as a full disk
            storage.write(folder / f"{name}.nbc", code)
            storage.write(folder / f"{name}.nbi", hashlib.sha256(code).hexdigest())
    return compiled


def _folders() -> list[Path]:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen).expanduser() / "envpair", home / "envpair"]
    return [Path(__file__).parent / "__pycache__", home / "envpair"]


def _read(name: str) -> bytes | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            code, checksum = ((folder / f"{name}.{kind}").read_bytes() for kind in ("nbc", "nbi"))
            if hashlib.sha256(code).hexdigest().encode() == checksum:
                return code
    return None


@contextlib.contextmanager
def _locked(name: str) -> Iterator[Path | None]:
    """Locks `name` in the first writable cache folder, and yields that folder or None."""
    with contextlib.ExitStack() as stack:
        for folder in _folders():
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                storage.check_writable(folder, is_folder=True)
                stack.enter_context(filelock.FileLock(folder / f"{name}.lock"))
                break
        else:
            yield None
            return
        yield folder
