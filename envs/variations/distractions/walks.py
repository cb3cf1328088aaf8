"""The random walks of the camera and the colours, compiled as they run at every control step."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, intp

from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.structs import Array, Pointer, Span, Struct, at

Point = tuple[float, float, float]
Matrix = Any  # nine numbers, row by row

_SPLIT = 2.0**27 + 1  # cuts a float down to half its bits, whose square is exact

CAMERA = Struct(
    "DriftingCamera",
    **dict.fromkeys(("pose", "low", "high"), Array(float64, 4)),
    **dict.fromkeys(("velocity", "centre", "target"), Array(float64, 3)),
    **dict.fromkeys(("frame", "tilt"), Array(float64, 9)),
    **dict.fromkeys(("roll_speed", "push", "fastest", "roll_push", "fastest_roll"), float64),
    is_upright=int64,
    is_mounted=int64,
    noise=Pointer(float64),  # four numbers for each step
    move=Pointer(float64),  # as in `Look.moves`
)
COLOURS = Struct(
    "Colours",
    **dict.fromkeys(("rgb", "usual", "low", "high"), Span(float64)),
    push=float64,
    noise=Pointer(float64),  # for each step, a number for each value in `rgb`
    shifts=Span(intp),  # the address of each colour's shift in the look
    rows=Span(intp),  # the row of `rgb` that each of those follows
)


class Noise:
    """Draws normal numbers into memory that a walk's field `noise` points to."""

    def __init__(self, walk: np.ndarray) -> None:
        self._walk = walk
        self._values = np.empty(0)

    def draw(self, random: np.random.Generator, count: int) -> None:
        if count != len(self._values):
            self._values = np.empty(count)
            self._walk["noise"] = self._values.ctypes.data
        random.standard_normal(out=self._values)


def step_colours(argument: Any, steps: int) -> None:
    colours = at(argument, COLOURS)
    rgb = colours.rgb
    for step in range(steps):
        for i in range(len(rgb)):
            pushed = rgb[i] + colours.push * colours.noise[step * len(rgb) + i]
            rgb[i] = _within(pushed, colours.low[i], colours.high[i])


def show_colours(argument: Any, _: int) -> None:
    """Writes the shifts that take the colours from the model's to the walk's."""
    colours = at(argument, COLOURS)
    for i in range(len(colours.rows)):
        shift = at(colours.shifts[i], float64)
        first = 3 * colours.rows[i]
        for value in range(3):
            shift[value] = colours.rgb[first + value] - colours.usual[first + value]


def step_camera(argument: Any, steps: int) -> None:
    camera = at(argument, CAMERA)
    pose = camera.pose
    velocity = camera.velocity
    start = cartesian(pose[0], pose[1], pose[2])
    for step in range(steps):
        for i in range(3):
            velocity[i] += camera.push * camera.noise[4 * step + i]
        speed = math.sqrt(velocity[0] ** 2 + velocity[1] ** 2 + velocity[2] ** 2)
        if speed > camera.fastest:
            for i in range(3):
                velocity[i] *= camera.fastest / speed
        rolling = camera.roll_speed + camera.roll_push * camera.noise[4 * step + 3]
        rolling = _within(rolling, -camera.fastest_roll, camera.fastest_roll)
        roll = pose[3]
        azimuth, polar, radius = spherical(
            start[0] + velocity[0], start[1] + velocity[1], start[2] + velocity[2]
        )
        turn = _shortest(azimuth - pose[0])
        if abs(turn) > math.pi / 2:  # it has crossed the zenith, or leans backwards
            turn = _shortest(turn + math.pi)
            polar = -polar
        for i, wanted in enumerate((pose[0] + turn, polar, radius, roll + rolling)):
            pose[i] = _within(wanted, camera.low[i], camera.high[i])
        # Only the movement that was made carries on, so the camera slides along a limit.
        end = cartesian(pose[0], pose[1], pose[2])
        for i in range(3):
            velocity[i] = end[i] - start[i]
        start = end
        camera.roll_speed = pose[3] - roll


