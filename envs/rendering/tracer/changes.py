"""Finding the tiles that may differ from a view's last frame. Only those are drawn anew.

While the camera and the lights stand still, a tile changes only if a changed shape, its reflection
or its shadow touches it, now or in the last frame. So a frame is the same, byte for byte, whatever
was drawn before it.
"""

import math
from typing import Any

import numpy as np
from numba import int32

from ....foreign.mujoco_versions import DIRECTIONAL
from ....protocol import Size
from ...compiled import jit
from ...compiled.lanes import LANES, Vector, lane, set_lanes, vector
from ...compiled.structs import address_of
from ...compiled.system import compare_bytes, copy_bytes
from ...compiled.vectors import dot, spread
from .projection import corners, eye_count, on_screen, span
from .scene import kind_of_light
from .shadows import BIAS
from .structures import (
    EYE,
    GEOM,
    HFIELD,
    KEPT_SHAPE,
    LIGHT,
    MAP_SIDE,
    MAX_LIGHTS,
    MEMORY,
    PLANE,
    SHAPE,
    SKIN,
    SKY_TILE,
    TILE_HEIGHT,
    TILE_WIDTH,
    Geom,
    Light,
    Shape,
    View,
    ViewMemory,
    World,
)

_EYE_BYTES = EYE.dtype.itemsize
_LIGHT_BYTES = LIGHT.dtype.itemsize
_GEOM_BYTES = GEOM.dtype.itemsize
_SHAPE_BYTES = SHAPE.dtype.itemsize
_COLOUR_BYTES = 12


class Memory:
    """Owns what one view keeps between frames: about 8 bytes a pixel."""

    def __init__(self, size: Size, most_shapes: int) -> None:
        rows = math.ceil(size[0] / TILE_HEIGHT)
        columns = math.ceil(size[1] / TILE_WIDTH)
        self._pixels = np.empty(rows * columns * LANES, np.int32)
        self._stale = np.empty(rows * columns, np.uint8)
        self._sky = np.full(rows * columns, -1, SKY_TILE.dtype)
        self._light_map = np.empty((1 + MAX_LIGHTS, MAP_SIDE, MAP_SIDE), np.int32)
        self._shapes = np.empty(most_shapes, KEPT_SHAPE.dtype)
        self._record = record = MEMORY.zeros()
        record["rows"] = rows
        record["columns"] = columns
        record["pixels"] = self._pixels.ctypes.data
        record["stale"] = self._stale.ctypes.data
        record["sky"]["tiles"] = self._sky.ctypes.data
        record["light_map"]["colours"] = self._light_map.ctypes.data
        record["shapes"] = self._shapes.ctypes.data
        record["counts"] = -1  # which no scene has
        self.address = record.ctypes.data


@jit
def mark_stale_tiles(world: World, view: View) -> bool:
    """Marks the tiles to draw, and remembers the scene. Returns whether all are marked."""
    memory = world.memory
    is_all = _renew_setting(world, memory)
    mark_all(memory, False)
    ground = 0.0 if is_all else _lowest_height(world)
    for i in range(world.scene.ngeom):
        shape = world.shapes[i]
        kept = memory.shapes[i]
        if not is_all and _has_changed(kept, shape):
            is_all = not (
                _mark_shape(world, view, kept.shape, kept.geom, ground)
                and _mark_shape(world, view, shape, shape.geom, ground)
            )
        copy_bytes(address_of(kept.shape), address_of(shape), _SHAPE_BYTES)
        copy_bytes(address_of(kept.geom), address_of(shape.geom), _GEOM_BYTES)
    if is_all:
        mark_all(memory, True)
    return is_all


@jit
def _renew_setting(world: World, memory: ViewMemory) -> bool:
    """Remembers what every tile depends on. Returns whether any of that has changed."""
    changed = _renew(address_of(memory.eye), address_of(world.eyes), _EYE_BYTES)
    changed |= _renew(address_of(memory.haze_colour), address_of(world.haze_colour), _COLOUR_BYTES)
    for i in range(world.light_count):
        light = world.scene.lights[world.lights[i]]
        changed |= _renew(address_of(memory.lights[i]), address_of(light), _LIGHT_BYTES)
    counts = int32(world.scene.ngeom), world.light_count, world.mirror, world.horizon
    for i, count in enumerate((*counts, world.asset_version)):
        changed |= memory.counts[i] != count
        memory.counts[i] = count
    return changed


@jit
def _renew(kept: int, present: int, size: int) -> bool:
    """Copies `size` bytes from one address to another. Returns whether they differed."""
    differed = compare_bytes(kept, present, size) != 0
    copy_bytes(kept, present, size)
    return differed


