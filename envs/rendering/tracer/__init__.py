"""A compiled ray tracer that draws MuJoCo's scene much as its OpenGL renderer does.

`scene` reads the scene, `projection` puts it on the screen, and `changes` finds what must be drawn
anew. `frame` goes through the tiles, and `tiles` draws one. `intersections`, `meshes` and `raster`
find what a pixel shows. `surfaces`, `shading`, `lights`, `light_map`, `shadows`, `mapping`,
`textures` and `sky` give it its colour, and `output` writes the image.
"""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ....foreign import mujoco_versions as versions
from ....foreign.mujoco import address
from ....protocol import Size
from ....protocol.images import KINDS
from ...compiled import mujoco as c
from ...compiled.lanes import LANES
from ...compiled.threads import Threads
from ..look import COLOURED_KINDS, Look, Painting
from ..renderer import Preparation, Renderer, Undrawable, sky_of
from . import assets, structures
from .changes import Memory
from .structures import JOB, OVERLAY, SAMPLES, SHAPE, TEXTURE, VIEW, WORLD
from .textures import Texture

_Key = tuple[Hashable, int, bool]  # a painting's own, its side, and whether it is a cube

_CODES = {"pixels": structures.PIXELS, "gray": structures.GRAY, "depth": structures.DEPTH}
_CODES |= dict.fromkeys(("segmentation", "coverage"), structures.SEGMENTATION)
_OBSTACLES = {
    structures.HULL: "a mesh that is shown as its convex hull",
    structures.FACETS: "round shapes with few slices or stacks",
    structures.TEXTURE_ALPHA: "a transparent geom whose texture has an alpha of its own",
    structures.WIDE_SPOT: "a spot light that is wider than a half sphere",
}
_FEWEST_SLICES = 12  # with fewer slices or stacks, the facets show
_FEWEST_STACKS = 8
_SMALLEST_SHADOW_MAP = 512  # and so do the texels of a smaller one
_KEPT_ORDERS = 16


class Views(NamedTuple):
    """The `VIEW` records of some images, and the memory that they point to. Keep both alive."""

    records: np.ndarray
    memories: list[Memory]


