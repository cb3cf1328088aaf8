"""The frames of the generated clips: sums of coloured waves."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, float64, uint8

from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.lanes import FLOATS, LANES, Floats, maximum, minimum
from ...compiled.structs import Array, Pointer, Struct, at, local
from ...compiled.vectors import spread
from . import drafts

SIDE = 160
_WAVES = 10

_FRAME = Struct(
    "Waves",
    **dict.fromkeys(("down", "across"), Array(float64, _WAVES * SIDE)),  # angles, wave by wave
    phase=Array(float64, _WAVES),
    mean=Array(float64, 3),
    colours=Array(float64, _WAVES * 3),
    bands=Pointer(float32),  # for each row, a line for each wave
    image=Pointer(uint8),
)
_LINE = Struct("Line", values=Array(float64, 3 * SIDE))
_RUN = Struct("Run", sines=FLOATS, cosines=FLOATS)  # of one wave's angles, for eight columns
_DRAFT = Struct(
    "WavesDraft",
    across=Array(_RUN, SIDE // LANES * _WAVES),
    down=Array(float32, SIDE * _WAVES * 2),  # for each row and wave, a sine and a cosine
    mean=Array(float32, 3),
    colours=Array(float32, _WAVES * 3),
    image=Pointer(uint8),
)


def write_angles(argument: Any, _: int) -> None:
    """Writes each wave's angle at each pixel into a `_FRAME`'s bands."""
    frame = at(argument, _FRAME)
    bands = frame.bands
    across = frame.across
    for y in range(SIDE):
        for wave in range(_WAVES):
            down = frame.down[wave * SIDE + y]
            phase = frame.phase[wave]
            for x in range(SIDE):
                bands[(y * _WAVES + wave) * SIDE + x] = down + across[wave * SIDE + x] + phase


def mix_bands(argument: Any, _: int) -> None:
    """Writes a `_FRAME`'s image: the mean colour, and each wave's colour times its band."""
    frame = at(argument, _FRAME)
    line = local(_LINE).values
    bands = frame.bands
    image = frame.image
    colours = frame.colours
    for y in range(SIDE):
        for x in range(SIDE):
            red = frame.mean[0]
            green = frame.mean[1]
            blue = frame.mean[2]
            for wave in range(_WAVES):
                band = bands[(y * _WAVES + wave) * SIDE + x]
                red += colours[3 * wave] * band
                green += colours[3 * wave + 1] * band
                blue += colours[3 * wave + 2] * band
            line[x] = red
            line[SIDE + x] = green
            line[2 * SIDE + x] = blue
        for x in range(SIDE):
            for channel in range(3):
                value = min(max(line[channel * SIDE + x], 0.0), 255.0)
                image[(y * SIDE + x) * 3 + channel] = value


def draw_draft(argument: Any, _: int) -> None:
    """Writes a `_DRAFT`'s image. The sine of a sum comes from the parts' sines and cosines."""
    draft = at(argument, _DRAFT)
    image = draft.image
    for y in range(SIDE):
        for run in range(SIDE // LANES):
            colour = spread(draft.mean)
            for wave in range(_WAVES):
                across = draft.across[run * _WAVES + wave]
                place = 2 * (y * _WAVES + wave)
                sine = across.cosines * draft.down[place] + across.sines * draft.down[place + 1]
                tint = (
                    draft.colours[3 * wave],
                    draft.colours[3 * wave + 1],
                    draft.colours[3 * wave + 2],
                )
                colour += spread(tint) * _tanh(3.0 * sine)
            colour = minimum(maximum(colour, 0.0), 255.0)
            drafts.write_pixels(image, y * SIDE + run * LANES, colour)


@jit
def _tanh(x: Floats) -> Floats:
    """Returns tanh(x) to within 0.0005, for x from -3 to 3, by a Padé approximant."""
    square = x * x
    return x * (945.0 + square * (105.0 + square)) / (945.0 + square * (420.0 + 15.0 * square))


@functools.cache
def _compiled() -> list[Any]:
    sources = Path(__file__), Path(drafts.__file__)
    functions = c_functions([write_angles, mix_bands, draw_draft], sources)
    return [function.ctypes for function in functions]


class Waves:
    """Ten plane waves that drift, each with its own direction, length and colour."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._first = _FRAME.zeros()
        frequency = random.normal(size=(2, _WAVES)) * np.geomspace(6, 60, _WAVES)
        angles = frequency[..., None] * np.linspace(0, 1, SIDE)
        self._first["down"], self._first["across"] = angles.reshape(2, -1)
        self._first["phase"] = random.uniform(0, 2 * np.pi, _WAVES)
        self._drift = random.normal(0, 0.2, _WAVES)
        self._first["mean"] = random.uniform(70, 185, 3)
        self._first["colours"] = random.normal(0, 20, _WAVES * 3)

    def frame(self, number: int) -> np.ndarray:
        """Returns one frame of the waves."""
        bands = np.empty(SIDE * _WAVES * SIDE, np.float32)
        image = np.empty((SIDE, SIDE, 3), np.uint8)
        frame = self._first.copy()
        frame["phase"] += number * self._drift
        frame["bands"] = bands.ctypes.data
        frame["image"] = image.ctypes.data
        angles, mix, _ = _compiled()
        address = frame.ctypes.data
        angles(address, 0)
        np.sin(bands, out=bands)
        bands *= 3
        np.tanh(bands, out=bands)
        mix(address, 0)
        return image

    def draft(self, number: int) -> np.ndarray:
        """Returns a frame ten times as quickly, with values that may be off by one."""
        image = drafts.new_image(SIDE)
        phase = self._first["phase"][0] + number * self._drift
        down = (self._first["down"].reshape(_WAVES, SIDE).T + phase).astype(np.float32)
        draft = self._first_draft.copy()
        draft["down"] = np.stack([np.sin(down), np.cos(down)], axis=-1).ravel()
        draft["image"] = image.ctypes.data
        _, _, draw = _compiled()
        draw(draft.ctypes.data, 0)
        return image

    @functools.cached_property
    def _first_draft(self) -> np.ndarray:
        """The parts of a `_DRAFT` that all frames share."""
        draft = _DRAFT.zeros()
        across = self._first["across"].reshape(_WAVES, -1, LANES).swapaxes(0, 1).reshape(-1, LANES)
        draft["across"]["sines"] = np.sin(across)
        draft["across"]["cosines"] = np.cos(across)
        draft["mean"] = self._first["mean"]
        draft["colours"] = self._first["colours"]
        return draft
