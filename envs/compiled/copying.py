"""Copying and stacking a batch of large observations on a pool's threads, a row for each call.

On the caller's thread alone, this work would cap what many cores can give.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numba import int64, intp, uint8

from ...protocol.copying import LARGE_ROW, Copier
from . import jit
from .cache import c_functions
from .structs import Pointer, Struct, at
from .system import copy_bytes
from .threads import Threads

_JOB = Struct(
    "Copying",
    source=intp,
    target=intp,
    row_bytes=int64,  # of the target
    # The rest is for stacking, where the source has the new frames.
    stacks=intp,
    starts=Pointer(uint8),  # whether each row's episode has just started
    cells=int64,  # the places in a row at which the frames lie side by side: its pixels, or 1
    width=int64,  # the bytes of one frame in a cell
)


def copy_row(argument: Any, row: int) -> None:
    job = at(argument, _JOB)
    offset = row * job.row_bytes
    copy_bytes(job.target + offset, job.source + offset, job.row_bytes)


def push_row(argument: Any, row: int) -> None:
    job = at(argument, _JOB)
    stack = job.stacks + row * job.row_bytes
    target = job.target + row * job.row_bytes
    frame = job.source + row * job.cells * job.width
    newest = job.row_bytes // job.cells - job.width  # where the newest frame lies in a cell
    if job.starts[row]:
        for place in range(0, newest, job.width):
            _scatter(job, frame, target + place)
    else:  # what crosses from one cell into the next lands in the newest frame's place
        copy_bytes(target, stack + job.width, job.row_bytes - job.width)
    _scatter(job, frame, target + newest)
    copy_bytes(stack, target, job.row_bytes)


@jit
def _scatter(job: Any, frame: int, first: int) -> None:
    """Writes a frame's values among the other frames of a stack, from the address `first` on."""
    pitch = job.row_bytes // job.cells
    width = job.width
    source = at(frame, uint8)
    target = at(first, uint8)
    if width == 1:
        for cell in range(job.cells):
            target[cell * pitch] = source[cell]
    elif width == 3:
        for cell in range(job.cells):
            for value in range(3):
                target[cell * pitch + value] = source[3 * cell + value]
    else:
        for cell in range(job.cells):
            copy_bytes(first + cell * pitch, frame + cell * width, width)


@functools.cache
def _compiled() -> list[Any]:
    return c_functions([copy_row, push_row], [Path(__file__)])


class ThreadedCopier(Copier):
    """Copies and stacks large batches on a pool's threads, and leaves small ones to NumPy."""

    def __init__(self, threads: Threads, copies: int) -> None:
        self._threads = threads
        self._copies = copies
        self._job = _JOB.zeros()

    @functools.cached_property
    def _orders(self) -> list[int]:
        return [self._threads.order(function, self._job) for function in _compiled()]

    def copy(self, target: np.ndarray, source: np.ndarray) -> None:
        if not (self._suits(target, source) and source.shape == target.shape):
            super().copy(target, source)
            return
        self._job[0] = source.ctypes.data, target.ctypes.data, target[0].nbytes, 0, 0, 0, 0
        self._threads.run(self._orders[0])

    def push(self, stacks: np.ndarray, frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
        if self._suits(stacks, frames):
            cells = math.prod(stacks.shape[1:-1])
        elif stacks.ndim == 4 and self._suits(_planes(stacks), _planes(frames)):
            cells = 1
        else:
            return super().push(stacks, frames, starts)
        result = np.empty_like(stacks)
        self._job[0] = (
            *(frames.ctypes.data, result.ctypes.data, stacks[0].nbytes),
            *(stacks.ctypes.data, starts.ctypes.data, cells, frames[0].nbytes // cells),
        )
        self._threads.run(self._orders[1])
        return result

    def _suits(self, target: np.ndarray, source: np.ndarray) -> bool:
        has_all_copies = len(target) == len(source) == self._copies
        if not has_all_copies or target.nbytes < LARGE_ROW * self._copies:
            return False
        is_plain = target.dtype == source.dtype and not target.dtype.hasobject
        return is_plain and target.flags.c_contiguous and source.flags.c_contiguous


def _planes(images: np.ndarray) -> np.ndarray:
    return images.transpose(0, 3, 1, 2)
