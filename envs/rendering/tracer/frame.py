"""Drawing a frame, tile by tile. The eight pixels of a tile go through each step together.

As in OpenGL's multisampling, each pixel has four samples that decide what it covers, and each
shape that it covers is shaded once.
"""

from typing import Any

from numba import boolean, float32, int32, int64, uint8

from ...compiled import jit
from ...compiled.lanes import (
    LANES,
    floats,
    ints,
    lane,
    lane_numbers,
    maximum,
    minimum,
    set_lanes,
    truncated,
    vector,
    where,
)
from ...compiled.structs import address_of, at, local
from .intersections import all_miss, intersect, to_local
from .raster import rasterize, take_hits
from .scene import prepare, ray_through
from .sky import add_haze, check_kept_sky, sky_colour, sky_depth
from .structures import (
    CAPSULE,
    DEPTH,
    GRAY,
    HFIELD,
    JOB,
    PIXELS,
    PLANE,
    SAMPLES,
    SEGMENTATION,
    TILE,
    TILE_HEIGHT,
    TILE_WIDTH,
)
from .surfaces import sample_ray, samples_on, shade

_SAMPLE_PLACES = (0.375, 0.125, 0.875, 0.375, 0.125, 0.625, 0.625, 0.875)  # (x, y) four times
_SPREAD = 0.5  # in pixels; more than any sample lies from the centre


def draw(jobs: Any, copy: int) -> None:
    job = at(jobs, JOB)[copy]
    job.undrawn = 0
    for i in range(job.count):
        view = job.views[i]
        prepare(view.world, view)
        if view.world.undrawable:
            job.undrawn = 1
            return
        _draw_view(view.world, view)


