"""OpenGL's fixed-function lighting, with MuJoCo's passes for shadows."""

from typing import Any

from numba import boolean

from ...compiled import jit
from ...compiled.lanes import (
    Mask,
    Vector,
    floats,
    floor,
    maximum,
    minimum,
    set_lanes,
    sqrt,
    vector,
    where,
)
from ...compiled.structs import address_of
from ...compiled.vectors import cross, dot, largest, normalized, power, rotated, spread
from .intersections import intersect
from .scene import DIRECTIONAL, kind_of_light
from .structures import BOX, HFIELD, MESH, PLANE

_FAINT = 7.0  # a highlight below e to the minus this is left out
# How far a shadow ray starts from its surface, in texels of OpenGL's shadow map.
_BIAS = 3.0  # a mean of samples lies a little inside a curved shape
_EXACT_BIAS = 0.06  # for a point that is OpenGL's own


@jit
def lit_colour(
    world: Any, eye: Any, shape: Any, local_point: Vector, local_normal: Vector, wanted: Mask
) -> Vector:
    """Returns a point's colour under the lights.

    Those without shadows are one pass, and each of the others is one. A pass is clamped.
    """
    geom = shape.geom
    colour = spread(geom.rgba)
    if eye.mirrored:
        colour *= world.shapes[world.mirror].geom.reflectance
    point = spread(geom.pos) + rotated(geom.mat, local_point)
    normal = rotated(geom.mat, local_normal)
    flat = shape.kind in (PLANE, BOX)
    corners, shares = _vertices(world, shape, local_point) if flat else _itself(point)
    shadowed = not (eye.mirrored or shape.transparent)
    first = 0
    end = world.unshadowed if shadowed else world.light_count
    glow = colour * (geom.emission + (0.0 if world.light_count else 0.3))
    total = vector(0.0, 0.0, 0.0)
    while end <= world.light_count:
        added = vector(0.0, 0.0, 0.0)
        for corner in range(3 if flat else 1):
            at_corner = glow
            to_eye = normalized(eye.position - corners[corner])
            for i in range(first, end):
                at_corner += _light(world, i, geom, colour, corners[corner], normal, to_eye)
            added += shares[corner] * minimum(at_corner, 1.0)
        if end > world.unshadowed and shadowed:
            reached = wanted & (largest(added) > 0.002)
            added = where(_is_blocked(world, first, shape, point, normal, reached), 0.0, added)
        total = total + added
        glow = vector(0.0, 0.0, 0.0)
        first = end
        end = end + 1
    return total


@jit
def _itself(point: Vector) -> Any:
    return (point, point, point), (floats(1.0), floats(0.0), floats(0.0))


@jit
def _vertices(world: Any, shape: Any, point: Vector) -> Any:
    """The corners of the triangle that a point of a plane or a box is in, and their shares.

    OpenGL lights only these, which shows where triangles are large.
    """
    half = spread(shape.half)
    first = vector(1.0, 0.0, 0.0)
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
    u, v = dot(within, first), dot(within, second)
    start = point + (low - point) * (first + second)
    start = spread(shape.geom.pos) + rotated(shape.geom.mat, start)
    first = rotated(shape.geom.mat, first * extent)
    second = rotated(shape.geom.mat, second * extent)
    upper = u + v > 1.0
    corners = where(upper, start + first + second, start), start + first, start + second
    return corners, (abs(1.0 - u - v), where(upper, 1.0 - v, u), where(upper, 1.0 - u, v))


@jit
def _light(
    world: Any, i: int, geom: Any, colour: Vector, point: Vector, normal: Vector, to_eye: Vector
) -> Vector:
    light = world.scene.lights[world.lights[i]]
    to_light = -spread(light.dir)
    strength = floats(1.0)
    if kind_of_light(light) != DIRECTIONAL:
        offset = spread(light.pos) - point
        distance = sqrt(dot(offset, offset))
        axis = to_light
        to_light = offset * (1.0 / distance)
        fading = light.attenuation[1] + light.attenuation[2] * distance
        strength = 1.0 / (light.attenuation[0] + fading * distance)
        if light.cutoff < 180:
            cosine = dot(axis, to_light)
            inside = cosine >= world.spot_cosines[i]
            if not set_lanes(inside):
                return vector(0.0, 0.0, 0.0)
            strength = where(inside, strength * power(cosine, light.exponent), 0.0)
    facing = dot(normal, to_light)
    result = colour * (spread(light.ambient) + spread(light.diffuse) * maximum(facing, 0.0))
    if geom.specular > 0 and light.specular[0] + light.specular[1] + light.specular[2] > 0:
        halfway = to_light + to_eye
        exponent = 128 * geom.shininess
        along = dot(normal, halfway)
        squared = dot(halfway, halfway) * dot(normal, normal)
        if set_lanes(exponent * (squared - along * along) < 2 * _FAINT * squared):
            highlight = geom.specular * power(minimum(along / sqrt(squared), 1.0), exponent)
            result += spread(light.specular) * where(facing > 0.0, highlight, 0.0)
    return result * strength


@jit
def _is_blocked(
    world: Any, i: int, shape: Any, point: Vector, normal: Vector, wanted: Mask
) -> Mask:
    """Whether a light's shadow falls on the points. Outside its shadow map, nothing does."""
    light = world.scene.lights[world.lights[i]]
    near = world.eyes.near
    axis = spread(light.dir)
    offset = point - spread(light.pos)
    depth = dot(offset, axis)
    if kind_of_light(light) == DIRECTIONAL:
        to_light = -axis
        distance = depth - near
        reach = floats(world.shadow_clip)
    else:
        distance = sqrt(dot(offset, offset))
        reach = depth * world.shadow_slopes[i]
        to_light = offset * (-1.0 / distance)
        distance = distance * (1.0 - near / depth)
    side = cross(axis, vector(1.0, 0.0, 0.0))
    side = normalized(where(dot(side, side) > 0.01, side, cross(axis, vector(0.0, 1.0, 0.0))))
    aside = maximum(abs(dot(offset, side)), abs(dot(offset, cross(axis, side))))
    mapped = wanted & (aside < reach) & (depth > near)
    undecided = mapped & (dot(normal, to_light) > 0.0)
    bias = reach * world.shadow_texel * (_EXACT_BIAS if shape.geom.type == HFIELD else _BIAS)
    if shape.kind == MESH:
        point += normal * bias
    count = world.plane_casters
    if set_lanes(undecided & _passes(world.caster_middle, world.caster_radius, point, to_light)):
        count = world.caster_count
    for place in range(count):
        caster = world.shapes[world.casters[place]]
        if address_of(caster) == address_of(shape) and shape.kind != MESH:
            continue  # the other shapes are convex
        rays = undecided & _passes(caster.middle, caster.radius, point, to_light)
        if set_lanes(rays):
            end = where(rays, distance, 0.0)
            undecided &= intersect(caster, point, to_light, bias, end, boolean(True))[0] == end
    return mapped & ~undecided


@jit
def _passes(middle: Any, radius: float, origin: Vector, direction: Vector) -> Mask:
    """Whether rays of unit length may meet a sphere."""
    offset = spread(middle) - origin
    ahead = maximum(dot(offset, direction), 0.0)
    return dot(offset, offset) - ahead * ahead <= radius * radius
