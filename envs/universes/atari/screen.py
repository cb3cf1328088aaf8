"""From the emulator's palette indices to an agent's image, with the values of OpenCV's area filter.

Grabbing indices costs a fraction of grabbing colours, and only the rows that changed are redone.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, int32, int64, uint8

from ....protocol import Size
from ...compiled.cache import c_functions
from ...compiled.structs import Span, Struct, at, span

_TAPS = Struct("Taps", starts=Span(int32), sources=Span(int32), weights=Span(float32))
_JOB = Struct(
    "Shrinking",
    first=Span(int64),  # the two frames, eight indices at a time
    second=Span(int64),
    seen=Span(int64),  # the same, as they were at the last call
    palette=Span(uint8),  # the values of each index
    values=int64,  # for each pixel
    height=int64,
    width=int64,
    across=_TAPS,
    down=_TAPS,
    line=Span(float32),
    narrowed=Span(float32),  # each row of the screen, at the image's width
    changed=Span(uint8),
    image=Span(uint8),
)
_CHECK = Struct("Check", frame=Span(int64), before=Span(int64), known=Span(uint8), is_new=int64)
_NO_FRAME = -1  # eight odd indices, which the emulator never gives


def shrink(_model: Any, _data: Any, _copy: int, argument: Any) -> None:
    job = at(argument, _JOB)
    words, values, palette, line = job.width // 8, job.values, job.palette, job.line
    across, down, narrowed, seen = job.across, job.down, job.narrowed, job.seen
    first, second = at(job.first.ctypes.data, uint8), at(job.second.ctypes.data, uint8)
    columns = len(across.starts) - 1
    for y in range(job.height):
        differs = 0
        for i in range(y * words, (y + 1) * words):
            differs |= (seen[2 * i] ^ job.first[i]) | (seen[2 * i + 1] ^ job.second[i])
            seen[2 * i], seen[2 * i + 1] = job.first[i], job.second[i]
        job.changed[y] = differs != 0
        for c in range(values if differs else 0):
            for x in range(job.width):
                a, b = (
                    palette[first[y * job.width + x] * values + c],
                    palette[second[y * job.width + x] * values + c],
                )
                line[x] = max(a, b)
            for x in range(columns):
                total = float32(0)
                for tap in range(across.starts[x], across.starts[x + 1]):
                    total += line[across.sources[tap]] * across.weights[tap]
                narrowed[(y * columns + x) * values + c] = total
    pitch = columns * values
    for y in range(len(down.starts) - 1):
        taps = range(down.starts[y], down.starts[y + 1])
        stale = 0
        for tap in taps:
            stale |= job.changed[down.sources[tap]]
        for x in range(pitch if stale else 0):
            total = float32(0)
            for tap in taps:
                total += narrowed[down.sources[tap] * pitch + x] * down.weights[tap]
            job.image[y * pitch + x] = np.rint(total)


def find_new_colour(_model: Any, _data: Any, _copy: int, argument: Any) -> None:
    check = at(argument, _CHECK)
    frame, before, known = check.frame, check.before, True
    for i in range(len(frame)):
        if frame[i] != before[i]:
            for shift in range(0, 64, 8):
                known &= check.known[frame[i] >> shift & 255] != 0
    check.is_new = not known


@functools.cache
def _compiled() -> list[Any]:
    return [own.ctypes for own in c_functions([shrink, find_new_colour], [Path(__file__)])]


@functools.lru_cache(16)
def _taps(before: int, after: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new pixel, the old ones that it covers, and by how much."""
    scale, starts, sources, weights = before / after, [0], [], []
    for i in range(after):
        low, high = i * scale, min(i * scale + scale, before)
        for source in range(math.floor(low), math.ceil(high)):
            if (overlap := min(high, source + 1) - max(low, source)) > 1e-3:
                sources.append(source)
                weights.append(overlap / (high - low))
        starts.append(len(sources))
    return np.array(starts, np.int32), np.array(sources, np.int32), np.array(weights, np.float32)


class _Shrinker:
    def __init__(
        self, first: np.ndarray, second: np.ndarray, palette: np.ndarray, size: Size
    ) -> None:
        (height, width), values, self._job = first.shape, palette.shape[1], _JOB.zeros()
        self.image = np.zeros((*size, values), np.uint8)
        self._arrays = {
            "first": first.view(np.int64),
            "second": second.view(np.int64),
            "seen": np.full(first.size // 4, _NO_FRAME, np.int64),
            "palette": palette,
            "line": np.zeros(width, np.float32),
            "narrowed": np.zeros((height, size[1], values), np.float32),
            "changed": np.zeros(height, np.uint8),
            "image": self.image,
        }
        job, self._taps = self._job[0], (_taps(width, size[1]), _taps(height, size[0]))
        for name, array in self._arrays.items():
            job[name] = span(array)
        job["across"], job["down"] = (tuple(map(span, own)) for own in self._taps)
        job["values"], job["height"], job["width"] = values, height, width
        self.update = functools.partial(_compiled()[0], None, None, 0, self._job.ctypes.data)


class Screen:
    """The last two frames. With `pools`, an agent's image is their maximum."""

    def __init__(self, ale: Any, pools: bool) -> None:
        self._ale, self._pools = ale, pools
        self._frames = list(np.full((2, *ale.getScreenDims()), 255, np.uint8))
        self._newest = 0
        self._palettes = {
            "gray": np.zeros((256, 1), np.uint8),
            "pixels": np.zeros((256, 3), np.uint8),
        }
        self._known, self._checks = np.zeros(256, np.uint8), _CHECK.zeros(2)
        words = [span(frame.view(np.int64)) for frame in self._frames]
        self._checks[:] = [(words[i], words[1 - i], span(self._known), 0) for i in range(2)]
        self._addresses, self._is_new = (
            [self._checks[i:].ctypes.data for i in range(2)],
            self._checks["is_new"],
        )
        self._check = _compiled()[1]
        self._shrinkers: dict[Any, _Shrinker] = {}

    def start(self) -> None:
        self.grab()
        self.grab()

    def grab(self) -> None:
        """The emulator does not give its palette, so each colour is learnt when it first shows."""
        self._newest = newest = 1 - self._newest
        self._ale.getScreen(self._frames[newest])
        self._check(None, None, 0, self._addresses[newest])
        if self._is_new[newest]:
            frame = self._frames[newest]
            self._known[frame], self._palettes["pixels"][frame] = 1, self._ale.getScreenRGB()
            self._palettes["gray"][frame, 0] = self._ale.getScreenGrayscale()

    def image(self, kind: str, size: Size, pooled: bool) -> np.ndarray:
        frames = (0, 1) if pooled and self._pools else (self._newest,) * 2
        key = kind, size, frames
        if key not in self._shrinkers:
            self._shrinkers = dict(list(self._shrinkers.items())[-5:])
            one, other = (self._frames[i] for i in frames)
            self._shrinkers[key] = _Shrinker(one, other, self._palettes[kind], size)
        self._shrinkers[key].update()
        return self._shrinkers[key].image.copy()

    def get_state(self) -> Any:
        return [array.copy() for array in self._arrays()], self._newest

    def set_state(self, state: Any) -> None:
        saved, self._newest = state
        for array, values in zip(self._arrays(), saved, strict=True):
            array[...] = values
        self._shrinkers = {}

    def _arrays(self) -> list[np.ndarray]:
        return [*self._frames, self._known, *self._palettes.values()]