@jit
def _draw_view(world: Any, view: Any) -> None:
    """Draws one view.

    As in OpenGL, plain depth is the first sample's, and labels are those of the pixel's centre.
    """
    tile = local(TILE)
    reflection = local(TILE)
    layer = local(TILE)
    kind = SEGMENTATION if view.labels else view.kind
    centred = view.labels or not world.multisampled
    for bundle in (tile, reflection, layer):
        bundle.count = SAMPLES if kind in (PIXELS, GRAY) and not centred else 1
        for i in range(2 * SAMPLES):
            bundle.offsets[i] = 0.5 if centred else _SAMPLE_PLACES[i]
    samples = tile.count
    check_kept_sky(world, -(-view.width // TILE_WIDTH), -(-view.height // TILE_HEIGHT))
    rasterize(world, view, tile)
    tile.number = 0
    for bottom in range(0, view.height, TILE_HEIGHT):
        for side in range(2 if world.mirror >= 0 else 1):
            _list_row(world, world.eyes[side], bottom, kind == SEGMENTATION)
        for left in range(0, view.width, TILE_WIDTH):
            for bundle in (tile, reflection, layer):
                bundle.left = left
                bundle.x = floats(left + (lane_numbers() & TILE_WIDTH - 1))
                bundle.y = floats(bottom + (lane_numbers() >> 2))
            tile.count = samples if _is_more_than_sky(world, tile) else 1
            _draw_tile(world, kind, tile, reflection, layer)
            _store(world, view, tile)
            tile.number += 1


@jit
def _list_row(world: Any, eye: Any, bottom: int, all_opaque: bool) -> None:
    eye.row_opaque = eye.row_count = 0
    for place in range(world.scene.ngeom):
        i = world.order[place]
        rectangle = world.shapes[i].on_screen[eye.mirrored]
        in_row = rectangle.bottom < bottom + TILE_HEIGHT and rectangle.top > bottom
        if in_row and not (eye.mirrored and i == world.mirror):
            eye.row[eye.row_count] = i
            eye.row_count += 1
            eye.row_opaque += all_opaque or place < world.opaque


@jit
def _touches(world: Any, eye: Any, i: int, tile: Any) -> bool:
    rectangle = world.shapes[i].on_screen[eye.mirrored]
    return rectangle.left < tile.left + TILE_WIDTH and rectangle.right > tile.left


@jit
def _touches_any(world: Any, eye: Any, tile: Any) -> bool:
    for place in range(eye.row_count):  # noqa: SIM110
        if _touches(world, eye, eye.row[place], tile):
            return True
    return False


@jit
def _is_more_than_sky(world: Any, tile: Any) -> bool:
    """Whether a tile shows more than the sky.

    All samples of a pixel of the sky have one colour, so the first will do.
    """
    return world.horizon >= 0 or _touches_any(world, world.eyes, tile)


@jit
def _draw_tile(world: Any, kind: int, tile: Any, reflection: Any, layer: Any) -> None:
    eye = world.eyes
    limit = sky_depth(world, ray_through(eye, tile.x + 0.5, tile.y + 0.5)[1])
    for s in range(tile.count):
        _clear(
            tile.samples[s], floats(eye.near), floats(eye.far) if kind == SEGMENTATION else limit
        )
    _cover(world, eye, tile)
    if kind == SEGMENTATION:
        return
    if world.horizon < 0 and eye.row_count == eye.row_opaque and _is_empty(tile):
        tile.count = 1
    if kind != DEPTH:
        _shade_opaque(world, eye, tile)
        _add_sky(world, tile)
        if world.mirror >= 0:
            _add_reflection(world, tile, reflection, layer)
    if world.horizon >= 0 and address_of(world.sky):
        for s in range(tile.count):
            add_haze(world, tile.samples[s], sample_ray(eye, tile, s)[1])
    if kind != DEPTH and eye.row_count > eye.row_opaque:
        _blend_transparent(world, eye, tile, layer)


@jit
def _is_empty(tile: Any) -> bool:
    hits = tile.samples.shape >= 0
    for s in range(1, tile.count):
        hits |= tile.samples[s].shape >= 0
    return not set_lanes(hits)


@jit
def _clear(sample: Any, start: Any, depth: Any) -> None:
    sample.start = start
    sample.depth = depth
    sample.shape = ints(-1)
    sample.triangle = ints(0)
    sample.colour = vector(0.0, 0.0, 0.0)


@jit
def _cover(world: Any, eye: Any, tile: Any) -> None:
    """Finds the nearest opaque shape of each sample."""
    rasterized = False
    for place in range(eye.row_opaque):
        i = eye.row[place]
        if not _touches(world, eye, i, tile):
            continue
        if world.shapes[i].in_raster and not eye.mirrored:
            rasterized = True
        else:
            _cover_with(world, eye, i, tile)
    if rasterized:
        take_hits(world.raster, tile)


@jit
def _cover_with(world: Any, eye: Any, i: int, tile: Any) -> None:
    shape = world.shapes[i]
    if shape.kind in (CAPSULE, PLANE) and not eye.orthographic:
        origin, direction = ray_through(eye, tile.x + 0.5, tile.y + 0.5)
        if all_miss(shape, origin, direction, _SPREAD * max(eye.pixel_width, eye.pixel_height)):
            return
    for s in range(tile.count):
        sample = tile.samples[s]
        (origin, direction) = sample_ray(eye, tile, s)
        end = sample.depth
        depth, triangle = intersect(shape, origin, direction, sample.start, end, boolean(False))
        sample.depth = depth
        sample.shape = where(depth < end, i, sample.shape)
        sample.triangle = where(depth < end, triangle, sample.triangle)


@jit
def _shade_opaque(world: Any, eye: Any, tile: Any) -> None:
    for place in range(eye.row_opaque):
        i = eye.row[place]
        if _touches(world, eye, i, tile) and set_lanes(samples_on(tile, i)):
            together = 1 if world.shapes[i].geom.type == HFIELD else tile.count
            for first in range(0, tile.count, together):
                colour = shade(world, eye, i, tile, first, first + together)
                for s in range(first, first + together):
                    sample = tile.samples[s]
                    sample.colour = where(sample.shape == i, colour, sample.colour)


@jit
def _add_sky(world: Any, tile: Any) -> None:
    if set_lanes(samples_on(tile, int32(-1))):
        colour = sky_colour(world, tile)
        for s in range(tile.count):
            sample = tile.samples[s]
            sample.colour = where(sample.shape < 0, colour, sample.colour)


@jit
def _add_reflection(world: Any, tile: Any, reflection: Any, layer: Any) -> None:
    """Adds what a mirror shows to a tile.

    The eye behind the mirror looks on from where the tile's rays have met it.
    """
    eye = world.eyes[1]
    mirror = world.shapes[world.mirror]
    if not (_touches_any(world, eye, tile) and set_lanes(samples_on(tile, world.mirror))):
        return
    for s in range(tile.count):
        sample = tile.samples[s]
        (origin, direction) = sample_ray(world.eyes, tile, s)
        origin, direction = to_local(mirror.geom, origin, direction)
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
def _blend_transparent(world: Any, eye: Any, tile: Any, layer: Any) -> None:
    """Blends the transparent shapes into a tile.

    MuJoCo blends them twice: from near to far, and then back again.
    """
    count = eye.row_count - eye.row_opaque
    for turn in range(2 * count):
        i = eye.row[eye.row_opaque + min(turn, 2 * count - 1 - turn)]
        if not _touches(world, eye, i, tile):
            continue
        for s in range(tile.count):
            _clear(layer.samples[s], tile.samples[s].start, tile.samples[s].depth)
        _cover_with(world, eye, i, layer)
        if set_lanes(samples_on(layer, i)):
            colour = shade(world, eye, i, layer, int64(0), int64(tile.count))
            for s in range(tile.count):
                alpha = where(layer.samples[s].shape == i, world.shapes[i].alpha, 0.0)
                tile.samples[s].colour += alpha * (colour - tile.samples[s].colour)


@jit
def _store(world: Any, view: Any, tile: Any) -> None:
    colour = vector(0.0, 0.0, 0.0)
    for s in range(tile.count):
        colour += tile.samples[s].colour
    colour = minimum(maximum(colour * (255 / tile.count) + 0.5, 0.0), 255.0)
    rgb = truncated(colour.x) | truncated(colour.y) << 8 | truncated(colour.z) << 16
    kind = view.kind
    step = view.value_stride
    out = at(view.out, uint8)
    x, y = truncated(tile.x), truncated(tile.y)
    places = (view.height - 1 - y) * view.width + x
    stride = view.pixel_stride
    inside = set_lanes((x < view.width) & (y < view.height))
    if kind == PIXELS and inside == 2**LANES - 1:  # so that the usual loop has no branch
        for i in range(LANES):
            _store_colour(out, lane(places, i) * stride, step, lane(rgb, i))
        return
    for i in range(LANES):
        if not inside >> i & 1:
            continue
        place = lane(places, i) * stride
        if kind == PIXELS:
            _store_colour(out, place, step, lane(rgb, i))
        elif kind == GRAY:
            out[place] = (
                lane(299 * (rgb & 255) + 587 * (rgb >> 8 & 255) + 114 * (rgb >> 16), i) // 1000
            )
        elif kind == DEPTH:
            at(out, float32)[place] = lane(tile.samples.depth, i)
        else:
            shape = lane(tile.samples.shape, i)
            labels = at(out, int32)
            labels[place] = -1 if shape < 0 else world.shapes[shape].geom.objid
            labels[place + step] = -1 if shape < 0 else world.shapes[shape].geom.objtype


@jit
def _store_colour(out: Any, place: int, step: int, rgb: int) -> None:
    out[place] = rgb
    out[place + step] = rgb >> 8
    out[place + 2 * step] = rgb >> 16
