"""Drawing one tile.

As in OpenGL's multisampling, each pixel has four samples that decide what it covers, and each
shape that it covers is shaded once.
"""

from numba import boolean, int32, int64

from ...compiled import inline, jit
from ...compiled.lanes import (
    Floats,
    Ints,
    Vector,
    floats,
    ints,
    lane_numbers,
    maximum,
    minimum,
    set_lanes,
    vector,
    where,
)
from ...compiled.structs import address_of
from .intersections import all_miss, intersect
from .projection import local_ray, ray_through
from .raster import take_hits
from .sky import add_haze, sky_depth, sky_rgb
from .structures import (
    CAPSULE,
    HFIELD,
    PLANE,
    TILE_HEIGHT,
    TILE_WIDTH,
    Eye,
    Sample,
    Shape,
    Tile,
    World,
)
from .surfaces import sample_ray, samples_on, shade
from .textures import packed, unpacked

_SPREAD = 0.5  # in pixels; more than any sample lies from the centre


@jit
def list_row(world: World, side: int, bottom: int, all_opaque: bool) -> None:
    """Lists the shapes that eye number `side` may see in the row of tiles above `bottom`."""
    listed = world.in_row[side]
    listed.opaque = listed.count = 0
    for place in range(world.scene.ngeom):
        i = world.order[place]
        rectangle = world.shapes[i].on_screen[side]
        in_row = rectangle.bottom < bottom + TILE_HEIGHT and rectangle.top > bottom
        if in_row and not (side and i == world.mirror):
            listed.shapes[listed.count] = i
            listed.count += 1
            listed.opaque += all_opaque or place < world.opaque


@jit
def _list_tile(world: World, eye: Eye, tile: Tile) -> int:
    """Lists the shapes of the row that an eye may see in a tile. Returns how many they are."""
    row = world.in_row[eye.mirrored]
    listed = world.in_tile[eye.mirrored]
    count = 0
    opaque = 0
    for place in range(row.count):
        i = row.shapes[place]
        if _may_touch(eye, world.shapes[i], tile):
            listed.shapes[count] = i
            count += 1
            opaque += place < row.opaque
    listed.count = count
    listed.opaque = opaque
    return count


@inline
def _may_touch(eye: Eye, shape: Shape, tile: Tile) -> bool:
    rectangle = shape.on_screen[eye.mirrored]
    if rectangle.left >= tile.left + TILE_WIDTH or rectangle.right <= tile.left:
        return False
    if shape.kind not in (CAPSULE, PLANE) or eye.orthographic:
        return True
    origin, direction = local_ray(eye, shape, tile.x + 0.5, tile.y + 0.5)
    return not all_miss(shape, origin, direction, _SPREAD * max(eye.pixel_width, eye.pixel_height))


@jit
def find_geometry(world: World, tile: Tile, is_for_labels: bool) -> None:
    """Finds the nearest shape and its depth, for a tile with one sample.

    The sky and the haze have a depth too, but hide nothing from labels.
    """
    eye = world.eyes
    _list_tile(world, eye, tile)
    end = floats(eye.far) if is_for_labels else _sky_depth(world, tile.x + 0.5, tile.y + 0.5)
    _clear(tile.samples, floats(eye.near), end)
    _cover(world, eye, tile)
    if not is_for_labels:
        _add_haze(world, tile)


@jit
def colours(world: World, tile: Tile, reflection: Tile, layer: Tile) -> Ints:
    """Returns a tile's colours, packed. `reflection` and `layer` are room to work in."""
    eye = world.eyes
    listed = world.in_tile[0]
    if not _list_tile(world, eye, tile) and world.horizon < 0:
        return sky_rgb(world, tile)
    has_reflection = world.mirror >= 0 and _list_tile(world, world.eyes[1], tile) > 0
    if not has_reflection and _shows_one_plane(world, tile):
        everywhere = lane_numbers() >= 0
        return _rgb(shade(world, eye, listed.shapes[0], tile, int64(0), int64(1), everywhere))
    end = _sky_depth(world, tile.x + 0.5, tile.y + 0.5)
    for s in range(tile.count):
        _clear(tile.samples[s], floats(eye.near), end)
    _cover(world, eye, tile)
    _shade_opaque(world, eye, tile)
    _add_sky(world, tile)
    if has_reflection:
        _add_reflection(world, tile, reflection, layer)
    _add_haze(world, tile)
    if listed.count > listed.opaque:
        _blend_transparent(world, eye, tile, layer)
    total = vector(0.0, 0.0, 0.0)
    for s in range(tile.count):
        total += tile.samples[s].colour
    return _rgb(total * (1 / tile.count))


@inline
def _shows_one_plane(world: World, tile: Tile) -> bool:
    """Whether an opaque plane fills a tile, so that all samples of a pixel have one colour.

    It does if it covers the tile's four corners.
    """
    eye = world.eyes
    listed = world.in_tile[0]
    if not (listed.count == listed.opaque == 1 and world.horizon < 0):
        return False
    shape = world.shapes[listed.shapes[0]]
    if shape.kind != PLANE:
        return False
    x = floats(tile.left + TILE_WIDTH * (lane_numbers() & 1))
    y = floats(tile.bottom + TILE_HEIGHT * (lane_numbers() >> 2))
    origin, direction = local_ray(eye, shape, x, y)
    end = _sky_depth(world, x, y)
    depth = intersect(shape, origin, direction, floats(eye.near), end, boolean(False))[0]
    return not set_lanes(~(depth < end))


