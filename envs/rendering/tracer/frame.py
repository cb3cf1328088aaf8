"""Drawing a frame, tile by tile. The eight pixels of a tile go through each step together."""

from typing import Any

from ...compiled import jit
from ...compiled.lanes import floats, lane_numbers
from ...compiled.structs import at, local
from . import output, tiles
from .changes import mark_all, mark_stale_tiles
from .light_map import fill_light_map
from .projection import eye_count
from .raster import choose_for_raster, rasterize
from .scene import prepare
from .sky import check_kept_sky
from .structures import (
    GRAY,
    JOB,
    PIXELS,
    SAMPLES,
    TILE,
    TILE_HEIGHT,
    TILE_WIDTH,
    Tile,
    View,
    ViewMemory,
    World,
)

_SAMPLE_PLACES = (0.375, 0.125, 0.875, 0.375, 0.125, 0.625, 0.625, 0.875)  # (x, y) four times


def draw(jobs: Any, copy: int) -> None:
    """Draws the views of one copy's `JOB`, or stops at the first that it cannot draw."""
    job = at(jobs, JOB)[copy]
    job.undrawn = 0
    for i in range(job.count):
        view = job.views[i]
        world = view.world
        prepare(world, view)
        if world.undrawable:
            job.undrawn = 1
            return
        world.memory = view.memory
        choose_for_raster(world)
        if view.kind in (PIXELS, GRAY):
            _draw_colours(world, view)
        else:
            _draw_geometry(world, view)


@jit
def _draw_colours(world: World, view: View) -> None:
    """Brings the pixels in the view's memory up to date, and writes them out."""
    memory = world.memory
    tile = local(TILE)
    reflection = local(TILE)
    layer = local(TILE)
    for bundle in (tile, reflection, layer):
        _place_samples(bundle, SAMPLES if world.multisampled else 1, not world.multisampled)
    check_kept_sky(world)
    if mark_stale_tiles(world, view) and world.floor >= 0:
        fill_light_map(world)
    for side in range(eye_count(world)):
        rasterize(world, world.eyes[side], view, tile)
    for row in range(memory.rows):
        for side in range(eye_count(world)):
            tiles.list_row(world, side, row * TILE_HEIGHT, False)
        for column in range(memory.columns):
            if memory.stale[row * memory.columns + column]:
                for bundle in (tile, reflection, layer):
                    _move(bundle, memory, row, column)
                output.keep_tile(memory, tile, tiles.colours(world, tile, reflection, layer))
    output.write_colours(memory, view)


@jit
def _draw_geometry(world: World, view: View) -> None:
    """Draws depth or segmentation.

    As in OpenGL, plain depth is the first sample's, and labels are those of the pixel's centre.
    """
    memory = world.memory
    tile = local(TILE)
    _place_samples(tile, 1, view.labels != 0 or not world.multisampled)
    mark_all(memory, True)
    rasterize(world, world.eyes, view, tile)
    for row in range(memory.rows):
        tiles.list_row(world, 0, row * TILE_HEIGHT, view.labels != 0)
        for column in range(memory.columns):
            _move(tile, memory, row, column)
            tiles.find_geometry(world, tile, view.labels != 0)
            output.write_geometry(world, view, tile)


@jit
def _place_samples(tile: Tile, count: int, is_centred: bool) -> None:
    tile.count = count
    for i in range(2 * SAMPLES):
        tile.offsets[i] = 0.5 if is_centred else _SAMPLE_PLACES[i]


@jit
def _move(tile: Tile, memory: ViewMemory, row: int, column: int) -> None:
    tile.number = row * memory.columns + column
    tile.left = column * TILE_WIDTH
    tile.bottom = row * TILE_HEIGHT
    columns_in_tile = lane_numbers() & (TILE_WIDTH - 1)
    tile.x = floats(tile.left + columns_in_tile)
    tile.y = floats(tile.bottom + (lane_numbers() >> 2))
