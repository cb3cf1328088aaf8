"""Sparing compiled code MuJoCo's profiling timers.

MuJoCo's Python bindings make it read the clock dozens of times in a step, which takes up to a third
of a small model's time. The clock here stands still during a kernel's call, on that thread alone.
Any other simulation in the process keeps its timers.
"""

import atexit
import ctypes
import functools
from pathlib import Path
from typing import Any

import mujoco
from numba import float64, intp

from ...foreign.mujoco import CLOCK
from .cache import c_functions
from .structs import at, call_for_float
from .system import variable
from .threads import present_call

_REAL_CLOCK = ctypes.c_void_p()
_real_clock = variable("real_clock", ctypes.addressof(_REAL_CLOCK))


def read_clock() -> float:
    if present_call():
        return 0.0
    return call_for_float(at(_real_clock(), intp)[0], 0)


@functools.cache
def _compiled() -> Any:
    return c_functions([read_clock], [Path(__file__)], signature=float64())[0]


def stop_in_kernels() -> None:
    """Puts `read_clock` in the place of MuJoCo's clock, unless a user has set one to profile."""
    if _REAL_CLOCK.value or not CLOCK.value or mujoco.get_mjcb_time() is not None:
        return
    address = _compiled().address
    _REAL_CLOCK.value = CLOCK.value
    CLOCK.value = address
    atexit.register(_put_back, address)


def _put_back(address: int) -> None:
    """Gives MuJoCo its own clock again, before Python frees the compiled one."""
    if CLOCK.value == address:
        CLOCK.value = _REAL_CLOCK.value
