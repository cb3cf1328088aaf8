"""The sky, which MuJoCo draws on a cylinder around the camera, and the haze at the horizon."""

import math
from typing import Any

from ...compiled import jit
from ...compiled.lanes import (
    Floats,
    Vector,
    floats,
    ints,
    lane,
    minimum,
    set_lanes,
    sqrt,
    vector,
    where,
)
from ...compiled.structs import address_of
from ...compiled.vectors import largest, spread
from .intersections import to_local
from .scene import ray_through
from .textures import cube_colour, packed, unpacked

_DISTANCE = 0.7  # of the far plane's


@jit
def sky_depth(world: Any, direction: Vector) -> Floats:
    """Returns the depth of the sky along rays. It hides what lies beyond it."""
    if not address_of(world.sky):
        return floats(world.eyes.far)
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    return (_DISTANCE * world.eyes.far) / where(across > abs(direction.z), across, abs(direction.z))


@jit
def check_kept_sky(world: Any, columns: int, rows: int) -> None:
    """Forgets the sky of the last frame, unless this frame has the same rays.

    The sizes are in tiles.
    """
    eye = world.eyes
    kept = world.kept_sky
    corner = ray_through(eye, floats(0.0), floats(0.0))[1]
    across = eye.right * eye.pixel_width
    upwards = eye.up * eye.pixel_height
    turned = abs(corner - kept.corner) + abs(across - kept.across) + abs(upwards - kept.upwards)
    used = min(columns * rows, kept.room)
    same = (kept.columns, kept.used, kept.paintings) == (columns, used, world.sky_paintings)
    if not (same and set_lanes(largest(turned) == 0.0)):
        kept.corner = corner
        kept.across = across
        kept.upwards = upwards
        kept.columns = columns
        kept.used = used
        kept.paintings = world.sky_paintings
        for i in range(used):
            kept.tiles[i].rgb = ints(-1)


@jit
def sky_colour(world: Any, tile: Any) -> Vector:
    if not address_of(world.sky):
        return vector(0.0, 0.0, 0.0)
    kept = world.kept_sky
    rgb = ints(-1)
    if tile.number < kept.used:
        rgb = kept.tiles[tile.number].rgb
    if lane(rgb, 0) < 0:
        rgb = packed(255.0 * _look_up(world, tile.x + 0.5, tile.y + 0.5))
        if tile.number < kept.used:
            kept.tiles[tile.number].rgb = rgb
    return unpacked(rgb) * (1 / 255)


@jit
def _look_up(world: Any, x: Floats, y: Floats) -> Vector:
    eye = world.eyes
    direction = _y_up(ray_through(eye, x, y)[1])
    steps = _y_up(eye.right * eye.pixel_width), _y_up(eye.up * eye.pixel_height)
    scale = 0.0 if eye.orthographic else 1.0
    return cube_colour(world.sky, direction, steps[0] * scale, steps[1] * scale)


@jit
def _y_up(a: Vector) -> Vector:
    return vector(a.x, a.z, -a.y)


@jit
def add_haze(world: Any, sample: Any, direction: Vector) -> None:
    """Adds the haze: a cone from the infinite plane up to eye level, opaque part of the way up."""
    origin, direction = to_local(world.shapes[world.horizon].geom, world.eyes.position, direction)
    if lane(origin.z, 0) <= 0:
        return
    lean = world.haze
    descent = -direction.z / origin.z
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    depth = 1.0 / (across / (_DISTANCE * world.eyes.far) + lean * descent)
    height = 1.0 - depth * descent
    thickest = lean / (1 + lean) if lean else math.inf
    alpha = minimum(height / thickest, (1.0 - height) / (1 - thickest))
    seen = (alpha > 0.0) & (depth > 0.0) & (depth < sample.depth)
    sample.colour += where(seen, alpha, 0.0) * (spread(world.haze_colour) - sample.colour)
    sample.depth = where(seen, depth, sample.depth)
