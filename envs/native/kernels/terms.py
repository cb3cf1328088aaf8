"""The terms that kernels are written in. None of them allocates."""

import math
from typing import Any

from numba import literal_unroll, types
from numba.extending import overload

from ...compiled import OPTIONS, jit
from ...compiled.structs import call_for_float

Array = Any  # a flat NumPy array, as Numba sees it
Row = Any  # a pointer to one copy's `compiler.COPY`
Inputs = Any  # a pointer to a structure with a field for each of a kernel's `inputs`

XX, XZ, ZX, ZZ = 0, 2, 6, 8  # places in a rotation matrix
X, Y, Z = range(3)

_GAUSSIAN_SCALE = math.sqrt(-2 * math.log(0.1))  # so that the value at the margin is 0.1


def _put(state: Array, place: int, part: Any) -> int:
    raise NotImplementedError("It exists only in compiled code.")


@overload(_put, jit_options=OPTIONS)
def _put_by_type(state, place, part):  # type: ignore[no-untyped-def]
    def number(state, place, part):  # type: ignore[no-untyped-def]
        state[place] = part
        return place + 1

    def several(state, place, part):  # type: ignore[no-untyped-def]
        for i in range(len(part)):
            state[place + i] = part[i]
        return place + len(part)

    return number if isinstance(part, types.Number) else several


@jit
def write(state: Array, parts: Any) -> int:
    """Lays a tuple of numbers, tuples and arrays end to end. Returns how many values they are."""
    place = 0
    for part in literal_unroll(parts):
        place = _put(state, place, part)
    return place


@jit
def minus(a: Array, b: Array) -> tuple[float, float, float]:
    return a[X] - b[X], a[Y] - b[Y], a[Z] - b[Z]


@jit
def squares(vector: Any) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return total


@jit
def norm(vector: Any) -> float:
    return math.sqrt(squares(vector))


@jit
def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@jit
def uniform(copy: Row, low: float, high: float) -> float:
    """Draws a uniform number from the environment's own generator."""
    return low + (high - low) * call_for_float(copy.next_double, copy.random)


@jit
def in_frame(v: Any, frame: Array) -> tuple[float, float, float]:
    """Returns a world vector in the axes of a rotation matrix."""
    return (
        v[X] * frame[0] + v[Y] * frame[3] + v[Z] * frame[6],
        v[X] * frame[1] + v[Y] * frame[4] + v[Z] * frame[7],
        v[X] * frame[2] + v[Y] * frame[5] + v[Z] * frame[8],
    )


@jit
def within(x: float, low: float, high: float) -> float:
    return 1.0 if low <= x <= high else 0.0


@jit
def gaussian(excess: float, margin: float) -> float:
    """Returns a reward: 1 while `excess` is not positive, and 0.1 where it reaches `margin`."""
    if excess <= 0:
        return 1.0
    return math.exp(-0.5 * (excess / margin * _GAUSSIAN_SCALE) ** 2) if margin else 0.0


@jit
def linear(excess: float, margin: float, at_margin: float) -> float:
    """Returns a reward: 1 while `excess` is not positive, then a straight line down to 0."""
    return 1.0 if excess <= 0 else max(1 - excess / margin * (1 - at_margin), 0.0)


@jit
def small_control(ctrl: Array) -> float:
    """Returns a reward that falls from 1 at rest to 0.8 at full effort."""
    total = 0.0
    for i in range(len(ctrl)):
        total += max(1 - ctrl[i] ** 2, 0.0)
    return (4 + total / len(ctrl)) / 5
