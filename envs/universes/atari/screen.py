"""From the emulator's palette indices to an agent's image, with the values of OpenCV's area filter.

Grabbing indices costs a fraction of grabbing colours, and only what has changed is redone.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, int32, int64, uint8

from ....protocol import Size
from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.lanes import lowest_bit
from ...compiled.structs import Array, Pointer, Span, Struct, at, span

WORDS = 20  # in a row of the screen, of eight indices each

_TAPS = Struct("Taps", starts=Span(int32), sources=Span(int32), weights=Span(float32))
_FRAME = Struct("Frame", words=Pointer(int64), before=Pointer(int64))
_JOB = Struct(
    "Shrinking",
    frames=Array(_FRAME, 2),  # each beside what it was at the last call
    palette=Span(uint8),  # the values of each index
    values=int64,  # for each pixel
    across=_TAPS,
    down=_TAPS,
    covered=Span(int64),  # for each column of the image, a bit for each word that it takes from
    changed=Span(int64),  # for each row of the screen, a bit for each word
    narrowed=Span(float32),  # each row of the screen, at the image's width
    image=Span(uint8),
)
_CHECK = Struct("Check", frame=_FRAME, rows=int64, known=Span(uint8), is_new=int64)
_NO_FRAME = -1  # eight odd indices, which the emulator never gives


@jit
def _changed_words(frame: Any, row: int) -> int:
    words = frame.words
    before = frame.before
    first = row * WORDS
    differs = 0
    bits = 0
    for i in range(first, first + WORDS):  # most rows need only this loop, which is vectorised
        differs |= words[i] ^ before[i]
    for i in range(WORDS if differs else 0):
        bits |= (words[first + i] != before[first + i]) << i
    return bits


@jit
def shrink(argument: Any, _copy: int) -> None:
    job = at(argument, _JOB)
    first = job.frames[0]
    other = job.frames[1]
    for y in range(len(job.changed)):
        job.changed[y] = _changed_words(first, y) | _changed_words(other, y)
        if job.changed[y]:
            _narrow(job, y)
            for i in range(y * WORDS, (y + 1) * WORDS):
                first.before[i] = first.words[i]
                other.before[i] = other.words[i]
    for y in range(len(job.down.starts) - 1):
        _lower(job, y)


@jit
def _narrow(job: Any, y: int) -> None:
    first = at(job.frames[0].words, uint8)
    second = at(job.frames[1].words, uint8)
    across = job.across
    palette = job.palette
    values = job.values
    covered = job.covered
    changed = job.changed[y]
    for x in range(len(covered)):
        for c in range(values if covered[x] & changed else 0):
            total = float32(0)
            for tap in range(across.starts[x], across.starts[x + 1]):
                i = y * 8 * WORDS + across.sources[tap]
                brighter = max(palette[first[i] * values + c], palette[second[i] * values + c])
                total += float32(brighter) * across.weights[tap]
            job.narrowed[(y * len(covered) + x) * values + c] = total


@jit
def _lower(job: Any, y: int) -> None:
    down = job.down
    values = job.values
    covered = job.covered
    changed = 0
    taps = range(down.starts[y], down.starts[y + 1])
    pitch = len(covered) * values
    for tap in taps:
        changed |= job.changed[down.sources[tap]]
    for x in range(len(covered) if changed else 0):
        for c in range(values if covered[x] & changed else 0):
            total = float32(0)
            for tap in taps:
                total += (
                    job.narrowed[down.sources[tap] * pitch + x * values + c] * down.weights[tap]
                )
            job.image[y * pitch + x * values + c] = np.rint(total)


@jit
def find_new_colour(argument: Any, _copy: int) -> None:
    check = at(argument, _CHECK)
    indices = at(check.frame.words, uint8)
    known = True
    for y in range(check.rows):
        changed = _changed_words(check.frame, y)
        while changed:
            word = y * WORDS + lowest_bit(changed)
            changed &= changed - 1
            for i in range(8 * word, 8 * word + 8):
                known &= check.known[indices[i]] != 0
    check.is_new = not known


@functools.cache
def _compiled() -> list[Any]:
    return [
        function.ctypes for function in c_functions([shrink, find_new_colour], [Path(__file__)])
    ]


@functools.lru_cache(16)
def _taps(before: int, after: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns, for each pixel after a resize, the pixels before it that it covers, with weights."""
    scale = before / after
    starts = [0]
    sources = []
    weights = []
    for i in range(after):
        low = i * scale
        high = min(i * scale + scale, before)
        for source in range(math.floor(low), math.ceil(high)):
            if (overlap := min(high, source + 1) - max(low, source)) > 1e-3:
                sources.append(source)
                weights.append(overlap / (high - low))
        starts.append(len(sources))
    return np.array(starts, np.int32), np.array(sources, np.int32), np.array(weights, np.float32)


