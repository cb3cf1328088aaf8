"""The floor's lighting, worked out once for each vertex near the camera.

OpenGL lights only the vertices of a plane's grid of cells, and blends between them. Lighting three
of them for each pixel would take a quarter of a frame's time.
"""

from ...compiled import inline, jit
from ...compiled.lanes import (
    LANES,
    Floats,
    Ints,
    Mask,
    Vector,
    floor,
    gather_pairs,
    lane,
    lane_numbers,
    maximum,
    minimum,
    truncated,
    vector,
    where,
)
from ...compiled.vectors import rotated, spread
from .intersections import to_local
from .lights import pass_colour, pass_count
from .structures import MAP_SIDE, LightMap, Shape, World

_BRIGHTEST = 1023
_AHEAD = 0.4 * MAP_SIDE  # cells from the camera to the map's middle, along its line of sight


@jit
def fill_light_map(world: World) -> None:
    """Lays the light map on the floor in front of the camera, and lights its vertices."""
    eye = world.eyes
    shape = world.shapes[world.floor]
    light_map = world.memory.light_map
    half = spread(shape.half)
    cell = _cell(shape)
    position, forward = to_local(shape.geom, eye.position, eye.forward)
    middle = floor(position / cell + forward * _AHEAD)
    light_map.first = maximum(middle - MAP_SIDE / 2, floor(-half / cell))
    end = minimum(middle + (MAP_SIDE / 2 - 1), -floor(-half / cell))
    light_map.cells = minimum(maximum(end - light_map.first, 0.0), MAP_SIDE - 1)
    normal = rotated(shape.geom.mat, vector(0.0, 0.0, 1.0))
    for row in range(lane(truncated(light_map.cells.y), 0) + 1):
        for column in range(0, lane(truncated(light_map.cells.x), 0) + 1, LANES):
            numbers = light_map.first + vector(lane_numbers() + column, row, 0.0)
            vertices = minimum(maximum(numbers * cell, -half), half)
            points = spread(shape.geom.pos) + rotated(shape.geom.mat, vertices)
            for number in range(pass_count(world, eye, shape)):
                colours = _packed(pass_colour(world, eye, shape, number, points, normal))
                start = (number * MAP_SIDE + row) * MAP_SIDE + column
                for i in range(LANES):
                    light_map.colours[start + i] = lane(colours, i)


@inline
def find_on_map(
    light_map: LightMap, shape: Shape, point: Vector
) -> tuple[Mask, Ints, Floats, Floats]:
    """Finds points of the floor on the light map.

    Returns which of them lie on it, their cells, and their x and y within those, from 0 to 1.
    """
    half = spread(shape.half)
    cell = _cell(shape)
    numbers = floor(minimum(maximum(point, -half), 0.99999 * half) / cell)
    low = maximum(numbers * cell, -half)
    high = minimum((numbers + 1.0) * cell, half)
    within = minimum(maximum((point - low) / (high - low), 0.0), 1.0)
    place = numbers - light_map.first
    is_on_map = (place.x >= 0.0) & (place.x < light_map.cells.x)
    is_on_map &= (place.y >= 0.0) & (place.y < light_map.cells.y)
    index = truncated(where(is_on_map, place.y * MAP_SIDE + place.x, 0.0))
    return is_on_map, index, within.x, within.y


@inline
def mapped_colour(light_map: LightMap, number: int, index: Ints, u: Floats, v: Floats) -> Vector:
    """Returns what pass `number` adds at the place (u, v) of the cells `index`."""
    start = index + number * MAP_SIDE * MAP_SIDE
    lower_left, lower_right = gather_pairs(light_map.colours, start)
    upper_left, upper_right = gather_pairs(light_map.colours, start + MAP_SIDE)
    is_upper, shares = triangle_shares(u, v)
    colour = shares[0] * _unpacked(where(is_upper, upper_right, lower_left))
    colour += shares[1] * _unpacked(lower_right) + shares[2] * _unpacked(upper_left)
    return colour * (1 / _BRIGHTEST)


@inline
def triangle_shares(u: Floats, v: Floats) -> tuple[Mask, tuple[Floats, Floats, Floats]]:
    """Splits a square into two triangles, and finds the places (u, v) in them.

    Returns whether each lies in the upper one, and the shares of its three corners. Those are (1,
    1) in the upper triangle or (0, 0) in the lower, then (1, 0), and then (0, 1).
    """
    is_upper = u + v > 1.0
    return is_upper, (abs(1.0 - u - v), where(is_upper, 1.0 - v, u), where(is_upper, 1.0 - u, v))


@jit
def _cell(shape: Shape) -> Vector:
    return vector(shape.cell[0], shape.cell[1], 1.0)


@jit
def _packed(colour: Vector) -> Ints:
    levels = maximum(colour, 0.0) * _BRIGHTEST + 0.5
    return truncated(levels.x) | truncated(levels.y) << 10 | truncated(levels.z) << 20


@jit
def _unpacked(rgb: Ints) -> Vector:
    return vector(rgb & _BRIGHTEST, rgb >> 10 & _BRIGHTEST, rgb >> 20)
