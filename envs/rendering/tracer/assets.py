"""A model's textures and meshes, in the tracer's form. Equal ones are built once a process."""

import collections
import ctypes
import functools
import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ....foreign import mujoco_versions as versions
from ....foreign.mujoco import address
from ...compiled import mujoco as c
from ...compiled.cache import CFunction, c_functions
from ..renderer import most_geoms, texture_faces
from . import frame, meshes, textures
from .meshes import Triangles
from .structures import TRIANGLES
from .textures import Texture

_NOTICE = "envpair is compiling its ray tracer. That takes about half a minute"
_CREASE = 0.8  # MuJoCo's, for meshes with no texture coordinates
_LINEAR = np.round(
    255
    * np.array(
        [v / 12.92 if v < 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in np.arange(256) / 255]
    )
).astype(np.uint8)  # from sRGB

_PAINTED_BYTES = 32 * 2**20  # for each tracer that paints
_MOST_PAINTED_BYTES = 2**30  # which holds all of DAVIS's training clips, for frames of 84 pixels

_PAINTINGS: weakref.WeakValueDictionary[int, "Paintings"] = weakref.WeakValueDictionary()
_BY_CONTENT: weakref.WeakValueDictionary[bytes, Any] = weakref.WeakValueDictionary()
_BY_MODEL: weakref.WeakValueDictionary[int, "Assets"] = weakref.WeakValueDictionary()


class Compiled(NamedTuple):
    draw: CFunction
    build_mipmaps: CFunction
    build_tree: CFunction


@functools.cache
def compiled() -> Compiled:
    functions = frame.draw, textures.build_mipmaps, meshes.build_tree
    sources = [*Path(__file__).parent.glob("*.py"), Path(versions.__file__)]
    return Compiled(*c_functions(functions, sources, notice=_NOTICE))


class Assets:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model  # so that its id is not used again
        self.textures = [_texture(model, index) for index in range(model.ntex)]
        self.meshes = [_mesh(model, index) for index in range(model.nmesh)]

    @classmethod
    def of(cls, model: mujoco.MjModel, anew: bool = False) -> "Assets":
        if anew or (cached := _BY_MODEL.get(id(model))) is None:
            cached = _BY_MODEL[id(model)] = cls(model)
        return cached


def table(assets: list[Any], kind: Any = TRIANGLES) -> np.ndarray:
    """Returns the assets' records as one array, which compiled code can index."""
    return np.concatenate([kind.zeros(0), *(asset.record for asset in assets)], dtype=kind.dtype)


def _shared(build: Callable[[], Any], *content: Any) -> Any:
    digest = hashlib.sha256()
    for part in content:
        digest.update(repr(np.shape(part)).encode())
        digest.update(np.ascontiguousarray(part).data)
    key = digest.digest()
    return _BY_CONTENT.get(key) or _BY_CONTENT.setdefault(key, build())


def _texture(model: mujoco.MjModel, index: int) -> Texture:
    image = texture_faces(model, index)
    is_cube = model.tex_type[index] != mujoco.mjtTexture.mjTEXTURE_2D.value
    srgb = not is_cube and versions.is_srgb(model, index)
    if image.shape[-1] < 3:  # such as a map of roughness, which OpenGL goes without
        image = np.full((1, 1, 1, 3), 255, np.uint8)
    return _shared(
        lambda: texture(_LINEAR[image] if srgb else image, is_cube), image, is_cube, srgb
    )


