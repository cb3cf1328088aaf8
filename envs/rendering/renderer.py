"""Drawing a MuJoCo model, with the bytes of dm_control's and Gymnasium's own renderers."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from ...configs.errors import refusal, suggestion
from ...wrappers.protocol import Camera, Size
from .context import Context

# Ceilings on the model's own settings. Coarser round shapes and shadows are hard to see in a
# small image; dropping shadows, reflections or multisampling is easy to see.
QUALITIES: dict[str, dict[str, int]] = {
    "exact": {},
    "fast": {"numslices": 10, "numstacks": 4, "numquads": 1, "shadowsize": 256},
}
FREE_CAMERA = -1


def camera_index(model: mujoco.MjModel, camera: int | str) -> int:
    names = [model.camera(index).name for index in range(model.ncam)]
    if camera in names:
        return names.index(camera)
    if isinstance(camera, int) and FREE_CAMERA <= camera < len(names):
        return camera
    raise refusal(
        "camera",
        camera,
        f"use an index from -1 (the free camera) to {len(names) - 1}, or one of {names}."
        + suggestion(camera, names),
    )


class Renderer:
    """Draws one model. It creates its GL context at the first frame."""

    def __init__(self, model: mujoco.MjModel, camera: int | str, quality: str) -> None:
        self.model = model
        self.camera = camera_index(model, camera)
        self.options = mujoco.MjvOption()
        self.free_camera = mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self.free_camera)
        self._ceilings = QUALITIES[quality]
        self._context: Context | None = None

    def draw(self, data: mujoco.MjData, size: Size, camera: Camera = None) -> np.ndarray:
        index = self.camera if camera is None else camera_index(self.model, camera)
        if self._context is None:
            context = Context()
            context.call(self._load, context, size)
            self._context = context
        return self._context.call(self._draw, data, size, index)

    def upload(self, function: Any, indices: Iterable[int]) -> None:
        """Sends changed assets to the GL context, with a function such as `mjr_uploadTexture`."""
        for index in indices if self._context else ():
            assert self._context
            self._context.call(function, self.model, self._buffers, index)

    def close(self) -> None:
        if self._context is not None:
            self._context.close()
            self._context = None

    def _load(self, context: Context, size: Size) -> None:
        """MuJoCo reads these settings from the model just once, so the model gets them back."""
        quality, screen = self.model.vis.quality, self.model.vis.global_
        changes = [(screen, "offheight", size[0]), (screen, "offwidth", size[1])]
        for name, ceiling in self._ceilings.items():
            changes.append((quality, name, min(ceiling, getattr(quality, name))))
        originals = [(owner, name, getattr(owner, name)) for owner, name, _ in changes]
        try:
            for change in changes:
                setattr(*change)
            self._buffers = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_150)
        finally:
            for original in originals:
                setattr(*original)
        context.keep_alive(self._buffers)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        self._scene = mujoco.MjvScene(self.model, 1000 + 4 * (self.model.ngeom + self.model.nsite))

    def _draw(self, data: mujoco.MjData, size: Size, index: int) -> np.ndarray:
        height, width = size
        buffers = self._buffers
        if height > buffers.offHeight or width > buffers.offWidth:
            mujoco.mjr_resizeOffscreen(
                max(width, buffers.offWidth), max(height, buffers.offHeight), buffers
            )
        camera = self.free_camera
        if index != FREE_CAMERA:
            camera = mujoco.MjvCamera()
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, data, self.options, None, camera, everything, self._scene
        )
        viewport = mujoco.MjrRect(0, 0, width, height)
        image = np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, buffers)
        mujoco.mjr_readPixels(image, None, viewport, buffers)
        return image[::-1].copy()  # OpenGL's first row is the bottom one
