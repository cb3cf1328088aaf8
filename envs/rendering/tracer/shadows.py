"""Shadows, by a ray from each point to the light."""

from typing import Any

from numba import boolean

from ....foreign.mujoco_versions import DIRECTIONAL
from ...compiled import jit
from ...compiled.lanes import Mask, Vector, floats, maximum, set_lanes, sqrt, vector, where
from ...compiled.structs import address_of
from ...compiled.vectors import dot, spread
from .intersections import intersect, to_local
from .scene import kind_of_light
from .structures import HFIELD, MESH, Shape, World

# How far a shadow ray starts from its surface, in texels of OpenGL's shadow map.
BIAS = 3.0  # a mean of samples lies a little inside a curved shape
_EXACT_BIAS = 0.06  # for a point that is OpenGL's own


@jit
def is_shadowed(
    world: World, i: int, shape: Shape, point: Vector, normal: Vector, wanted: Mask
) -> Mask:
    """Returns which of the `wanted` points lie in the shadow of light i.

    As in OpenGL, no shadow falls outside the light's shadow map.
    """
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
        distance *= 1.0 - near / depth
    sideways = dot(offset, _shadow_axis(world, 2 * i))
    upwards = dot(offset, _shadow_axis(world, 2 * i + 1))
    mapped = wanted & (maximum(abs(sideways), abs(upwards)) < reach) & (depth > near)
    lit = mapped & (dot(normal, to_light) > 0.0)
    bias = reach * world.shadow_texel * (_EXACT_BIAS if shape.geom.type == HFIELD else BIAS)
    if shape.kind == MESH:
        point += normal * bias
    count = world.plane_casters
    if set_lanes(lit & _passes(world.caster_middle, world.caster_radius, point, to_light)):
        count = world.caster_count
    for place in range(count):
        caster = world.shapes[world.casters[place]]
        if address_of(caster) == address_of(shape) and shape.kind != MESH:
            continue  # the other shapes are convex
        rays = lit & _passes(caster.middle, caster.radius, point, to_light)
        if set_lanes(rays):
            end = where(rays, distance, 0.0)
            origin, direction = to_local(caster.geom, point, to_light)
            lit &= intersect(caster, origin, direction, bias, end, boolean(True))[0] == end
    return mapped & ~lit


@jit
def _shadow_axis(world: World, number: int) -> Vector:
    axes = world.shadow_axes
    return vector(axes[3 * number], axes[3 * number + 1], axes[3 * number + 2])


@jit
def _passes(middle: Any, radius: float, origin: Vector, direction: Vector) -> Mask:
    """Whether rays of unit length may meet a sphere."""
    offset = spread(middle) - origin
    ahead = maximum(dot(offset, direction), 0.0)
    return dot(offset, offset) - ahead * ahead <= radius * radius
