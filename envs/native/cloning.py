"""Making many copies' simulations like one, on the pool's threads."""

import functools
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numba import intp

from ...foreign.mujoco import address
from ..compiled import mujoco as c
from ..compiled.cache import c_functions
from ..compiled.structs import Pointer, Span, Struct, at, span
from ..compiled.system import C_LIBRARY, linked
from ..compiled.threads import Threads
from ..universes.mujoco import model_arrays

Places = tuple[int, int, int]  # the addresses of a model, of its `qpos0`, and of a data

_PLACES = Struct("Places", model=intp, arrays=intp, data=intp)
_JOB = Struct(
    "Clone",
    original=_PLACES,
    clones=Pointer(_PLACES),
    count=intp,
    options=intp,  # their offset in a model,
    options_size=intp,
    runs=Span(intp),  # and offsets from `qpos0`, each followed by a size
)
_copy_bytes = linked(C_LIBRARY, "memcpy", intp, intp, intp, intp)
_copy_data = c.function("mj_copyData", intp, intp, intp)


def clone(argument: Any, index: int) -> None:
    job = at(argument, _JOB)
    if index >= job.count:
        return
    new, old = job.clones[index], job.original
    if new.model != old.model:
        _copy_bytes(new.model + job.options, old.model + job.options, job.options_size)
        for i in range(0, len(job.runs), 2):
            _copy_bytes(new.arrays + job.runs[i], old.arrays + job.runs[i], job.runs[i + 1])
    _copy_data(new.data, new.model, old.data)


@functools.cache
def _compiled() -> Any:
    return c_functions([clone], [Path(__file__)])[0]


class Cloner:
    """Copies a data, and what a snapshot has of its model, into others of the same build."""

    def __init__(self, model: mujoco.MjModel, threads: Threads) -> None:
        base, runs = model.qpos0.ctypes.data, list[tuple[int, int]]()  # all lie in one buffer
        for start, size in sorted((a.ctypes.data - base, a.nbytes) for a in model_arrays(model)):
            if runs and start - sum(runs[-1]) < mmap.PAGESIZE:
                first = runs.pop()[0]
                start, size = first, start + size - first
            runs.append((start, size))
        self._runs, self._job, self._threads = np.ravel(runs), _JOB.zeros(), threads
        self._job["runs"] = span(self._runs)
        self._job["options"] = c.address(model.opt, "gravity") - address(model)
        self._job["options_size"] = c.struct("mjOption").dtype.itemsize
        self._order = threads.order(_compiled(), self._job)

    def __call__(self, original: Places, others: Sequence[Places]) -> bool:
        """Refuses others that share a model, unless that is the original's."""
        separate = [other[0] for other in others if other[0] != original[0]]
        if len(set(separate)) < len(separate):
            return False
        clones = np.array(others, _PLACES.dtype)
        self._job["original"] = original
        self._job["clones"], self._job["count"] = span(clones)
        return not self._threads.run(self._order)
