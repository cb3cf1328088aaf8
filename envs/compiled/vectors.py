"""Geometry and powers, on lanes."""

from typing import Any

from . import jit
from .lanes import (
    Floats,
    Ints,
    Vector,
    bits_of,
    floats,
    floor,
    from_bits,
    gather_triples,
    lane,
    maximum,
    minimum,
    sqrt,
    truncated,
    vector,
    where,
)


@jit
def spread(three: Any) -> Vector:
    """Returns a vector with the same three numbers in every lane."""
    return vector(three[0], three[1], three[2])


@jit
def first_lane(a: Vector) -> tuple[float, float, float]:
    """Returns the three numbers in a vector's first lane."""
    return lane(a.x, 0), lane(a.y, 0), lane(a.z, 0)


@jit
def write(three: Any, a: Vector) -> None:
    """Writes a vector's first lane into an array of three numbers."""
    three[0], three[1], three[2] = first_lane(a)


@jit
def gather_vectors(triples: Any, index: Ints) -> Vector:
    """Returns the rows `index` of an array of (x, y, z)."""
    x, y, z = gather_triples(triples, 3 * index)
    return vector(x, y, z)


@jit
def dot(a: Vector, b: Vector) -> Floats:
    return a.x * b.x + a.y * b.y + a.z * b.z


@jit
def cross(a: Vector, b: Vector) -> Vector:
    return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@jit
def normalized(a: Vector) -> Vector:
    return a * (1.0 / sqrt(dot(a, a) + 1e-30))


@jit
def largest(a: Vector) -> Floats:
    return maximum(maximum(a.x, a.y), a.z)


@jit
def smallest(a: Vector) -> Floats:
    return minimum(minimum(a.x, a.y), a.z)


@jit
def rotated(matrix: Any, a: Vector) -> Vector:
    """Turns a vector from a frame's axes to the world's. `matrix` is nine numbers, row by row."""
    return vector(
        matrix[0] * a.x + matrix[1] * a.y + matrix[2] * a.z,
        matrix[3] * a.x + matrix[4] * a.y + matrix[5] * a.z,
        matrix[6] * a.x + matrix[7] * a.y + matrix[8] * a.z,
    )


@jit
def unrotated(matrix: Any, a: Vector) -> Vector:
    return vector(
        matrix[0] * a.x + matrix[3] * a.y + matrix[6] * a.z,
        matrix[1] * a.x + matrix[4] * a.y + matrix[7] * a.z,
        matrix[2] * a.x + matrix[5] * a.y + matrix[8] * a.z,
    )


@jit
def log2(x: Floats) -> Floats:
    """Returns the binary logarithm, to within 1e-6.

    It comes from the float's exponent, and the series of artanh on what is left.
    """
    exponent = ((bits_of(x) + 0x4AFB0D) >> 23) - 127  # so that the rest lies about 1
    rest = from_bits(bits_of(x) - (exponent << 23))
    z = (rest - 1.0) / (rest + 1.0)
    return floats(exponent) + z * (2.88539 + z * z * (0.961588 + z * z * 0.595781))


@jit
def power(base: Floats, exponent: float) -> Floats:
    """Raises a base from 0 to 1 to a power, with an error of at most 1e-4."""
    y = maximum(exponent * log2(maximum(base, 1e-30)), -60.0)
    whole = floor(y)
    rest = y - whole
    scale = from_bits((truncated(whole) + 127) << 23)
    return scale * (1.0 + rest * (0.695121 + rest * (0.227632 + rest * 0.077067)))


@jit
def turns(y: Floats, x: Floats) -> Floats:
    """Returns atan2(y, x) as a share of a whole turn, from -0.5 to 0.5."""
    z = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    angle = z * (0.159022 + z * z * (-0.051115 + z * z * (0.023293 - z * z * 0.006209)))
    angle = where(abs(y) > abs(x), 0.25 - angle, angle)
    angle = where(x < 0.0, 0.5 - angle, angle)
    return where(y < 0.0, -angle, angle)
