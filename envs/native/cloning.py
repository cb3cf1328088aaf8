"""Copying one simulation's state into many others, on the pool's threads."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numba import intp

from ...foreign.mujoco import address
from ..compiled import jit
from ..compiled import mujoco as c
from ..compiled.cache import c_functions
from ..compiled.structs import Pointer, Span, Struct, at, span
from ..compiled.system import copy_bytes
from ..compiled.threads import Threads
from ..mujoco import data_arrays, model_arrays

Places = tuple[int, int, int, int]  # addresses, as in `_PLACES`

_PLACES = Struct("Places", **dict.fromkeys(("model", "qpos0", "data", "qpos"), intp))
_JOB = Struct(
    "Clone",
    original=_PLACES,
    clones=Pointer(_PLACES),
    count=intp,
    **dict.fromkeys(_PLACES.fields, Span(intp)),  # the runs of bytes to copy from each
)
_ALIGNMENT = 64  # of MuJoCo's arrays, so a shorter gap between two holds nothing
_forward = c.function("mj_forward", intp, intp)


def clone(argument: Any, index: int) -> None:
    """Copies the original's state into one clone, as restoring a snapshot would.

    `mj_copyData` would also copy 160 kB of the solver's records.
    """
    job = at(argument, _JOB)
    if index >= job.count:
        return
    new = job.clones[index]
    old = job.original
    if new.model != old.model:
        _copy(new.model, old.model, job.model)
        _copy(new.qpos0, old.qpos0, job.qpos0)
    _copy_data(new, old, job)
    _forward(new.model, new.data)  # for the contacts, which have no fixed place
    _copy_data(new, old, job)


@jit
def _copy_data(new: Any, old: Any, job: Any) -> None:
    _copy(new.data, old.data, job.data)
    _copy(new.qpos, old.qpos, job.qpos)


@jit
def _copy(new: int, old: int, runs: Any) -> None:
    for i in range(0, len(runs), 2):
        copy_bytes(new + runs[i], old + runs[i], runs[i + 1])


@functools.cache
def _compiled() -> Any:
    return c_functions([clone], [Path(__file__)])[0]


def places_of(model: mujoco.MjModel, data: mujoco.MjData) -> Places:
    return address(model), model.qpos0.ctypes.data, address(data), data.qpos.ctypes.data


class Cloner:
    """Copies a simulation's state into other simulations of the same model."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, threads: Threads) -> None:
        options = c.address(model.opt, "gravity"), c.struct("mjOption").dtype.itemsize
        arrays = set(map(_extent, data_arrays(data).values()))
        start = data.qpos.ctypes.data
        in_buffer = {extent for extent in arrays if start <= extent[0] < start + data.nbuffer}
        time = data.energy.ctypes.data - 8, 8  # which comes just before it
        in_struct = [time, *arrays - in_buffer, *map(_extent, data.warning.number[:, None])]
        extents = [options], map(_extent, model_arrays(model)), in_struct, in_buffer
        self._runs = list(map(_runs, places_of(model, data), extents))
        self._job = _JOB.zeros()
        self._threads = threads
        for name, runs in zip(_PLACES.fields, self._runs):
            self._job[name] = span(runs)
        self._order = threads.order(_compiled(), self._job)

    def __call__(self, original: Places, others: Sequence[Places]) -> bool:
        """Copies the state of the `original` into the `others`. Returns whether it could.

        It cannot if some of them share a model that is not the original's.
        """
        separate = [other[0] for other in others if other[0] != original[0]]
        if len(set(separate)) < len(separate):
            return False
        clones = np.array(others, _PLACES.dtype)
        self._job["original"] = original
        self._job["clones"], self._job["count"] = span(clones)
        return not self._threads.run(self._order)


def _extent(array: np.ndarray) -> tuple[int, int]:
    return array.ctypes.data, array.nbytes


def _runs(base: int, extents: Iterable[tuple[int, int]]) -> np.ndarray:
    """Returns runs of memory, each as an offset from `base` and a size. Neighbours are joined."""
    runs: list[int] = []
    for start, size in sorted(extents):
        if runs and start - base - sum(runs[-2:]) < _ALIGNMENT:
            runs[-1] = start - base + size - runs[-2]
        else:
            runs += start - base, size
    return np.array(runs, np.intp)