@jit
def _has_changed(kept: Any, shape: Shape) -> bool:
    return (
        shape.geom.type == SKIN  # whose vertices may move inside the same box
        or compare_bytes(address_of(kept.geom), address_of(shape.geom), _GEOM_BYTES) != 0
        or compare_bytes(address_of(kept.shape), address_of(shape), _SHAPE_BYTES) != 0
    )


@jit
def _lowest_height(world: World) -> float:
    """Returns the height of the scene's lowest point, or minus infinity if it has none.

    A plane or a height field is shaded at a pixel's centre, even beyond its edge. Unless it is
    level, that point may lie at any depth.
    """
    lowest = math.inf
    for i in range(world.scene.ngeom):
        shape = world.shapes[i]
        turn = shape.geom.mat
        if shape.geom.type == HFIELD or (shape.kind == PLANE and (turn[6] or turn[7])):
            return -math.inf
        reach = dot(abs(vector(turn[6], turn[7], turn[8])), spread(shape.half))
        lowest = min(lowest, shape.middle[2] - lane(reach, 0))
    return lowest


@jit
def _mark_shape(world: World, view: View, shape: Shape, geom: Geom, ground: float) -> bool:
    """Marks the tiles that a shape can change. Returns False if that may be any of them."""
    if shape.kind == PLANE:  # the haze and the light map depend on these
        return False
    for side in range(eye_count(world)):
        area = shape.on_screen[side]
        _mark(world.memory, area.left, area.right, area.bottom, area.top)
    for i in range(world.unshadowed, world.light_count):
        if not _mark_shadow(world, view, i, shape, geom, ground):
            return False
    return True


@jit
def _mark_shadow(world: World, view: View, i: int, shape: Shape, geom: Geom, ground: float) -> bool:
    """Marks the tiles between a shape and its shadow on the level `ground`, under light i.

    Returns False if that space has no bounds on the screen.
    """
    light = world.scene.lights[world.lights[i]]
    reach = world.shadow_clip
    if kind_of_light(light) != DIRECTIONAL:
        offset = _cast(light, corners(shape, geom, 0.0), ground) - spread(light.pos)
        depths = dot(offset, spread(light.dir))
        reach = 0.0
        for corner in range(LANES):
            reach = max(reach, lane(depths, corner) * world.shadow_slopes[i])
    margin = 2 * BIAS * world.shadow_texel * reach  # as a ray may start beside its surface
    box = corners(shape, geom, margin)
    box_x, box_y, is_box_ahead = on_screen(world.eyes, box)
    x, y, is_ahead = on_screen(world.eyes, _cast(light, box, ground - margin))
    is_bounded = is_box_ahead & is_ahead & (_from_light(light, box).z < 0.0) & (abs(x + y) < 1e30)
    if set_lanes(~is_bounded):
        return False
    left, right = _joined(span(box_x, view.width), span(x, view.width))
    bottom, top = _joined(span(box_y, view.height), span(y, view.height))
    _mark(world.memory, left, right, bottom, top)
    return True


@jit
def _from_light(light: Light, points: Vector) -> Vector:
    if kind_of_light(light) == DIRECTIONAL:
        return spread(light.dir)
    return points - spread(light.pos)


@jit
def _cast(light: Light, points: Vector, height: float) -> Vector:
    """Returns where the light's rays through the points reach a height."""
    direction = _from_light(light, points)
    return points + direction * ((height - points.z) / direction.z)


@jit
def _joined(first: tuple[int, int], second: tuple[int, int]) -> tuple[int, int]:
    return min(first[0], second[0]), max(first[1], second[1])


@jit
def _mark(memory: ViewMemory, left: int, right: int, bottom: int, top: int) -> None:
    """Marks the tiles that overlap a rectangle of pixels."""
    for row in _tiles_between(bottom, top, TILE_HEIGHT, memory.rows):
        for column in _tiles_between(left, right, TILE_WIDTH, memory.columns):
            memory.stale[row * memory.columns + column] = True


@jit
def touches_stale_tile(memory: ViewMemory, area: Any) -> bool:
    """Whether a rectangle of pixels overlaps a marked tile."""
    for row in _tiles_between(area.bottom, area.top, TILE_HEIGHT, memory.rows):
        for column in _tiles_between(area.left, area.right, TILE_WIDTH, memory.columns):
            if memory.stale[row * memory.columns + column]:
                return True
    return False


@jit
def _tiles_between(first: int, end: int, side: int, count: int) -> range:
    """Returns the tiles along one axis that hold the pixels from `first` to before `end`."""
    return range(max(first, 0) // side, min((end + side - 1) // side, count))


@jit
def mark_all(memory: ViewMemory, is_stale: bool) -> None:
    """Marks all tiles, or none."""
    stale = memory.stale
    for i in range(memory.rows * memory.columns):
        stale[i] = is_stale
