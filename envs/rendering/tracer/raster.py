"""What an eye sees of opaque meshes, found triangle by triangle before any ray is cast.

Most triangles are smaller than a pixel, so projecting them all is several times quicker than a
search of the tree for each sample. Points here are homogeneous: (x * depth, y * depth, depth), with
x and y in pixels. So a triangle that passes the eye needs no clipping (Olano and Greer, 1997).
"""

from typing import Any

from ...compiled import inline, jit
from ...compiled.lanes import (
    FLOATS,
    INTS,
    LANES,
    Floats,
    Mask,
    Vector,
    floats,
    floor,
    gather,
    highest,
    lane,
    lane_numbers,
    lowest,
    lowest_bit,
    maximum,
    minimum,
    set_lanes,
    truncated,
    vector,
    where,
)
from ...compiled.structs import Struct, at
from ...compiled.vectors import cross, dot, largest, rotated, smallest, spread
from .changes import touches_stale_tile
from .structures import MESH, Eye, Raster, Shape, Tile, View, World

_OVERLAP = 1e-4  # in pixels, so that rounding leaves no crack between two triangles
_FLOAT_RUN = Struct("FloatRun", values=FLOATS)  # eight neighbouring samples of a raster
_INT_RUN = Struct("IntRun", values=INTS)


@jit
def choose_for_raster(world: World) -> None:
    """Marks the shapes to rasterise: opaque meshes, if the eye has a perspective."""
    for place in range(world.scene.ngeom):
        shape = world.shapes[world.order[place]]
        is_opaque_mesh = shape.kind == MESH and place < world.opaque
        shape.in_raster = is_opaque_mesh and not world.eyes.orthographic


@jit
def rasterize(world: World, eye: Eye, view: View, tile: Tile) -> None:
    """Fills an eye's raster with the meshes in the stale tiles. `tile` has the samples' places."""
    raster = world.rasters[eye.mirrored]
    raster.width = view.width
    raster.height = view.height
    raster.limit = _limit(world, eye)
    is_cleared = False
    for place in range(world.opaque):
        shape = world.shapes[world.order[place]]
        if not (
            shape.in_raster and touches_stale_tile(world.memory, shape.on_screen[eye.mirrored])
        ):
            continue
        if not is_cleared:
            nearness = raster.nearness
            for i in range(view.width * view.height * tile.count):
                nearness[i] = 0.0
            is_cleared = True
        _add_mesh(raster, eye, tile, shape, world.order[place])


@jit
def _limit(world: World, eye: Eye) -> Vector:
    """Returns the plane from which an eye sees: the near plane, or else the mirror."""
    if not eye.mirrored:
        return vector(0.0, 0.0, 1 / eye.near)
    mirror = world.shapes[world.mirror]
    rays = mirror.rays[1]
    rise = vector(rays.along_x[2], rays.along_y[2], rays.corner[2])
    return rise * (1.0 / floats(mirror.half[2] - rays.shared[2]))


@jit
def take_hits(raster: Raster, tile: Tile) -> None:
    """Gives a tile's samples the raster's triangles, where those are the nearest so far."""
    x = truncated(minimum(tile.x, raster.width - 1))
    y = truncated(minimum(tile.y, raster.height - 1))
    for s in range(tile.count):
        sample = tile.samples[s]
        places = (y * tile.count + s) * raster.width + x
        depth = 1.0 / gather(raster.nearness, places)
        hit = depth < sample.depth
        old_shape = sample.shape
        old_triangle = sample.triangle
        sample.depth = where(hit, depth, sample.depth)
        if set_lanes(hit):
            sample.shape = where(hit, gather(raster.shapes, places), old_shape)
            sample.triangle = where(hit, gather(raster.triangles, places), old_triangle)


@jit
def _homogeneous(eye: Eye, offset: Vector) -> Vector:
    depth = dot(offset, eye.forward)
    x = (dot(offset, eye.right) - eye.left * depth) / eye.pixel_width
    return vector(x, (dot(offset, eye.up) - eye.bottom * depth) / eye.pixel_height, depth)