def show_camera(argument: Any, _: int) -> None:
    """Writes the turn and the shift that take the camera from the model's pose to the walk's."""
    camera = at(argument, CAMERA)
    pose = camera.pose
    centre = camera.centre
    target = camera.target
    frame = camera.frame
    x, y, z = cartesian(pose[0], pose[1], pose[2])
    x0, y0, z0 = cartesian(centre[0], centre[1], centre[2])
    looking = aimed(target[0] - x, target[1] - y, target[2] - z, camera.is_upright)
    cos = math.cos(pose[3])
    sin = math.sin(pose[3])
    roll = cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0
    shift = (0.0, 0.0, 0.0) if camera.is_mounted else _times((x - x0, y - y0, z - z0), frame)
    for row in range(3):
        axis = frame[row], frame[3 + row], frame[6 + row]
        tilted = _times(_times(axis, looking), camera.tilt)
        for column, value in enumerate(_times(tilted, roll)):
            camera.move[4 * row + column] = value
        camera.move[4 * row + 3] = shift[row]


@jit
def aimed(x: float, y: float, z: float, is_upright: bool) -> Matrix:
    """Returns the rotation of a camera that looks along (x, y, z).

    Unless it `is_upright`, it takes the shortest turn from looking down, which is steady overhead.
    """
    out = _length(x, y, 0.0)
    length = _length(x, y, z) or 1.0
    cos, sin = (y / out, -x / out) if out > 1e-9 * length else (1.0, 0.0)
    down = -z / length
    up = out / length
    a = cos, -sin * down, sin * up  # the rotation's three rows
    b = sin, cos * down, -cos * up
    c = 0.0, up, down
    if is_upright:
        return a + b + c
    back = cos, sin, 0.0, -sin, cos, 0.0, 0.0, 0.0, 1.0
    return _times(a, back) + _times(b, back) + _times(c, back)


@jit
def spherical(x: float, y: float, z: float) -> Point:
    return math.atan2(y, x), math.atan2(_length(x, y, 0.0), z), _length(x, y, z)


@jit
def cartesian(azimuth: float, polar: float, radius: float) -> Point:
    out = radius * math.sin(polar)
    return out * math.cos(azimuth), out * math.sin(azimuth), radius * math.cos(polar)


@jit
def _length(x: float, y: float, z: float) -> float:
    """Returns a vector's length exactly as `math.hypot` does.

    A random walk would magnify an error in the last bit. So this corrects the plain root by what
    its square lacks, in a sum that keeps its rounding errors.
    """
    rough = math.sqrt(x * x + y * y + z * z)
    total = 0.0
    lost = 0.0
    for value, sign in ((x, 1.0), (y, 1.0), (z, 1.0), (rough, -1.0)):
        high = value * _SPLIT - (value * _SPLIT - value)
        low = value - high
        square = sign * high * high
        added = (total + square) - total
        lost += total - (total + square - added) + (square - added) + sign * low * (value + high)
        total += square
    return rough + (total + lost) / (2 * rough) if rough else 0.0


@jit
def _times(row: Point, matrix: Matrix) -> Point:
    x, y, z = row
    return (
        x * matrix[0] + y * matrix[3] + z * matrix[6],
        x * matrix[1] + y * matrix[4] + z * matrix[7],
        x * matrix[2] + y * matrix[5] + z * matrix[8],
    )


@jit
def _shortest(turn: float) -> float:
    return turn - 2 * math.pi * np.rint(turn / (2 * math.pi))


@jit
def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Compiled(NamedTuple):
    step_colours: Callable[[int, int], None]
    show_colours: Callable[[int, int], None]
    step_camera: Callable[[int, int], None]
    show_camera: Callable[[int, int], None]


@functools.cache
def compiled() -> Compiled:
    walks = step_colours, show_colours, step_camera, show_camera
    functions = c_functions(walks, [Path(__file__)])
    return Compiled(*(function.ctypes for function in functions))
