"""Textures: their mipmaps, trilinear filtering, and cube maps."""

from typing import Any

import numpy as np

from ...compiled import inline, jit
from ...compiled.lanes import (
    LANES,
    Floats,
    Ints,
    Vector,
    floats,
    floor,
    gather,
    gather_pairs,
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
from ...compiled.structs import at
from ...compiled.vectors import largest, log2
from .structures import MAX_LEVELS, TEXTURE, TextureRecord

_SHARP = 1.1  # up to this footprint, the second level would add under a tenth
_SECOND_LEVEL = 4.0  # the footprint at which that level alone counts


class Texture:
    """A texture with its mipmaps. `image` is (faces, height, width, channels)."""

    def __init__(self, image: np.ndarray, is_cube: bool) -> None:
        faces, height, width, channels = image.shape
        levels = max(width, height).bit_length()
        sizes = [
            faces * (max(width >> level, 1) + 2) * (max(height >> level, 1) + 2)
            for level in range(levels)
        ]
        self._image = np.ascontiguousarray(image)
        self._texels = np.empty(sum(sizes), np.int32)
        starts = np.zeros(MAX_LEVELS)
        starts[1:levels] = np.cumsum(sizes[:-1])
        has_alpha = channels == 4 and image[..., 3].min() < 255
        self.nbytes = self._texels.nbytes
        self.record = TEXTURE.zeros()
        self.record_bytes = self.record.view(np.uint8)
        self.is_cube = is_cube
        self.record[0] = (
            *(self._image.ctypes.data, channels, width, height, faces, is_cube, levels, has_alpha),
            *(self._texels.ctypes.data, starts),
        )

    def build(self, function: Any) -> "Texture":
        """Builds the mipmaps with `function`, which is the compiled `build_mipmaps`."""
        function.ctypes(self.record.ctypes.data, 0)
        del self._image
        return self


def build_mipmaps(argument: Any, _copy: int) -> None:
    """Fills in a texture's smaller levels.

    Each level samples the one before it bilinearly, as OpenGL drivers do.
    """
    texture = at(argument, TEXTURE)
    for level in range(texture.levels):
        width = max(texture.width >> level, 1)
        height = max(texture.height >> level, 1)
        for face in range(texture.faces):
            start = texture.level_starts[level] + face * (width + 2) * (height + 2)
            for y in range(height):
                first = start + (y + 1) * (width + 2) + 1
                if level:
                    _shrink_row(texture, level, face, (y + 0.5) / height, first, width)
                else:
                    _pack_row(texture, face * height + y, first)
            _add_border(texture, start, width, height)


@jit
def _pack_row(texture: TextureRecord, row: int, first: int) -> None:
    image = texture.image
    texels = texture.texels
    channels = texture.channels
    width = texture.width
    for x in range(width):
        red = (row * width + x) * channels
        texels[first + x] = image[red] | image[red + 1] << 8 | image[red + 2] << 16


@jit
def _shrink_row(
    texture: TextureRecord, level: int, face: int, v: float, first: int, width: int
) -> None:
    for x in range(0, width, LANES):
        u = minimum((floats(lane_numbers() + x) + 0.5) / width, 1.0)
        texels = packed(_bilinear(texture, ints(level - 1), ints(face), u, floats(v)))
        for i in range(min(LANES, width - x)):
            texture.texels[first + x + i] = lane(texels, i)


@jit
def _add_border(texture: TextureRecord, start: int, width: int, height: int) -> None:
    """Adds a border of texels. A cube's face repeats its edge, and a flat texture wraps around."""
    texels = texture.texels
    pitch = width + 2
    before, after = (1, width) if texture.is_cube else (width, 1)
    for row in range(start + pitch, start + (height + 1) * pitch, pitch):
        texels[row] = texels[row + before]
        texels[row + width + 1] = texels[row + after]
    before, after = (1, height) if texture.is_cube else (height, 1)
    for column in range(start, start + pitch):
        texels[column] = texels[column + before * pitch]
        texels[column + (height + 1) * pitch] = texels[column + after * pitch]


@jit
def packed(colour: Vector) -> Ints:
    """Packs colours, whose values run from 0 to 255, into a byte each of one integer."""
    colour += 0.5
    return truncated(colour.x) | truncated(colour.y) << 8 | truncated(colour.z) << 16


@jit
def unpacked(rgb: Ints) -> Vector:
    return vector(rgb & 255, rgb >> 8 & 255, rgb >> 16)


@inline
def _between(texels: Any, index: Ints, share: Floats) -> Vector:
    """Returns the colour that lies `share` of the way from a texel to the next."""
    a, b = gather_pairs(texels, index)
    return unpacked(a) + (unpacked(b) - unpacked(a)) * share


@inline
def _bilinear(texture: TextureRecord, level: Ints, face: Ints, u: Floats, v: Floats) -> Vector:
    width = maximum(texture.width >> level, 1)
    height = maximum(texture.height >> level, 1)
    x = u * width + 0.5
    y = v * height + 0.5
    column = truncated(x)
    row = truncated(y)
    pitch = width + 2
    index = gather(texture.level_starts, level) + (face * (height + 2) + row) * pitch + column
    upper = _between(texture.texels, index, x - column)
    lower = _between(texture.texels, index + pitch, x - column)
    return upper + (lower - upper) * (y - row)


@jit
def _trilinear(
    texture: TextureRecord, face: Ints, u: Floats, v: Floats, footprint: Floats
) -> Vector:
    """Samples a texture between two levels.

    `footprint` is the square of how many texels a pixel spans.
    """
    u = minimum(maximum(u, 0.0), 1.0)
    v = minimum(maximum(v, 0.0), 1.0)
    if not set_lanes(footprint > _SHARP):
        return _bilinear(texture, ints(0), face, u, v) * (1 / 255)
    detail = minimum(0.5 * log2(maximum(footprint, 1.0)), texture.levels - 1)
    if texture.levels > 1 and not set_lanes(footprint > _SECOND_LEVEL):
        # With levels that are constants, the reads need not wait for the logarithm.
        colour = _bilinear(texture, ints(0), face, u, v)
        return (colour + (_bilinear(texture, ints(1), face, u, v) - colour) * detail) * (1 / 255)
    level = truncated(detail)
    colour = _bilinear(texture, level, face, u, v)
    if set_lanes(detail > level):
        coarser = _bilinear(texture, minimum(level + 1, texture.levels - 1), face, u, v)
        colour += (coarser - colour) * (detail - level)
    return colour * (1 / 255)


@jit
def flat_colour(texture: TextureRecord, point: Vector, along_x: Vector, along_y: Vector) -> Vector:
    """Returns a flat texture's colour at (u, v, 0).

    That point changes by `along_x` and `along_y` from one pixel to the next.
    """
    size = vector(texture.width, texture.height, 0.0)
    a = along_x * size
    b = along_y * size
    footprint = maximum(a.x * a.x + a.y * a.y, b.x * b.x + b.y * b.y)
    point -= floor(point)
    return _trilinear(texture, ints(0), point.x, point.y, footprint)


@jit
def cube_colour(
    texture: TextureRecord, direction: Vector, along_x: Vector, along_y: Vector
) -> Vector:
    """Returns a cube map's colour in a direction. OpenGL's faces are +x, -x, +y, -y, +z and -z."""
    major = largest(abs(direction))
    on_x = abs(direction.x) == major
    on_y = ~on_x & (abs(direction.y) == major)
    point = _on_face(on_x, on_y, direction)
    inverse = 1.0 / point.z
    backwards = point.z < 0.0
    s = point.x * inverse
    t = point.y * inverse
    squares = maximum(
        _squared_step(_on_face(on_x, on_y, along_x), s, t),
        _squared_step(_on_face(on_x, on_y, along_y), s, t),
    )
    scale = inverse * (0.5 * texture.width)
    footprint = squares * scale * scale
    s = where(backwards & on_y, -s, s)
    t = where(backwards & ~on_y, -t, t)
    face = where(on_x, 0, where(on_y, 2, 4)) + where(backwards, 1, 0)
    face = minimum(face, texture.faces - 1)
    return _trilinear(texture, face, 0.5 + 0.5 * s, 0.5 + 0.5 * t, footprint)


@jit
def _squared_step(step: Vector, s: Floats, t: Floats) -> Floats:
    """Returns the square of how far the place (s, t) on a face moves with a step of its ray."""
    across = step.x - s * step.z
    down = step.y - t * step.z
    return across * across + down * down


@jit
def _on_face(on_x: Any, on_y: Any, a: Vector) -> Vector:
    """Returns a vector in the axes of a cube's positive face: across, down and outwards."""
    other = where(on_y, vector(a.x, a.z, a.y), vector(a.x, -a.y, a.z))
    return where(on_x, vector(-a.z, -a.y, a.x), other)