class Shrinker:
    def __init__(
        self, first: np.ndarray, second: np.ndarray, palette: np.ndarray, size: Size
    ) -> None:
        height, width = first.shape
        values = palette.shape[1]
        self._job = _JOB.zeros()
        self.image = np.zeros((*size, values), np.uint8)
        self._before = np.full((2, height, WORDS), _NO_FRAME, np.int64)
        job = self._job[0]
        self._taps = (_taps(width, size[1]), _taps(height, size[0]))
        starts, sources, _ = self._taps[0]
        self._arrays = {
            "palette": palette,
            "covered": np.bitwise_or.reduceat(1 << sources.astype(np.int64) // 8, starts[:-1]),
            "changed": np.zeros(height, np.int64),
            "narrowed": np.zeros((height, size[1], values), np.float32),
            "image": self.image,
        }
        for name, array in self._arrays.items():
            job[name] = span(array)
        job["frames"] = [
            (a.ctypes.data, b.ctypes.data) for a, b in zip((first, second), self._before)
        ]
        job["across"], job["down"] = (tuple(map(span, taps)) for taps in self._taps)
        job["values"] = values
        self.address = self._job.ctypes.data


class Screen:
    """The emulator's last two frames. With `pools`, an agent's image is their maximum.

    Attributes:
        newest: Its one item is the index of the last frame. Without `pools`, that is always 0.
    """

    def __init__(self, ale: Any, pools: bool) -> None:
        self._ale = ale
        self.kept_frames = 1 + pools
        self.newest = np.zeros(1, np.int64)
        self.frames = list(np.full((2, *ale.getScreenDims()), 255, np.uint8))
        self._palettes = {
            "gray": np.zeros((256, 1), np.uint8),
            "pixels": np.zeros((256, 3), np.uint8),
        }
        self._known = np.zeros(256, np.uint8)
        self._checks = _CHECK.zeros(2)
        pair = tuple(frame.ctypes.data for frame in self.frames)
        rows = len(self.frames[0])
        self._checks[:] = [(frames, rows, span(self._known), 0) for frames in (pair, pair[::-1])]
        self._addresses = [self._checks[i:].ctypes.data for i in range(2)]
        self._is_new = self._checks["is_new"]
        self._shrink, self._check = _compiled()
        self._shrinkers: dict[object, Shrinker] = {}

    def grab(self) -> None:
        self.newest[0] = newest = (self.newest.item() + 1) % self.kept_frames
        self._ale.getScreen(self.frames[newest])
        self._check(self._addresses[newest], 0)
        if self._is_new[newest]:
            self.learn_colours(self.frames[newest])

    def learn_colours(self, shown: np.ndarray) -> None:
        """Learns the palette from what the screen has `shown`, as the emulator does not give it."""
        self._known[shown] = 1
        self._palettes["pixels"][shown] = self._ale.getScreenRGB()
        self._palettes["gray"][shown, 0] = self._ale.getScreenGrayscale()

    def shrinker(self, kind: str, size: Size, pooled: bool) -> Shrinker:
        frames = (0, self.kept_frames - 1) if pooled else (self.newest.item(),) * 2
        key = kind, size, frames
        if key not in self._shrinkers:
            self._shrinkers = dict(list(self._shrinkers.items())[-5:])
            first, other = (self.frames[i] for i in frames)
            self._shrinkers[key] = Shrinker(first, other, self._palettes[kind], size)
        return self._shrinkers[key]

    def image(self, kind: str, size: Size, pooled: bool) -> np.ndarray:
        shrinker = self.shrinker(kind, size, pooled)
        self._shrink(shrinker.address, 0)
        return shrinker.image.copy()

    def get_state(self) -> Any:
        arrays = *self.frames, self._known, *self._palettes.values()
        return [array.copy() for array in arrays], self.newest.item()

    def set_state(self, state: Any) -> None:
        (*frames, known, gray, colours), newest = state
        self.frames[0][:] = frames[newest]
        self.frames[1][:] = frames[1 - newest]
        self.newest[0] = 0
        self._shrinkers = {}
        learnt = known != 0
        if self.kept_frames == 1:
            self.frames[1][:] = 255
        for ours, saved in zip((self._known, *self._palettes.values()), (known, gray, colours)):
            ours[learnt] = saved[learnt]
