"""How MuJoCo lays a texture on each kind of geom."""

import mujoco

from ...compiled import jit
from ...compiled.lanes import Ints, Vector, floor, maximum, sqrt, vector, where
from ...compiled.structs import address_of
from ...compiled.vectors import largest, spread, turns
from .meshes import mesh_texcoord
from .structures import BOX, CAPSULE, CYLINDER, ELLIPSOID, MESH, PLANE, SKIN, Shape
from .textures import cube_colour, flat_colour

# Before 3.12, MuJoCo projects a flat texture on every primitive, along the geom's z axis.
_WRAPS_PRIMITIVES = tuple(map(int, mujoco.__version__.split(".")[:2])) >= (3, 12)


@jit
def texture_colour(
    shape: Shape, triangle: Ints, point: Vector, along_x: Vector, along_y: Vector
) -> Vector:
    """Returns a texture's colour at a point of the geom's frame.

    The point moves by `along_x` and `along_y` for each pixel.
    """
    geom = shape.geom
    size = spread(shape.geom.size)
    if shape.texture.is_cube:
        scale = size if shape.uniform else vector(1.0, 1.0, 1.0)
        if shape.kind not in (PLANE, MESH):  # OpenGL draws a unit shape, and scales it
            scale /= size
        if shape.kind == CAPSULE:
            point, scale = _on_unit_capsule(point, size, scale)
        return cube_colour(shape.texture, point * scale, along_x * scale, along_y * scale)
    here = _texcoord(shape, triangle, point)
    step_x = _texcoord(shape, triangle, point + along_x) - here
    step_y = _texcoord(shape, triangle, point + along_y) - here
    if shape.kind not in (PLANE, MESH):  # across a seam, the short way round counts
        step_x -= floor(step_x + 0.5)
        step_y -= floor(step_y + 0.5)
    repeat = vector(_repeats(shape, 0), _repeats(shape, 1), 0.0)
    endless = shape.kind == PLANE and min(geom.size[0], geom.size[1]) <= 0
    shift = 0.5 if endless or _is_projected(shape) else 0.0
    return flat_colour(shape.texture, here * repeat - shift, step_x * repeat, step_y * repeat)


@jit
def _on_unit_capsule(point: Vector, size: Vector, scale: Vector) -> tuple[Vector, Vector]:
    """Maps a point onto the unit capsule, and returns it with the scale that holds there.

    Each of that capsule's caps is half a unit sphere, which stands on its end.
    """
    cap = abs(point.z) > size.z
    outwards = (abs(point.z) - size.z + size.x) * where(point.z < 0.0, -1.0, 1.0)
    stretched = vector(scale.x, scale.y, scale.z * size.z / size.x)
    return where(cap, vector(point.x, point.y, outwards), point), where(cap, stretched, scale)


@jit
def _repeats(shape: Shape, axis: int) -> float:
    geom = shape.geom
    repeats = shape.repeats[axis] if shape.repeats[axis] > 0 else 1.0
    uniform = shape.uniform and geom.size[axis] > 0 and geom.type != SKIN
    return repeats * geom.size[axis] if uniform else repeats


@jit
def _is_projected(shape: Shape) -> bool:
    if shape.kind == MESH:
        return not address_of(shape.triangles.texcoords)
    return not _WRAPS_PRIMITIVES


@jit
def _texcoord(shape: Shape, triangle: Ints, point: Vector) -> Vector:
    size = spread(shape.geom.size)
    if shape.kind == PLANE:
        corner = 1.0 if _WRAPS_PRIMITIVES else 0.0
        u = where(size.x > 0.0, point.x / size.x + corner, point.x)
        return 0.5 * vector(u, where(size.y > 0.0, corner - point.y / size.y, -point.y), 0.0)
    unit = point / size
    if _is_projected(shape):
        return vector(0.5 * unit.x, -0.5 * unit.y, 0.0)
    if shape.kind == MESH:
        return mesh_texcoord(shape.triangles, triangle, point)
    if shape.kind == BOX:
        on_x = abs(unit.x) == largest(abs(unit))
        on_z = abs(unit.z) == largest(abs(unit))
        return 0.5 + 0.5 * vector(where(on_x, unit.y, unit.x), -where(on_z, unit.y, unit.z), 0.0)
    around = turns(unit.y, unit.x)
    across = sqrt(unit.x * unit.x + unit.y * unit.y)
    if shape.kind == ELLIPSOID:
        return vector(around, 0.5 - 2.0 * turns(unit.z, across), 0.0)
    side = vector(around, 0.5 - 0.5 * unit.z, 0.0)
    if shape.kind == CYLINDER:
        return where(abs(unit.z) > across, 0.5 + 0.5 * unit, side)
    rise = 4.0 * turns(maximum(abs(point.z) - size.z, 0.0) / size.x, across)
    return where(abs(unit.z) > 1.0, vector(around, where(unit.z > 0.0, 1.0 - rise, rise), 0), side)
