"""From a pixel's samples on a shape to the one point and normal at which it is shaded."""

from typing import Any

from ...compiled import jit
from ...compiled.lanes import (
    Mask,
    Vector,
    floats,
    ints,
    maximum,
    minimum,
    set_lanes,
    vector,
    where,
)
from ...compiled.structs import address_of
from ...compiled.vectors import dot, normalized, spread
from .intersections import capsule_normal, normal_at
from .mapping import texture_colour
from .projection import local_ray
from .shading import lit_colour
from .structures import (
    CAPSULE,
    HFIELD,
    MESH,
    PLANE,
    Eye,
    Shape,
    Tile,
    World,
)

_GRAZING = 0.3  # a cosine. OpenGL's facets are seldom seen more edge-on than this


@jit
def sample_ray(eye: Eye, shape: Shape, tile: Tile, sample: int) -> tuple[Vector, Vector]:
    """Returns the rays of one of a tile's samples, in a shape's frame."""
    x = tile.x + tile.offsets[2 * sample]
    y = tile.y + tile.offsets[2 * sample + 1]
    return local_ray(eye, shape, x, y)


@jit
def samples_on(tile: Tile, i: Any) -> Mask:
    """Returns the pixels in which any sample has hit shape i."""
    pixels = tile.samples.shape == i
    for s in range(1, tile.count):
        pixels |= tile.samples[s].shape == i
    return pixels


@jit
def shade(world: World, eye: Eye, i: int, tile: Tile, first: Any, end: Any, wanted: Mask) -> Vector:
    """Returns a shape's colour in the `wanted` pixels, for their samples from `first` to `end`.

    OpenGL takes it at the pixel's centre, even outside the triangle. That shows on planes,
    height fields and capsules. On other shapes, the mean of the samples comes closer.
    """
    shape = world.shapes[i]
    origin, direction = local_ray(eye, shape, tile.x + 0.5, tile.y + 0.5)
    depth = -origin.z / direction.z
    normal = vector(0.0, 0.0, 1.0)
    triangle = ints(0)
    point = origin + depth * direction
    if shape.kind != PLANE:
        point, normal, triangle = _mean_hit(eye, shape, i, tile, first, end, (origin, direction))
        depth = dot(point - origin, direction) / dot(direction, direction)
    if shape.geom.type == HFIELD:
        depth = dot(point - origin, normal) / dot(direction, normal)
        point = origin + depth * direction
    colour = lit_colour(world, eye, shape, point, normal, wanted)
    if address_of(shape.texture):
        reach = floats(1.0) if eye.orthographic else depth
        along_x = spread(shape.rays[eye.mirrored].along_x) * reach
        along_y = spread(shape.rays[eye.mirrored].along_y) * reach
        slide = direction * (1.0 / dot(direction, normal))  # along the ray, back onto the surface
        along_x -= slide * dot(along_x, normal)
        along_y -= slide * dot(along_y, normal)
        colour *= texture_colour(shape, triangle, point, along_x, along_y)
    return minimum(maximum(colour, 0.0), 1.0)


@jit
def _mean_hit(eye: Eye, shape: Shape, i: int, tile: Tile, first: int, end: int, centre: Any) -> Any:
    """Returns the mean point and normal of a pixel's samples on a shape.

    `centre` is the pixel's ray. The mean normal keeps its length, to give the mean light.
    """
    point = normal = last = vector(0.0, 0.0, 0.0)
    count = floats(1e-9)
    triangle = ints(0)
    along = normalized(centre[1])
    for s in range(first, end):
        sample = tile.samples[s]
        on_shape = sample.shape == i
        if set_lanes(on_shape):
            origin, direction = sample_ray(eye, shape, tile, s)
            hit = origin + sample.depth * direction
            known = (count >= 1.0) & (sample.triangle == triangle)
            triangle = where(on_shape, sample.triangle, triangle)
            if shape.kind == CAPSULE:
                last = _carried_to(shape, hit, centre[0], along)
            elif shape.kind != MESH or set_lanes(on_shape & ~known):
                last = where(on_shape, normal_at(shape, hit, triangle), last)
            point += where(on_shape, hit, 0.0)
            normal += where(on_shape, last, 0.0)
            count += where(on_shape, 1.0, 0.0)
    return point * (1.0 / count), normal * (1.0 / count), triangle


@jit
def _carried_to(capsule: Shape, hit: Vector, origin: Vector, along: Vector) -> Vector:
    """Returns the normal that OpenGL gives a capsule at a pixel's centre.

    That is the normal at a sample's hit, extended along its facet to the centre's ray.
    """
    normal = capsule_normal(capsule, hit)
    aside = origin - hit
    aside -= along * dot(aside, along)
    aside -= along * (dot(aside, normal) / minimum(dot(along, normal), -_GRAZING))
    return capsule_normal(capsule, hit + aside)
