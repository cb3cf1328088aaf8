"""An eye's rays, and where shapes lie on its screen.

There are two eyes: the camera, and its image behind a mirror, which sees the reflections.
"""

from typing import Any

from ...compiled import inline, jit
from ...compiled.lanes import (
    Floats,
    Mask,
    Vector,
    floats,
    highest,
    lane_numbers,
    lowest,
    maximum,
    minimum,
    set_lanes,
    truncated,
    vector,
)
from ...compiled.vectors import dot, rotated, spread, unrotated, write
from .intersections import to_local
from .structures import Eye, Geom, Shape, View, World


@jit
def eye_count(world: World) -> int:
    """Returns 2 if a mirror is in view, and otherwise 1."""
    return 2 if world.mirror >= 0 else 1


@jit
def ray_through(eye: Eye, x: Floats, y: Floats) -> tuple[Vector, Vector]:
    """Returns the origin and the direction of the ray through a point, in the world.

    One step of the direction is one metre of depth.
    """
    across = eye.right * (eye.left + x * eye.pixel_width)
    across += eye.up * (eye.bottom + y * eye.pixel_height)
    if eye.orthographic:
        return eye.position + across, eye.forward
    return eye.position, eye.forward + across


@inline
def local_ray(eye: Eye, shape: Shape, x: Floats, y: Floats) -> tuple[Vector, Vector]:
    """Returns the origin and the direction of the ray through a point, in a shape's frame."""
    rays = shape.rays[eye.mirrored]
    varying = spread(rays.corner) + spread(rays.along_x) * x + spread(rays.along_y) * y
    if eye.orthographic:
        return varying, spread(rays.shared)
    return spread(rays.shared), varying


@jit
def project(eye: Eye, shape: Shape, view: View) -> None:
    """Fills in a shape's `rays` and its rectangle `on_screen`, for one eye."""
    _turn_rays(eye, shape.geom, shape.rays[eye.mirrored])
    x, y, ahead = on_screen(eye, corners(shape, shape.geom, 0.0))
    if not set_lanes(ahead):
        x = floats(-1.0)
    elif set_lanes(~ahead):  # it passes the eye, so it may be anywhere
        x = 1e9 * _corner_signs().x
        y = 1e9 * _corner_signs().y
    rectangle = shape.on_screen[eye.mirrored]
    rectangle.left, rectangle.right = span(x, view.width)
    rectangle.bottom, rectangle.top = span(y, view.height)


@jit
def _turn_rays(eye: Eye, geom: Geom, rays: Any) -> None:
    origin, direction = ray_through(eye, floats(0.0), floats(0.0))
    origin, direction = to_local(geom, origin, direction)
    write(rays.shared, direction if eye.orthographic else origin)
    write(rays.corner, origin if eye.orthographic else direction)
    write(rays.along_x, unrotated(geom.mat, eye.right) * eye.pixel_width)
    write(rays.along_y, unrotated(geom.mat, eye.up) * eye.pixel_height)


@jit
def corners(shape: Shape, geom: Geom, margin: float) -> Vector:
    """Returns the eight corners of a shape's box, one in each lane, `margin` further out."""
    half = spread(shape.half) + floats(margin)
    return spread(shape.middle) + rotated(geom.mat, _corner_signs() * half)


@jit
def _corner_signs() -> Vector:
    i = lane_numbers()
    return 2.0 * vector(i & 1, i >> 1 & 1, i >> 2 & 1) - 1.0


@jit
def on_screen(eye: Eye, points: Vector) -> tuple[Floats, Floats, Mask]:
    """Returns the x and the y of points, in pixels, and which of them lie ahead of the eye."""
    offset = points - eye.position
    depth = dot(offset, eye.forward)
    scale = floats(1.0) if eye.orthographic else 1.0 / depth
    x = (dot(offset, eye.right) * scale - eye.left) / eye.pixel_width
    y = (dot(offset, eye.up) * scale - eye.bottom) / eye.pixel_height
    return x, y, depth > eye.near


@jit
def span(places: Floats, pixels: int) -> tuple[int, int]:
    """Returns the range of pixels that holds all these places: its first, and its end."""
    whole = truncated(minimum(maximum(places, -1.0), pixels) + 1.0)
    return lowest(whole) - 1, highest(whole)