class Tracer(Renderer):
    """Draws a model with the ray tracer. Its textures and meshes are those of `with_assets`."""

    def __init__(self, model: mujoco.MjModel, look: Look, with_assets: mujoco.MjModel) -> None:
        super().__init__(model, look)
        self._orders: dict[Any, tuple[Any, ...]] = {}
        self._subject: object = None  # the data and the look that those are for
        self._scene = scene = assets.Scene(model)
        self._skins = [assets.skin(model, scene, index) for index in range(model.nskin)]
        self._world = world = WORLD.zeros()
        self._tables: dict[str, np.ndarray] = {}
        self._point_to(
            skins=assets.table(self._skins),
            shapes=np.empty(scene.maxgeom, SHAPE.dtype),
            order=np.empty(scene.maxgeom, np.int32),
            casters=np.empty(scene.maxgeom, np.int32),
            haze_colour=model.vis.rgba.haze,
        )
        self._shortlists = np.empty((2, 2, scene.maxgeom), np.int32)
        for name, for_each_eye in zip(("in_row", "in_tile"), self._shortlists):
            world[name]["shapes"] = [shapes.ctypes.data for shapes in for_each_eye]
        world["model"] = address(model)
        world["scene"] = scene.address
        world["options"] = c.address(look.options, "flags")
        materials = model.mat_texid, model.mat_texrepeat, model.mat_texuniform
        world["materials"] = tuple(array.ctypes.data for array in materials)
        quality = model.vis.quality
        distances = model.vis.map
        world["haze"] = distances.haze
        world["shadow_scale"] = distances.shadowscale
        world["shadow_clip"] = distances.shadowclip * model.stat.extent
        world["shadows"] = quality.shadowsize > 0
        world["shadow_texel"] = 1 / max(quality.shadowsize, 1)
        world["multisampled"] = quality.offsamples > 0
        world["box_cells"] = max(quality.numquads, 1)
        world["faceted"] = quality.numslices < _FEWEST_SLICES or quality.numstacks < _FEWEST_STACKS
        self._rasters = np.empty((3, 2, 0), np.int32)
        self._paintings = assets.Paintings.shared()
        self._widths = model.tex_width.tolist()
        self._built: dict[_Key, Texture] = {}  # ahead of `paint`
        self._asset_version = world["asset_version"].data
        self._take_assets(assets.Assets.of(with_assets))
        self.update_terrain()

    def draw(self, data: mujoco.MjData, size: Size, camera: int, kind: str) -> np.ndarray:
        subject = address(data), self.look.version
        if subject != self._subject or len(self._orders) > _KEPT_ORDERS:
            self._subject = subject
            self._orders.clear()
        key = size, camera, kind
        if key not in self._orders:
            image = np.empty((*size, KINDS[kind][1]), KINDS[kind][0])
            views = self.views(data, size, [camera], kind)
            image_address = np.array([image.ctypes.data], np.intp)
            views.records["batch"] = image_address.ctypes.data
            job = JOB.zeros()
            job["views"] = views.records.ctypes.data
            job["count"] = 1
            threads = Threads(1, 1, versions.error_trap())
            order = threads.order(assets.compiled().draw, job)
            kept_alive = views, job, image_address
            self._orders[key] = image, threads, order, job["undrawn"].data, kept_alive
        image, threads, order, undrawn, _ = self._orders[key]
        if errors := threads.run(order):  # which releases the GIL
            raise mujoco.FatalError(errors[0])
        if undrawn[0]:
            code = self._world["undrawable"].item()
            name = _OBSTACLES.get(code) or f"a {mujoco.mjtGeom(code).name.split('_')[1].lower()}"
            raise Undrawable(name)
        return image.copy()

    def views(self, data: mujoco.MjData, size: Size, cameras: Sequence[int], kind: str) -> Views:
        """Returns a `VIEW` for each camera, for images that lie side by side on the last axis.

        The caller fills in where the images go.
        """
        if any(index >= 0 and versions.has_odd_lens(self.model, index) for index in cameras):
            raise Undrawable("a fisheye or distorting lens")
        is_blocky = 0 < self.model.vis.quality.shadowsize < _SMALLEST_SHADOW_MAP
        if is_blocky and self.model.light_castshadow.any():
            raise Undrawable("a shadow map so small that its texels show")
        self._world["data"] = address(data)
        self._make_room(size)
        self._take_look(data)
        views = VIEW.zeros(len(cameras))
        views["world"] = self._world.ctypes.data
        memories = [Memory(size, self._scene.maxgeom) for _ in cameras]
        views["memory"] = [memory.address for memory in memories]
        views["camera_id"] = cameras
        views["camera"] = [c.address(self.look.camera(index), "lookat") for index in cameras]
        views["kind"] = _CODES[kind]
        views["coloured"] = kind in COLOURED_KINDS
        views["labels"] = _CODES[kind] == structures.SEGMENTATION or (
            kind == "depth" and self.look.centres_depth
        )
        views["centres_planes"] = self.look.centres_planes
        views["height"], views["width"] = size
        views["pixel_stride"] = KINDS[kind][1] * len(cameras)
        views["value_stride"] = 1
        return Views(views, memories)

    def update_assets(self, textures: Sequence[int], meshes: bool) -> None:
        self._take_assets(assets.Assets.of(self.model, anew=True))

    def update_terrain(self) -> None:
        self._terrain = [assets.height_field(self.model, i) for i in range(self.model.nhfield)]
        self._point_to(height_fields=assets.table(self._terrain))
        self._asset_version[0] += 1

    def paint(self, index: int, painting: Painting | None) -> None:
        texture = self._assets.textures[index]
        if painting is not None:
            key = self._key(index, painting)
            built = self._built.pop(key, None)
            texture = self._paintings.find(key) or self._paintings.add(
                key, built or _painted(painting, key), self
            )
        self._textures[index] = texture
        self._texture_bytes[index] = texture.record_bytes
        self._asset_version[0] += 1

    def preparation(self, index: int, painting: Painting) -> Preparation | None:
        key = self._key(index, painting)
        if key in self._paintings:
            return None
        return key, functools.partial(self._build, painting, key)

    def _build(self, painting: Painting, key: _Key) -> None:
        self._built[key] = _painted(painting, key)

    def _key(self, index: int, painting: Painting) -> _Key:
        side = min(self._widths[index], painting.detail)
        return painting.key, side, self._assets.textures[index].is_cube

    def _take_assets(self, model_assets: assets.Assets) -> None:
        self._assets = model_assets
        self._textures = list(model_assets.textures)
        self._point_to(textures=assets.table(self._textures, TEXTURE))
        # NumPy copies a row of bytes much faster than a structure.
        self._texture_bytes = self._tables["textures"].view((np.uint8, TEXTURE.dtype.itemsize))
        self._point_to(meshes=assets.table(model_assets.meshes))
        sky = sky_of(self.model)
        self._world["sky"] = 0 if sky is None else self._tables["textures"][sky:].ctypes.data
        self._asset_version[0] += 1

    def _take_look(self, data: mujoco.MjData) -> None:
        overlays = OVERLAY.zeros(len(self.look.shifts))
        look = self.look
        self._saved = [np.empty(shifts.size) for shifts in look.shifts.values()]
        for overlay, saved, ((field, _), shifts) in zip(overlays, self._saved, look.shifts.items()):
            values = look.shifted(self.model, data, field)
            overlay["values"] = values.ctypes.data
            overlay["count"] = values.size
            overlay["shifts"] = shifts.ctypes.data
            overlay["saved"] = saved.ctypes.data
            overlay["is_double"] = values.dtype == float
            overlay["is_colour"] = "rgba" in field
        self._point_to(overlays=overlays, camera_places=data.cam_xpos, camera_turns=data.cam_xmat)
        self._world["overlay_count"] = len(overlays)
        self._world["camera_moves"] = 0 if look.moves is None else look.moves.ctypes.data

    def _make_room(self, size: Size) -> None:
        """Makes rasters for frames of this size, which only a model with triangles needs."""
        samples = math.ceil(size[0] * size[1] * SAMPLES / LANES) * LANES
        has_triangles = self._assets.meshes or self._skins or self._terrain
        if samples > self._rasters.shape[-1] and has_triangles:
            self._rasters = np.zeros((3, 2, samples), np.int32)
            for name, for_each_eye in zip(("nearness", "shapes", "triangles"), self._rasters):
                self._world["rasters"][name] = [plane.ctypes.data for plane in for_each_eye]

    def _point_to(self, **tables: np.ndarray) -> None:
        self._tables |= tables
        for name, table in tables.items():
            self._world[name] = table.ctypes.data


def _painted(painting: Painting, key: _Key) -> Texture:
    _, side, is_cube = key
    return assets.texture(painting.faces((side, side)), is_cube)