@jit
def _sky_depth(world: World, x: Floats, y: Floats) -> Floats:
    return sky_depth(world, ray_through(world.eyes, x, y)[1])


@jit
def _rgb(colour: Vector) -> Ints:
    return packed(minimum(maximum(colour * 255.0, 0.0), 255.0))


@jit
def _clear(sample: Sample, start: Floats, end: Floats) -> None:
    """Empties a sample, whose rays will look between two depths."""
    sample.start = start
    sample.depth = end
    sample.shape = ints(-1)
    sample.triangle = ints(0)
    sample.colour = vector(0.0, 0.0, 0.0)


@jit
def _cover(world: World, eye: Eye, tile: Tile) -> None:
    """Finds the nearest opaque shape of each sample."""
    listed = world.in_tile[eye.mirrored]
    needs_raster = False
    for place in range(listed.opaque):
        i = listed.shapes[place]
        if world.shapes[i].in_raster:
            needs_raster = True
        else:
            _cover_with(world, eye, i, tile)
    if needs_raster:
        take_hits(world.rasters[eye.mirrored], tile)


@jit
def _cover_with(world: World, eye: Eye, i: int, tile: Tile) -> None:
    """Gives shape i to the samples for which it is the nearest so far."""
    shape = world.shapes[i]
    for s in range(tile.count):
        sample = tile.samples[s]
        origin, direction = sample_ray(eye, shape, tile, s)
        # Reading these two early avoids masked stores, which are slow on AMD's processors.
        old_shape = sample.shape
        old_triangle = sample.triangle
        end = sample.depth
        depth, triangle = intersect(shape, origin, direction, sample.start, end, boolean(False))
        sample.depth = depth
        sample.shape = where(depth < end, i, old_shape)
        sample.triangle = where(depth < end, triangle, old_triangle)


@jit
def _shade_opaque(world: World, eye: Eye, tile: Tile) -> None:
    """Gives each sample the colour of its shape. A height field is shaded sample by sample."""
    listed = world.in_tile[eye.mirrored]
    for place in range(listed.opaque):
        i = listed.shapes[place]
        pixels = samples_on(tile, i)
        if not set_lanes(pixels):
            continue
        together = 1 if world.shapes[i].geom.type == HFIELD else tile.count
        first = int64(0)
        while first < tile.count:
            colour = shade(world, eye, i, tile, first, first + together, pixels)
            for s in range(first, first + together):
                sample = tile.samples[s]
                sample.colour += where(sample.shape == i, colour, 0.0)
            first += together


@jit
def _add_sky(world: World, tile: Tile) -> None:
    if set_lanes(samples_on(tile, int32(-1))):
        colour = unpacked(sky_rgb(world, tile)) * (1 / 255)
        for s in range(tile.count):
            sample = tile.samples[s]
            sample.colour += where(sample.shape < 0, colour, 0.0)


@jit
def _add_haze(world: World, tile: Tile) -> None:
    if world.horizon >= 0 and address_of(world.sky):
        for s in range(tile.count):
            x = tile.x + tile.offsets[2 * s]
            y = tile.y + tile.offsets[2 * s + 1]
            add_haze(world, tile.samples[s], ray_through(world.eyes, x, y)[1])


@jit
def _add_reflection(world: World, tile: Tile, reflection: Tile, layer: Tile) -> None:
    """Adds what a mirror shows to a tile.

    The eye behind the mirror looks on from where the tile's rays have met it.
    """
    if not set_lanes(samples_on(tile, world.mirror)):
        return
    eye = world.eyes[1]
    mirror = world.shapes[world.mirror]
    for s in range(tile.count):
        sample = tile.samples[s]
        origin, direction = sample_ray(world.eyes, mirror, tile, s)
        on_top = origin.z + sample.depth * direction.z >= mirror.half[2] - 1e-4 * sample.depth
        reach = where(on_top & (sample.shape == world.mirror), eye.far, 0.0)
        _clear(reflection.samples[s], sample.depth, reach)
    _cover(world, eye, reflection)
    _shade_opaque(world, eye, reflection)
    _blend_transparent(world, eye, reflection, layer)
    for s in range(tile.count):
        sample = tile.samples[s]
        sample.colour = minimum(sample.colour + reflection.samples[s].colour, 1.0)


@jit
def _blend_transparent(world: World, eye: Eye, tile: Tile, layer: Tile) -> None:
    """Blends the transparent shapes into a tile.

    MuJoCo blends them twice: from near to far, and then back again. So the farthest comes twice in
    a row, which one blend with a larger alpha stands for.
    """
    listed = world.in_tile[eye.mirrored]
    farthest = listed.count - listed.opaque - 1
    for turn in range(2 * farthest + 1):
        i = listed.shapes[listed.opaque + min(turn, 2 * farthest - turn)]
        for s in range(tile.count):
            _clear(layer.samples[s], tile.samples[s].start, tile.samples[s].depth)
        _cover_with(world, eye, i, layer)
        pixels = samples_on(layer, i)
        if not set_lanes(pixels):
            continue
        colour = shade(world, eye, i, layer, int64(0), int64(tile.count), pixels)
        alpha = floats(world.shapes[i].alpha)
        if turn == farthest:
            alpha *= 2.0 - alpha
        for s in range(tile.count):
            share = where(layer.samples[s].shape == i, alpha, 0.0)
            tile.samples[s].colour += share * (colour - tile.samples[s].colour)
