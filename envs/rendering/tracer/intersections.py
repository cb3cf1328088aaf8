"""Where rays meet shapes, and the shapes' normals there. Points are in a geom's own frame."""

from ...compiled import inline, jit
from ...compiled.lanes import (
    Floats,
    Ints,
    Vector,
    floats,
    ints,
    maximum,
    minimum,
    set_lanes,
    sqrt,
    vector,
    where,
)
from ...compiled.vectors import cross, dot, largest, normalized, smallest, spread, unrotated
from .meshes import mesh_normal, trace
from .structures import BOX, CAPSULE, CYLINDER, ELLIPSOID, MESH, PLANE, Geom, Shape


@jit
def to_local(geom: Geom, origin: Vector, direction: Vector) -> tuple[Vector, Vector]:
    """Turns rays from the world's frame into a geom's."""
    return unrotated(geom.mat, origin - spread(geom.pos)), unrotated(geom.mat, direction)


@inline
def intersect(
    shape: Shape, origin: Vector, direction: Vector, start: Floats, end: Floats, any_hit: bool
) -> tuple[Floats, Ints]:
    """Returns the depth at which rays enter a shape, and the triangle there.

    The depth is `end` for a ray that meets nothing between `start` and `end`.
    """
    half = spread(shape.half)
    if shape.kind == PLANE:
        depth = -origin.z / direction.z
        point = abs(origin + depth * direction)
        depth = where((point.x <= half.x) & (point.y <= half.y), depth, end)
    elif shape.kind == CAPSULE:
        depth = _capsule(origin, direction, half)
    elif shape.kind == ELLIPSOID:
        depth = _unit_sphere(origin / half, direction / half)[0]
    elif shape.kind == CYLINDER:
        depth = _cylinder(origin, direction, half, end)
    else:
        entry, leaving = _slabs(origin - spread(shape.centre), direction, half)
        if shape.kind == MESH:
            rays = maximum(entry, start) <= minimum(leaving, end)
            if set_lanes(rays):
                return trace(shape.triangles, origin, direction, start, end, rays, any_hit)
            return end, ints(0)
        depth = where(entry <= leaving, entry, end)
    return where((depth > start) & (depth < end), depth, end), ints(0)


@inline
def all_miss(shape: Shape, origin: Vector, direction: Vector, spread_by: float) -> bool:
    """Whether no ray can meet a plane or a capsule, if its direction moves by up to `spread_by`.

    Seen at a slant, these fill little of their rectangles on the screen.
    """
    half = spread(shape.half)
    apart = abs(origin)
    if shape.kind == PLANE:  # outside the pyramid between the eye and its edges
        beyond = abs(direction * origin.z - origin * direction.z) + half * direction.z
        beyond -= (apart + half + origin.z) * spread_by
        clear = (origin.z > 0.0) & ((beyond.x > 0.0) | (beyond.y > 0.0))
    else:  # clear of its axis
        reach = half.x + spread_by * (apart.x + apart.y + apart.z + half.z)
        aside = origin.x * direction.y - origin.y * direction.x
        across = direction.x * direction.x + direction.y * direction.y
        clear = aside * aside > reach * reach * across
    return not set_lanes(~clear)


@jit
def _unit_sphere(origin: Vector, direction: Vector) -> tuple[Floats, Floats]:
    """Returns where rays enter and leave the unit sphere, or NaN.

    Going by the closest point keeps small, far shapes precise.
    """
    inverse = 1.0 / dot(direction, direction)
    closest = -dot(origin, direction) * inverse
    point = origin + closest * direction
    chord = sqrt((1.0 - dot(point, point)) * inverse)
    return closest - chord, closest + chord


@jit
def _tube(origin: Vector, direction: Vector, radius: Floats) -> tuple[Floats, Floats]:
    """Returns where rays enter and leave an endless cylinder about z, or NaN."""
    x = direction.x + 1e-12  # so that a ray along the axis meets it far away
    y = direction.y
    squared = x * x + y * y
    aside = origin.x * y - origin.y * x
    closest = -(origin.x * x + origin.y * y)
    chord = sqrt(radius * radius * squared - aside * aside)
    inverse = 1.0 / squared
    return (closest - chord) * inverse, (closest + chord) * inverse


@inline
def _capsule(origin: Vector, direction: Vector, half: Vector) -> Floats:
    """Intersects rays with a capsule.

    A ray that enters the tube beyond an end can only meet that end's sphere.
    """
    entry = _tube(origin, direction, half.x)[0]
    length = half.z - half.x
    height = origin.z + entry * direction.z
    if not set_lanes(abs(height) > length):
        return entry
    offset = vector(origin.x, origin.y, origin.z - where(height > 0.0, length, -length))
    squared = dot(direction, direction)
    aside = cross(offset, direction)
    chord = sqrt(half.x * half.x * squared - dot(aside, aside))
    return where(abs(height) <= length, entry, -(dot(offset, direction) + chord) / squared)


@jit
def _cylinder(origin: Vector, direction: Vector, half: Vector, miss: Floats) -> Floats:
    entry, leaving = _tube(origin, direction, half.x)
    low = (-half.z - origin.z) / direction.z
    high = (half.z - origin.z) / direction.z
    depth = maximum(minimum(low, high), entry)
    return where(depth <= minimum(maximum(low, high), leaving), depth, miss)


@jit
def _slabs(origin: Vector, direction: Vector, half: Vector) -> tuple[Floats, Floats]:
    inverse = 1.0 / direction
    low = (-half - origin) * inverse
    high = (half - origin) * inverse
    return largest(minimum(low, high)), smallest(maximum(low, high))


@jit
def normal_at(shape: Shape, point: Vector, triangle: Ints) -> Vector:
    """Returns the normal at a point of any shape but a capsule."""
    half = spread(shape.half)
    if shape.kind == MESH:
        return mesh_normal(shape.triangles, triangle, point)
    if shape.kind == ELLIPSOID:
        return normalized(point / (half * half))
    outwards = _signs(point)
    gap = abs(point) - half
    if shape.kind == CYLINDER:
        distance = sqrt(point.x * point.x + point.y * point.y)
        side = vector(point.x, point.y, 0.0) * (1.0 / half.x)
        return where(gap.z > distance - half.x, vector(0.0, 0.0, outwards.z), side)
    if shape.kind == BOX:
        on_x = gap.x == largest(gap)
        on_y = gap.y == largest(gap)
        other = where(on_y, vector(0.0, outwards.y, 0.0), vector(0.0, 0.0, outwards.z))
        return where(on_x, vector(outwards.x, 0.0, 0.0), other)
    return vector(0.0, 0.0, 1.0)


@jit
def capsule_normal(shape: Shape, point: Vector) -> Vector:
    """Returns a capsule's normal at a point.

    Off the surface, its length grows with the distance from the axis.
    """
    radius = shape.half[0]
    length = shape.half[2] - shape.half[0]
    beyond = point.z - minimum(maximum(point.z, -length), length)
    return vector(point.x, point.y, beyond) * (1.0 / floats(radius))


@jit
def _signs(a: Vector) -> Vector:
    return vector(where(a.x < 0, -1.0, 1.0), where(a.y < 0, -1.0, 1.0), where(a.z < 0, -1.0, 1.0))
