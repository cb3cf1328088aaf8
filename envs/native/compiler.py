"""Compiling a task's kernel, and the action repeat around it, into one C function.

A kernel is a plain function `kernel(state, *inputs) -> reward`. Each input is a flat float64 view
of a copy's mjData or mjModel, and it writes the float32 observation into `state`.
"""

import ctypes
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import mujoco
import numba
import numpy as np
from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic, register_jitable

from ...wrappers.protocol import LAST, MID
from .threads import LIBRARY

DIVERGED = -1  # in place of a step type
MAX_INPUTS = 12
_WARNING_WORDS = 2 * mujoco.mjtWarning.mjNWARNING.value - 1  # counters alternate with other data

# One row a copy. Python fills in the addresses and the settings, the C function the results.
ROW = np.dtype(
    [
        *((name, np.intp) for name in ("model", "data", "warnings", "ctrl", "action", "state")),
        *((name, np.int64) for name in ("action_size", "state_size", "runge_kutta", "substeps")),
        *((name, np.int64) for name in ("repeat", "limit", "elapsed", "step_type")),
        ("reward", np.float64),
        ("inputs", np.intp, MAX_INPUTS),
        ("input_sizes", np.int64, MAX_INPUTS),
    ],
    align=True,
)


def _mujoco_function(name: str, *more: Any) -> Any:
    """Linked by name, because Numba cannot cache code that holds an address."""
    address = ctypes.cast(getattr(LIBRARY, name), ctypes.c_void_p).value
    llvmlite.binding.add_symbol(f"envpair_{name}", address)
    return types.ExternalFunction(f"envpair_{name}", types.void(types.intp, types.intp, *more))


mj_step, mj_step1, mj_step2 = map(_mujoco_function, ("mj_step", "mj_step1", "mj_step2"))
mj_checkAcc = _mujoco_function("mj_checkAcc")
mj_forwardSkip = _mujoco_function("mj_forwardSkip", types.intc, types.intc)
mj_RungeKutta = _mujoco_function("mj_RungeKutta", types.intc)
_VELOCITY_STAGE = mujoco.mjtStage.mjSTAGE_VEL.value


def _as_pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), generate


_pointer: Any = intrinsic(_as_pointer)


@register_jitable
def _inputs(row: Any) -> Any:
    unset = numba.carray(_pointer(row.ctrl), 0, np.float64)
    views = (unset, unset, unset, unset, unset, unset, unset, unset, unset, unset, unset, unset)
    for i in range(MAX_INPUTS):
        view = numba.carray(_pointer(row.inputs[i]), row.input_sizes[i], np.float64)
        views = tuple_setitem(views, i, view)  # type: ignore[call-arg]
    return views


@register_jitable
def _warning_count(row: Any) -> int:
    words, count = numba.carray(_pointer(row.warnings), _WARNING_WORDS, np.int32), 0
    for i in range(0, _WARNING_WORDS, 2):
        count += words[i]
    return count


@register_jitable
def _control_step(row: Any, follows: bool) -> None:
    """The calls of dm_control's `Physics.step`, which leave positions and velocities up to date.

    One that `follows` another at once can rely on that: no user has come between.
    """
    ctrl = numba.carray(_pointer(row.ctrl), row.action_size, np.float64)
    action = numba.carray(_pointer(row.action), row.action_size, np.float64)
    for i in range(row.action_size):
        ctrl[i] = action[i]
    if row.runge_kutta and follows:  # mj_step, without the stages that mj_step1 has done
        mj_forwardSkip(row.model, row.data, _VELOCITY_STAGE, 0)
        mj_checkAcc(row.model, row.data)
        mj_RungeKutta(row.model, row.data, 4)
    elif row.runge_kutta:
        mj_step(row.model, row.data)
    else:
        mj_step2(row.model, row.data)
    for _ in range(row.substeps - 1):
        mj_step(row.model, row.data)
    mj_step1(row.model, row.data)


@functools.cache
def compiled(kernel: Callable[..., float]) -> Any:
    """The C function that takes one copy through `repeat` control steps. With 0 it observes."""
    count = len(inspect.signature(kernel).parameters) - 1

    def advance(_model: Any, _data: Any, copy: int, rows: Any) -> None:
        row = numba.carray(rows, copy + 1, ROW)[copy]
        state = numba.carray(_pointer(row.state), row.state_size, np.float32)
        inputs = _inputs(row)[:count]
        warnings = _warning_count(row)
        row.reward, row.step_type = 0.0, MID
        for done in range(max(row.repeat, 1)):
            if row.repeat:
                _control_step(row, done > 0)
                row.elapsed += 1
            row.reward += kernel(state, *inputs)
            if _warning_count(row) != warnings:
                row.step_type = DIVERGED
                break
            if row.elapsed >= row.limit:
                row.step_type = LAST
                break

    # Numba files its cache under this name, and would notice a change to this module only.
    source = Path(inspect.getfile(kernel))
    digest = hashlib.sha256(source.read_bytes() + source.with_name("terms.py").read_bytes())
    advance.__qualname__ = f"{source.stem}_{kernel.__name__}_{digest.hexdigest()[:12]}"
    signature = types.void(types.voidptr, types.voidptr, types.intc, types.voidptr)
    try:
        return numba.cfunc(signature, cache=True, error_model="numpy")(advance)
    except (RuntimeError, OSError):  # no folder can hold the cache
        return numba.cfunc(signature, error_model="numpy")(advance)
