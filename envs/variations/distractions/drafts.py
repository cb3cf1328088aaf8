"""Resizing a clip's frame for the tracer.

Pillow's Hamming filter gives the same picture, but would be a quarter of the cost of a JPEG frame.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, int32, int64, uint8

from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.lanes import FLOATS, INTS, LANES, Vector, lane, truncated, vector
from ...compiled.structs import Pointer, Struct, address_of, at, span
from ...compiled.vectors import gather_vectors

_TAP = Struct("Tap", sources=INTS, weights=FLOATS)  # one old pixel for each of eight new ones
_FILTER = Struct("Filter", taps=Pointer(_TAP), count=int64)  # `count` taps for every eight pixels
_JOB = Struct(
    "Draft",
    picture=Pointer(uint8),
    draft=Pointer(uint8),
    side=int64,
    line=Pointer(float32),  # one row of the draft, at the picture's width
    line_size=int64,
    down=_FILTER,
    across=_FILTER,
)


def resize(argument: Any, _: int) -> None:
    job = at(argument, _JOB)
    for y in range(job.side):
        _blend_rows(job, y)
        _blend_columns(job, y)


@jit
def _blend_rows(job: Any, y: int) -> None:
    line = job.line
    picture = job.picture
    size = job.line_size
    for i in range(size):
        line[i] = 0.5  # so that truncating rounds
    for number in range(job.down.count):
        tap = job.down.taps[y // LANES * job.down.count + number]
        weight = lane(tap.weights, y % LANES)
        first = lane(tap.sources, y % LANES) * size
        for i in range(size if weight else 0):
            line[i] += weight * float32(picture[first + i])


@jit
def _blend_columns(job: Any, y: int) -> None:
    count = job.across.count
    for x in range(0, job.side, LANES):
        colour = vector(0.0, 0.0, 0.0)
        for number in range(count):
            tap = job.across.taps[x // LANES * count + number]
            colour += tap.weights * gather_vectors(job.line, tap.sources)
        write_pixels(job.draft, y * job.side + x, colour)


@jit
def write_pixels(image: Any, first: int, colour: Vector) -> None:
    """Writes eight pixels, and a spare byte after them, into an image from `new_image`."""
    rgb = truncated(colour.x) | truncated(colour.y) << 8 | truncated(colour.z) << 16
    for i in range(LANES):
        at(address_of(image) + 3 * (first + i), int32)[0] = lane(rgb, i)


def new_image(side: int) -> np.ndarray:
    """Returns an RGB square, with room after it for what `write_pixels` writes beyond its end."""
    size = 3 * side * side
    return np.empty(size + 3 * LANES, np.uint8)[:size].reshape(side, side, 3)


@functools.cache
def _compiled() -> Any:
    return c_functions([resize], [Path(__file__)])[0].ctypes


@functools.lru_cache(16)
def _hamming(before: int, after: int) -> np.ndarray:
    """Returns the taps of a resize along one axis: a row of them for every eight new pixels."""
    radius = max(before / after, 1)
    count = min(math.ceil(2 * radius), before)
    pixels = np.arange(math.ceil(after / LANES) * LANES).clip(max=after - 1)
    centres = (pixels[:, None] + 0.5) * before / after
    sources = np.ceil(centres - radius - 0.5).clip(0, before - count) + np.arange(count)
    distances = (sources + 0.5 - centres) / radius
    window = np.where(abs(distances) < 1, 0.54 + 0.46 * np.cos(np.pi * distances), 0)
    weights = np.sinc(distances) * window
    weights /= weights.sum(axis=1, keepdims=True)
    taps = _TAP.zeros(weights.size // LANES).reshape(-1, count)
    for name, values in (("sources", sources), ("weights", weights)):
        taps[name] = values.reshape(-1, LANES, count).swapaxes(1, 2)
    return taps


def square(picture: np.ndarray, side: int) -> np.ndarray:
    """Resizes an RGB picture of bytes to a square."""
    height, width, _ = picture.shape
    if height == width == side:
        return picture
    picture = np.ascontiguousarray(picture)
    draft = new_image(side)
    line = np.empty(3 * width, np.float32)
    tables = _hamming(height, side), _hamming(width, side)
    filters = [(taps.ctypes.data, taps.shape[1]) for taps in tables]
    job = _JOB.zeros()
    job[0] = picture.ctypes.data, draft.ctypes.data, side, *span(line), *filters
    _compiled()(job.ctypes.data, 0)
    return draft
