"""Writing a view's image, whose first row is the top one."""

from numba import float32, int32, uint8

from ...compiled import inline, jit
from ...compiled.lanes import LANES, Ints, lane
from ...compiled.structs import at
from .structures import DEPTH, GRAY, TILE_WIDTH, Tile, View, ViewMemory, World


@jit
def keep_tile(memory: ViewMemory, tile: Tile, rgb: Ints) -> None:
    """Puts a tile's packed colours among the memory's pixels."""
    pitch = memory.columns * TILE_WIDTH
    first = tile.bottom * pitch + tile.left
    pixels = memory.pixels
    for i in range(LANES):
        pixels[first + i // TILE_WIDTH * pitch + i % TILE_WIDTH] = lane(rgb, i)


@jit
def write_colours(memory: ViewMemory, view: View) -> None:
    """Writes the memory's pixels into the image, in colour or in grey."""
    # With strides that are constants, the compiler moves many pixels at once.
    if view.pixel_stride == 1:
        _write_rows(memory, view, 1, view.value_stride)
    elif view.pixel_stride == 3 and view.value_stride == 1:
        _write_rows(memory, view, 3, 1)
    else:
        _write_rows(memory, view, view.pixel_stride, view.value_stride)


@inline
def _write_rows(memory: ViewMemory, view: View, pixel_stride: int, value_stride: int) -> None:
    width = view.width
    pixels = memory.pixels
    for row in range(view.height):
        first = (view.height - 1 - row) * memory.columns * TILE_WIDTH
        out = at(_address(view) + row * width * pixel_stride, uint8)
        if view.kind == GRAY:
            for x in range(width):
                rgb = pixels[first + x]
                luma = 299 * (rgb & 255) + 587 * (rgb >> 8 & 255) + 114 * (rgb >> 16)
                out[x * pixel_stride] = luma // 1000
        else:
            for x in range(width):
                rgb = pixels[first + x]
                for value in range(3):
                    out[x * pixel_stride + value * value_stride] = rgb >> 8 * value


@jit
def _address(view: View) -> int:
    return view.batch[0] + view.offset


@jit
def write_geometry(world: World, view: View, tile: Tile) -> None:
    """Writes a tile's depths or labels into the image."""
    for i in range(LANES):
        x = tile.left + i % TILE_WIDTH
        y = tile.bottom + i // TILE_WIDTH
        if x >= view.width or y >= view.height:
            continue
        place = ((view.height - 1 - y) * view.width + x) * view.pixel_stride
        if view.kind == DEPTH:
            at(_address(view), float32)[place] = lane(tile.samples.depth, i)
        else:
            shape = lane(tile.samples.shape, i)
            labels = at(_address(view), int32)
            labels[place] = -1 if shape < 0 else world.shapes[shape].geom.objid
            labels[place + view.value_stride] = (
                -1 if shape < 0 else world.shapes[shape].geom.objtype
            )