class Paintings:
    """A cache of the textures painted lately, as several copies may play the same clip."""

    def __init__(self) -> None:
        self._textures: collections.OrderedDict[Hashable, Texture] = collections.OrderedDict()
        self._painters: weakref.WeakSet[Any] = weakref.WeakSet()
        self._bytes = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._textures

    def find(self, key: Hashable) -> Texture | None:
        texture = self._textures.get(key)
        if texture is not None:
            self._textures.move_to_end(key)
        return texture

    def add(self, key: Hashable, texture: Texture, painter: object) -> Texture:
        """Keeps a texture in the place of those that were used longest ago, and returns it."""
        self._painters.add(painter)
        self._bytes += texture.nbytes
        room = min(len(self._painters) * _PAINTED_BYTES, _MOST_PAINTED_BYTES)
        while self._bytes > room and self._textures:
            self._bytes -= self._textures.popitem(last=False)[1].nbytes
        self._textures[key] = texture
        return texture

    @classmethod
    def shared(cls) -> "Paintings":
        """Returns the cache that this thread's tracers share. It lasts as long as any of them."""
        return _PAINTINGS.setdefault(threading.get_ident(), cls())


def texture(image: np.ndarray, is_cube: bool) -> Texture:
    return Texture(image, is_cube).build(compiled().build_mipmaps)


def _mesh(model: mujoco.MjModel, index: int) -> Triangles:
    def rows(name: str, values: str) -> np.ndarray:
        start = getattr(model, f"mesh_{name}adr")[index]
        return getattr(model, f"mesh_{values}")[start:][: getattr(model, f"mesh_{name}num")[index]]

    parts = [("vert", "face"), ("normal", "facenormal"), ("texcoord", "facetexcoord")]
    mapped = model.mesh_texcoordadr[index] >= 0
    attributes = [(rows(name, name), rows("face", faces)) for name, faces in parts[: 2 + mapped]]

    def build() -> Triangles:
        copied: list[Any] = [(values.copy(), faces) for values, faces in attributes]
        mesh = Triangles(*copied) if mapped else Triangles(copied[0], copied[1], crease=_CREASE)
        return mesh.build(compiled().build_tree)

    return _shared(build, *(array for pair in attributes for array in pair))


def height_field(model: mujoco.MjModel, index: int) -> Triangles:
    heights = model.hfield(index).data
    size = model.hfield_size[index]
    order = _grid_order(heights.shape, size[0], size[1])
    return Triangles(meshes.height_field(heights, size), order=order).build(compiled().build_tree)


@functools.lru_cache(8)
def _grid_order(shape: tuple[int, int], width: float, length: float) -> np.ndarray:
    """Returns an order for a height field's triangles.

    It serves any heights, so new terrain at each reset needs no sorting.
    """
    return meshes.nearby_order(
        *meshes.height_field(np.zeros(shape), np.array([width, length, 0, 0]))
    )


class Scene:
    """An mjvScene. MuJoCo's Python class for it would take a megabyte, as it wraps each geom."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.maxgeom = most_geoms(model)
        self._record = c.struct("mjvScene").zeros()
        self.address = self._record.ctypes.data
        pointer = self._record.ctypes.data_as(ctypes.c_void_p)  # which keeps the record alive
        versions.LIBRARY.mjv_makeScene(ctypes.c_void_p(address(model)), pointer, self.maxgeom)
        weakref.finalize(self, versions.LIBRARY.mjv_freeScene, pointer).atexit = False

    def of_skins(self, field: str, vertices: slice) -> np.ndarray:
        first = ctypes.cast(self._record[field].item(), ctypes.POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(first, (vertices.stop, 3))[vertices]


def skin(model: mujoco.MjModel, scene: Scene, index: int) -> Triangles:
    """Returns a skin's triangles.

    Its vertices are the scene's, which MuJoCo moves for each frame.
    """
    span = slice(model.skin_vertadr[index], model.skin_vertadr[index] + model.skin_vertnum[index])
    faces = model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]]
    start = model.skin_texcoordadr[index]
    return Triangles(
        (scene.of_skins("skinvert", span), faces),
        (scene.of_skins("skinnormal", span), faces),
        (model.skin_texcoord[start:], faces) if start >= 0 else None,
        order=meshes.nearby_order(model.skin_vert[span], faces),
    )