@jit
def _add_mesh(raster: Raster, eye: Eye, tile: Tile, shape: Shape, number: int) -> None:
    geom = shape.geom
    mesh = shape.triangles
    origin = _homogeneous(eye, spread(geom.pos) - eye.position)
    x = _homogeneous(eye, rotated(geom.mat, vector(1.0, 0.0, 0.0)))
    y = _homogeneous(eye, rotated(geom.mat, vector(0.0, 1.0, 0.0)))
    z = _homogeneous(eye, rotated(geom.mat, vector(0.0, 0.0, 1.0)))
    for i in range(mesh.leaf_count):
        leaf = mesh.leaves[i]
        corner = origin + x * leaf.corner.x + y * leaf.corner.y + z * leaf.corner.z
        edge1 = x * leaf.edge1.x + y * leaf.edge1.y + z * leaf.edge1.z
        edge2 = x * leaf.edge2.x + y * leaf.edge2.y + z * leaf.edge2.z
        if eye.mirrored:  # where a triangle's corners go round the other way
            edge1, edge2 = edge2, edge1
        normal = cross(edge1, edge2)
        volume = dot(corner, normal)
        facing = volume > 0.0
        if not set_lanes(facing):
            continue
        first, last = _rows(raster, eye, tile, corner, corner + edge1, corner + edge2, facing)
        if first > last:
            continue
        line1 = cross(edge2, corner)
        line2 = cross(corner, edge1)
        edges = _edge(line1), _edge(line2), _edge(normal - line1 - line2)
        plane = normal * (1.0 / volume)
        for row in range(first, last + 1):
            _add_row(raster, tile, row, edges, plane, facing, number, LANES * i)


@jit
def _rows(
    raster: Raster, eye: Eye, tile: Tile, a: Vector, b: Vector, c: Vector, wanted: Mask
) -> tuple[int, int]:
    """Returns the first and the last row of samples that any of these triangles may touch."""
    depths = vector(a.z, b.z, c.z)
    end = raster.height * tile.count
    scale = 1.0 / depths
    columns = vector(a.x, b.x, c.x) * scale
    rows = (vector(a.y, b.y, c.y) * scale - tile.offsets[1]) * tile.count
    passes = smallest(depths) < 1e-3 * eye.near  # the eye, so it may be anywhere
    first = where(passes, 0.0, maximum(-floor(-smallest(rows)), 0.0))
    last = where(passes, end - 1, minimum(floor(largest(rows)), end - 1))
    within = passes | (largest(columns) > 0.0) & (smallest(columns) < raster.width)
    wanted &= within & (largest(depths) > eye.near) & (first <= last)
    return lowest(truncated(where(wanted, first, end))), highest(truncated(where(wanted, last, -1)))


@jit
def _edge(line: Vector) -> tuple[Floats, Floats, Mask]:
    """Returns a triangle's edge: its x at y = 0, its slope, and whether it is a left edge.

    `line` has the coefficients of a function of (x, y, 1) that is positive inside the triangle.
    """
    across = where(abs(line.x) > 1e-6 * abs(line.y), line.x, 1e-6 * abs(line.y) + 1e-30)
    scale = -1.0 / across
    return line.z * scale, line.y * scale, across > 0.0


@jit
def _add_row(
    raster: Raster,
    tile: Tile,
    row: int,
    edges: Any,
    plane: Vector,
    wanted: Mask,
    shape: int,
    first_triangle: int,
) -> None:
    """Rasterises one row of samples.

    `plane` gives one over the depth, which is linear in x and y.
    """
    s = row & (tile.count - 1)
    shift = tile.offsets[2 * s]
    y = floats(row - s) / tile.count + tile.offsets[2 * s + 1]
    left = floats(0.0)
    right = floats(raster.width)
    for start, slope, is_left in edges:
        left = where(is_left, maximum(start + slope * y, left), left)
        right = where(is_left, right, minimum(start + slope * y, right))
    left = -floor(shift + _OVERLAP - left)
    right = floor(right - shift + _OVERLAP)
    spans = set_lanes(wanted & (left <= right))
    limit = lane(dot(raster.limit, vector(shift, y, 1.0)), 0)
    limit_slope = lane(raster.limit.x, 0)
    firsts = truncated(left)
    lasts = truncated(right)
    at_zero = dot(plane, vector(shift, y, 1.0))
    row_start = row * raster.width
    while spans:
        i = lowest_bit(spans)
        spans &= spans - 1
        first = lane(firsts, i)
        last = lane(lasts, i)
        for run in range((row_start + first) // LANES, (row_start + last) // LANES + 1):
            x = lane_numbers() + (run * LANES - row_start)
            nearness = floats(x) * lane(plane.x, i) + lane(at_zero, i)
            is_seen = (x >= first) & (x <= last) & (nearness < floats(x) * limit_slope + limit)
            _keep_nearest(raster, run, is_seen, nearness, shape, first_triangle + i)


@inline
def _keep_nearest(
    raster: Raster, run: int, wanted: Mask, nearness: Floats, shape: int, triangle: int
) -> None:
    """Gives a triangle to those of a run of eight samples for which it is the nearest so far."""
    nearest = at(raster.nearness, _FLOAT_RUN)[run]
    shapes = at(raster.shapes, _INT_RUN)[run]
    triangles = at(raster.triangles, _INT_RUN)[run]
    old_nearness = nearest.values
    old_shapes = shapes.values
    old_triangles = triangles.values
    is_nearer = wanted & (nearness > old_nearness)
    nearest.values = where(is_nearer, nearness, old_nearness)
    shapes.values = where(is_nearer, shape, old_shapes)
    triangles.values = where(is_nearer, triangle, old_triangles)
