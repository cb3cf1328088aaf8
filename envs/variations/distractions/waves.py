"""The frames of the generated clips: sums of coloured waves."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, float64, uint8

from ...compiled.cache import c_functions
from ...compiled.structs import Array, Pointer, Struct, at, local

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


def write_angles(argument: Any, _: int) -> None:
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


@functools.cache
def _compiled() -> list[Any]:
    return [
        function.ctypes for function in c_functions([write_angles, mix_bands], [Path(__file__)])
    ]


class Waves:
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
        """Returns one frame of the waves. NumPy takes the sines, of which it does many at once."""
        bands = np.empty(SIDE * _WAVES * SIDE, np.float32)
        image = np.empty((SIDE, SIDE, 3), np.uint8)
        frame = self._first.copy()
        frame["phase"] += number * self._drift
        frame["bands"] = bands.ctypes.data
        frame["image"] = image.ctypes.data
        (angles, mix) = _compiled()
        address = frame.ctypes.data
        angles(address, 0)
        np.sin(bands, out=bands)
        bands *= 3
        np.tanh(bands, out=bands)
        mix(address, 0)
        return image
