"""The sky, which MuJoCo draws on a cylinder around the camera, and the haze at the horizon."""

import math

from ...compiled import jit
from ...compiled.lanes import (
    Floats,
    Ints,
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
from ...compiled.vectors import spread
from .intersections import to_local
from .projection import ray_through
from .structures import Sample, Tile, World
from .textures import cube_colour, packed

_DISTANCE = 0.7  # of the far plane's


@jit
def sky_depth(world: World, direction: Vector) -> Floats:
    """Returns the depth of the sky along rays. It hides what lies beyond it."""
    if not address_of(world.sky):
        return floats(world.eyes.far)
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    return (_DISTANCE * world.eyes.far) / where(across > abs(direction.z), across, abs(direction.z))


@jit
def check_kept_sky(world: World) -> None:
    """Forgets the sky of the last frame, unless this frame has the same rays and textures."""
    eye = world.eyes
    kept = world.memory.sky
    corner = ray_through(eye, floats(0.0), floats(0.0))[1]
    across = eye.right * eye.pixel_width
    upwards = eye.up * eye.pixel_height
    turned = abs(corner - kept.corner) + abs(across - kept.across) + abs(upwards - kept.upwards)
    is_turned = not set_lanes(turned.x + turned.y + turned.z == 0.0)
    if is_turned or kept.asset_version != world.asset_version:
        kept.corner = corner
        kept.across = across
        kept.upwards = upwards
        kept.asset_version = world.asset_version
        for i in range(world.memory.columns * world.memory.rows):
            kept.tiles[i].rgb = ints(-1)


@jit
def sky_rgb(world: World, tile: Tile) -> Ints:
    """Returns the sky's colours in a tile, packed."""
    if not address_of(world.sky):
        return ints(0)
    kept = world.memory.sky.tiles[tile.number]
    if lane(kept.rgb, 0) < 0:
        kept.rgb = packed(255.0 * _look_up(world, tile.x + 0.5, tile.y + 0.5))
    return kept.rgb


@jit
def _look_up(world: World, x: Floats, y: Floats) -> Vector:
    eye = world.eyes
    direction = _y_up(ray_through(eye, x, y)[1])
    scale = 0.0 if eye.orthographic else 1.0
    along_x = _y_up(eye.right * (eye.pixel_width * scale))
    along_y = _y_up(eye.up * (eye.pixel_height * scale))
    return cube_colour(world.sky, direction, along_x, along_y)


@jit
def _y_up(a: Vector) -> Vector:
    return vector(a.x, a.z, -a.y)


@jit
def add_haze(world: World, sample: Sample, direction: Vector) -> None:
    """Adds the haze to a sample, whose rays have this direction in the world.

    It is a cone from the infinite plane up to eye level, opaque part of the way up.
    """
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
