"""A point's colour under the lights: the sum of the passes whose light reaches it."""

from ...compiled import inline, jit
from ...compiled.lanes import Mask, Vector, floor, maximum, minimum, set_lanes, vector, where
from ...compiled.structs import address_of
from ...compiled.vectors import dot, largest, rotated, spread
from .light_map import find_on_map, mapped_colour, triangle_shares
from .lights import pass_colour, pass_count
from .shadows import is_shadowed
from .structures import BOX, PLANE, Eye, Shape, World

_DARK = 0.002  # a pass that adds less needs no shadow ray


@inline
def lit_colour(
    world: World, eye: Eye, shape: Shape, local_point: Vector, local_normal: Vector, wanted: Mask
) -> Vector:
    """Returns the colour of a point of a shape, before its texture."""
    light_map = world.memory.light_map
    point = spread(shape.geom.pos) + rotated(shape.geom.mat, local_point)
    normal = rotated(shape.geom.mat, local_normal)
    is_mapped = address_of(shape) == address_of(world.shapes[world.floor]) and not eye.mirrored
    if is_mapped:
        is_on_map, cells, u, v = find_on_map(light_map, shape, local_point)
        is_mapped = not set_lanes(wanted & ~is_on_map)
    total = vector(0.0, 0.0, 0.0)
    for number in range(pass_count(world, eye, shape)):
        if is_mapped:
            added = mapped_colour(light_map, number, cells, u, v)
        elif shape.kind in (PLANE, BOX):
            added = _between_vertices(world, eye, shape, number, local_point, normal)
        else:
            added = pass_colour(world, eye, shape, number, point, normal)
        reached = wanted & (largest(added) > _DARK)
        if number and set_lanes(reached):
            light = world.unshadowed + number - 1
            added = where(is_shadowed(world, light, shape, point, normal, reached), 0.0, added)
        total += added
    return total


@jit
def _between_vertices(
    world: World, eye: Eye, shape: Shape, number: int, point: Vector, normal: Vector
) -> Vector:
    """Returns what a pass adds to a point of a plane or a box, given in its own frame.

    OpenGL lights only the corners of the point's triangle, which shows where triangles are large.
    """
    half = spread(shape.half)
    first = vector(1.0, 0.0, 0.0)  # the two axes of the point's face
    second = vector(0.0, 1.0, 0.0)
    cell = vector(shape.cell[0], shape.cell[1], 1.0)
    anchor = vector(0.0, 0.0, 0.0)
    if shape.kind == BOX:
        cell = half * (2 / world.box_cells)
        anchor = half
        gap = abs(point) - half
        first = where(gap.x == largest(gap), second, first)
        second = where(gap.z == largest(gap), second, vector(0.0, 0.0, 1.0))
    line = floor((point + anchor) / cell) * cell - anchor
    low = maximum(line, -half)
    extent = maximum(minimum(line + cell, half) - low, 1e-9)
    within = minimum(maximum((point - low) / extent, 0.0), 1.0)
    is_upper, shares = triangle_shares(dot(within, first), dot(within, second))
    along_face = first + second
    cell_corner = point + (low - point) * along_face
    start = spread(shape.geom.pos) + rotated(shape.geom.mat, cell_corner)
    side1 = rotated(shape.geom.mat, first * extent)
    side2 = rotated(shape.geom.mat, second * extent)
    corners = where(is_upper, start + side1 + side2, start), start + side1, start + side2
    total = vector(0.0, 0.0, 0.0)
    for i in range(3):
        total += shares[i] * pass_colour(world, eye, shape, number, corners[i], normal)
    return total
