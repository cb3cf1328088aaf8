"""Running a C function once for each copy, on the threads of MuJoCo's batch API.

`mjb_apply` gives us a low-latency thread pool, and turns a fatal MuJoCo error in one copy into a
message. The Python class `mujoco.batch.Batch` does not offer it, so it is called through ctypes.
The batch's own model is empty: the function works on each copy's own mjData.
"""

import ctypes
import os
import weakref
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

import mujoco
import numpy as np

from ...foreign.mujoco import address
from ..compiled.mujoco import LIBRARY


class _Config(ctypes.Structure):
    _fields_ = (("nthread", c_int), ("persistent", ctypes.c_bool))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, LIBRARY))


_make = _function("mjb_makeBatch", c_void_p, c_void_p, c_int, c_void_p, c_char_p, c_int)
_apply = _function("mjb_apply", c_int, c_void_p, c_void_p, c_int, c_void_p, c_void_p, c_int)
_error = _function("mjb_error", c_char_p, c_void_p, c_int)
_delete = _function("mjb_deleteBatch", None, c_void_p)


class Threads:
    def __init__(self, copies: int, threads: int) -> None:
        empty = mujoco.MjModel.from_xml_string('<mujoco><size memory="16K"/></mujoco>')
        message = ctypes.create_string_buffer(1000)
        config = ctypes.byref(_Config(threads, False))
        self._batch = _make(address(empty), copies, config, message, len(message))
        if not self._batch:
            raise RuntimeError(f"MuJoCo cannot start its threads: {message.value.decode()}")
        self._numbers = np.arange(copies, dtype=np.int32)
        self._numbers_address = self._numbers.ctypes.data
        self._owner = os.getpid() if threads > 1 else None
        self.close = weakref.finalize(self, _delete_if_ours, self._batch, self._owner)

    def apply(self, function: int, argument: int, copy: int | None = None) -> int:
        """Calls `function` for one copy, or for all. Returns how many failed."""
        if self._owner is not None and self._owner != os.getpid():
            raise RuntimeError(
                "The native engine's threads do not survive a fork. Load the pool anew."
            )
        if copy is None:
            return _apply(self._batch, None, 0, function, argument, 0)
        return _apply(self._batch, self._numbers_address + 4 * copy, 1, function, argument, 0)

    def error(self, copy: int) -> str:
        return _error(self._batch, copy).decode()


def _delete_if_ours(batch: int, owner: int | None) -> None:
    if owner in (None, os.getpid()):  # a forked child would wait for threads that it does not have
        _delete(batch)
