"""A compiled ray tracer that draws MuJoCo's scene much as its OpenGL renderer does.

`scene` reads the scene, and `frame` goes through the pixels. `intersections`, `meshes` and `raster`
find what they show, and `surfaces`, `shading`, `mapping`, `textures` and `sky` give it its colour.
"""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from ....foreign.mujoco import address
from ....protocol import Size
from ....protocol.images import KINDS
from ...compiled import mujoco as c
from ..renderer import Look, Renderer, Undrawable, new_scene
from . import assets, structures
from .structures import JOB, SAMPLES, SHAPE, SKY_TILE, STAGE, TEXTURE, VIEW

_CODES = {"pixels": structures.PIXELS, "gray": structures.GRAY, "depth": structures.DEPTH}
_CODES["segmentation"] = structures.SEGMENTATION
_KEPT_ORDERS = 16
_KEPT_SKY_TILES = 2048  # 128 x 128 pixels


class Tracer(Renderer):
    def __init__(self, model: mujoco.MjModel, look: Look, with_textures: mujoco.MjModel) -> None:
        super().__init__(model, look)
        self._assets = assets.Assets.of(with_textures)
        self._orders: dict[Any, tuple[Any, ...]] = {}
        self._scene = scene = new_scene(model)
        self._textures = list(self._assets.textures)
        self._skins = [assets.skin(model, scene, index) for index in range(model.nskin)]
        self._stage = stage = STAGE.zeros()
        self.failed = stage["undrawable"]  # live: not 0 if the last view was left undrawn
        self._tables: dict[str, np.ndarray] = {}
        self._point_to(
            textures=assets.table(self._textures, TEXTURE),
            meshes=assets.table(self._assets.meshes),
            skins=assets.table(self._skins),
            shapes=SHAPE.zeros(scene.maxgeom),
            order=np.zeros(scene.maxgeom, np.int32),
            casters=np.zeros(scene.maxgeom, np.int32),
            haze_colour=model.vis.rgba.haze,
        )
        self._rows = np.zeros((2, scene.maxgeom), np.int32)
        stage["eyes"]["row"] = [row.ctypes.data for row in self._rows]
        stage["model"], stage["scene"] = address(model), c.address(scene, "flags")
        stage["options"] = c.address(look.options, "flags")
        skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX.value)
        stage["sky"] = self._tables["textures"][skies[0] :].ctypes.data if len(skies) else 0
        self._sky_tiles = SKY_TILE.zeros(_KEPT_SKY_TILES)
        stage["kept_sky"]["tiles"] = self._sky_tiles.ctypes.data
        stage["kept_sky"]["room"] = _KEPT_SKY_TILES
        quality, distances = model.vis.quality, model.vis.map
        stage["haze"], stage["shadow_scale"] = distances.haze, distances.shadowscale
        stage["shadow_clip"] = distances.shadowclip * model.stat.extent
        stage["shadows"] = quality.shadowsize > 0
        stage["shadow_texel"] = 1 / max(quality.shadowsize, 1)
        stage["multisampled"], stage["box_cells"] = quality.offsamples > 0, quality.numquads
        self._raster = np.empty((3, 0), np.int32)
        self._heights: bytes | None = None
        self.update_terrain()

    def draw(self, data: mujoco.MjData, size: Size, camera: int, channel: str) -> np.ndarray:
        key = address(data), size, camera, channel
        if next(iter(self._orders), key)[0] != key[0] or len(self._orders) > _KEPT_ORDERS:
            self._orders.clear()
        if key not in self._orders:
            image = np.empty((*size, KINDS[channel][1]), KINDS[channel][0])
            views, job = self.views(data, size, [camera], channel), JOB.zeros()
            views["out"], job[0] = image.ctypes.data, (views.ctypes.data, 1)
            self._orders[key] = image, job.ctypes.data, views, job
        image, job_address, *_ = self._orders[key]
        assets.compiled().draw.ctypes(None, None, 0, job_address)  # which releases the GIL
        if kind := self.failed[0]:
            raise Undrawable(f"a {mujoco.mjtGeom(kind).name.removeprefix('mjGEOM_').lower()}")
        return image.copy()

    def views(
        self, data: mujoco.MjData, size: Size, cameras: Sequence[int], channel: str
    ) -> np.ndarray:
        """Orders for images side by side on the channel axis, which lack only their addresses."""
        for index in cameras:
            self._check_lens(index)
        self._stage["data"] = address(data)
        self._make_room(size)
        stage, stride = self._stage.ctypes.data, KINDS[channel][1] * len(cameras)
        places = [c.address(self.look.camera(index), "lookat") for index in cameras]
        return np.array(
            [(stage, at, _CODES[channel], *size, 0, stride) for at in places], VIEW.dtype
        )

    def update_terrain(self) -> None:
        if (heights := self.model.hfield_data.tobytes()) != self._heights:
            self._terrain = [assets.height_field(self.model, i) for i in range(self.model.nhfield)]
            self._point_to(height_fields=assets.table(self._terrain))
            self._heights = heights

    def sky_side(self, index: int, detail: int) -> int:
        return min(int(self.model.tex_width[index]), detail)

    def paint_sky(self, index: int, faces: np.ndarray) -> None:
        self._textures[index] = assets.texture(faces, is_cube=True)
        self._tables["textures"][index] = self._textures[index].record[0]
        self._stage["sky_paintings"] += 1

    def _make_room(self, size: Size) -> None:
        """Only a model with triangles needs a raster."""
        samples = size[0] * size[1] * SAMPLES
        if samples > self._raster.shape[1] and (
            self._assets.meshes or self._skins or self._terrain
        ):
            self._raster = np.zeros((3, samples), np.int32)
            for name, plane in zip(("nearness", "shapes", "triangles"), self._raster):
                self._stage["raster"][name] = plane.ctypes.data

    def _point_to(self, **tables: np.ndarray) -> None:
        self._tables |= tables
        for name, table in tables.items():
            self._stage[name] = table.ctypes.data

    def _check_lens(self, index: int) -> None:
        if index >= 0:
            fisheye = self.model.cam_projection[index] == mujoco.mjtProjection.mjPROJ_FISHEYE.value
            if fisheye or self.model.cam_distortion[index].any():
                raise Undrawable("a fisheye or distorting lens")
