"""Drawing a MuJoCo model with the bytes of dm_control's and Gymnasium's own renderers."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from ....protocol import Size
from ....protocol.images import to_gray
from ..look import Look, Painting
from ..renderer import Renderer, most_geoms, texture_faces
from .context import Context

_LABELLING = [mujoco.mjtRndFlag.mjRND_SEGMENT.value, mujoco.mjtRndFlag.mjRND_IDCOLOR.value]


class OpenGL(Renderer):
    """The exact renderer. It creates its GL context at the first frame."""

    def __init__(self, model: mujoco.MjModel, look: Look) -> None:
        super().__init__(model, look)
        self._context: Context | None = None

    def draw(self, data: mujoco.MjData, size: Size, camera: int, kind: str) -> np.ndarray:
        return self._start(size).call(self._draw, data, size, camera, kind)

    def update_assets(self, textures: Sequence[int], meshes: bool) -> None:
        for index in textures:
            self._upload(mujoco.mjr_uploadTexture, index)
        for index in range(self.model.nmesh if meshes else 0):
            self._upload(mujoco.mjr_uploadMesh, index)

    def update_terrain(self) -> None:
        for index in range(self.model.nhfield):
            self._upload(mujoco.mjr_uploadHField, index)

    def paint(self, index: int, painting: Painting | None) -> None:
        """Shows a painting in place of a texture.

        MuJoCo uploads from the model, which then gets its own texture back.
        """
        self._start((1, 1))
        faces = texture_faces(self.model, index)
        original = faces.copy()
        if painting is not None:
            faces[..., :3] = painting.faces((faces.shape[1], faces.shape[2]))
        try:
            self._upload(mujoco.mjr_uploadTexture, index)
        finally:
            faces[:] = original

    def close(self) -> None:
        if self._context is not None:
            self._context.close()
            self._context = None

    def _start(self, size: Size) -> Context:
        if self._context is None:
            context = Context()
            context.call(self._load, context, size)
            self._context = context
        return self._context

    def _upload(self, function: Any, index: int) -> None:
        if self._context is not None:
            self._context.call(function, self.model, self._buffers, index)

    def _load(self, context: Context, size: Size) -> None:
        """Loads the model into a context, with a buffer for frames of this size.

        MuJoCo reads that size from the model, whose own value is put back afterwards.
        """
        screen = self.model.vis.global_
        original = (screen.offheight, screen.offwidth)
        screen.offheight, screen.offwidth = size
        try:
            self._buffers = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_150)
        finally:
            screen.offheight, screen.offwidth = original
        context.keep_alive(self._buffers)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        self._scene = mujoco.MjvScene(self.model, most_geoms(self.model))

    def _draw(self, data: mujoco.MjData, size: Size, camera: int, kind: str) -> np.ndarray:
        height, width = size
        buffers = self._buffers
        scene = self._scene
        if height > buffers.offHeight or width > buffers.offWidth:
            mujoco.mjr_resizeOffscreen(
                max(width, buffers.offWidth), max(height, buffers.offHeight), buffers
            )
        shown = self.look.options, None, self.look.camera(camera), mujoco.mjtCatBit.mjCAT_ALL
        with self.look.applied(self.model, data, kind):
            for eye in scene.camera:
                eye.pos[:] = 0
            if self.look.centres_planes:
                mujoco.mjv_updateCamera(self.model, data, self.look.camera(camera), scene)
            mujoco.mjv_updateScene(self.model, data, *shown, scene)
        is_labelled = kind in ("segmentation", "coverage")  # which is drawn without multisampling
        scene.flags[_LABELLING] = is_labelled or (kind == "depth" and self.look.centres_depth)
        viewport = mujoco.MjrRect(0, 0, width, height)
        mujoco.mjr_render(viewport, scene, buffers)
        if kind == "depth":
            image = np.empty(size, np.float32)
            mujoco.mjr_readPixels(None, image, viewport, buffers)
            image = self._in_metres(image)[..., None]
        else:
            image = np.empty((*size, 3), np.uint8)
            mujoco.mjr_readPixels(image, None, viewport, buffers)
            image = self._labels(image) if is_labelled else image
        image = image[::-1].copy()  # OpenGL's first row is the bottom one
        return to_gray(image) if kind == "gray" else image

    def _in_metres(self, depth: np.ndarray) -> np.ndarray:
        extent = self.model.stat.extent
        planes = self.model.vis.map
        near = planes.znear * extent
        far = planes.zfar * extent
        if self._scene.camera[0].orthographic:  # dm_control would give no metres here
            return near + depth * (far - near)
        return near / (1 - depth * (1 - near / far))

    def _labels(self, colours: np.ndarray) -> np.ndarray:
        """Turns a segmentation's colours into labels.

        A colour is 0 for the background, and otherwise one more than a geom's `segid`.
        """
        labels = np.full((self._scene.ngeom + 1, 2), -1, np.int32)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            if geom.segid >= 0:
                labels[geom.segid + 1] = geom.objid, geom.objtype
        return labels[colours @ (1, 2**8, 2**16)]
