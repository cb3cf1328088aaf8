"""The sky, which MuJoCo draws on a cylinder around the camera, and the haze at the horizon."""

import math
from typing import Any

from ...compiled import jit
from ...compiled.lanes import Floats, Vector, floats, lane, minimum, sqrt, vector, where
from ...compiled.structs import address_of
from ...compiled.vectors import spread
from .intersections import to_local
from .scene import ray_through
from .textures import cube_colour

_DISTANCE = 0.7  # of the far plane's


@jit
def sky_depth(stage: Any, direction: Vector) -> Floats:
    """The sky hides what lies beyond it."""
    if not address_of(stage.sky):
        return floats(stage.eyes.far)
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    return (_DISTANCE * stage.eyes.far) / where(across > abs(direction.z), across, abs(direction.z))


@jit
def sky_colour(stage: Any, x: Floats, y: Floats) -> Vector:
    if not address_of(stage.sky):
        return vector(0.0, 0.0, 0.0)
    eye = stage.eyes
    direction = _y_up(ray_through(eye, x, y)[1])
    steps = _y_up(eye.right * eye.pixel_width), _y_up(eye.up * eye.pixel_height)
    scale = 0.0 if eye.orthographic else 1.0
    return cube_colour(stage.sky, direction, steps[0] * scale, steps[1] * scale)


@jit
def _y_up(a: Vector) -> Vector:
    return vector(a.x, a.z, -a.y)


@jit
def add_haze(stage: Any, sample: Any, direction: Vector) -> None:
    """A cone from the infinite plane up to eye level, opaque part of the way up."""
    origin, direction = to_local(stage.shapes[stage.horizon].geom, stage.eyes.position, direction)
    if lane(origin.z, 0) <= 0:
        return
    lean, descent = stage.haze, -direction.z / origin.z
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    depth = 1.0 / (across / (_DISTANCE * stage.eyes.far) + lean * descent)
    height, thickest = 1.0 - depth * descent, lean / (1 + lean) if lean else math.inf
    alpha = minimum(height / thickest, (1.0 - height) / (1 - thickest))
    seen = (alpha > 0.0) & (depth > 0.0) & (depth < sample.depth)
    sample.colour += where(seen, alpha, 0.0) * (spread(stage.haze_colour) - sample.colour)
    sample.depth = where(seen, depth, sample.depth)
