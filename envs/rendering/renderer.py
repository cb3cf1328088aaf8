"""What the two ways to draw a MuJoCo model have in common."""

import abc
from typing import Any

import mujoco
import numpy as np

from ...configs.errors import refusal, suggestion
from ...protocol import Size

FREE_CAMERA = -1


class Undrawable(Exception):
    """The tracer has met something that it cannot draw. The message says what."""


class Look:
    """What of a scene is shown, and where the free camera stands."""

    def __init__(self) -> None:
        self.options = mujoco.MjvOption()
        self.usual_free_camera = mujoco.MjvCamera()  # where it stands with no distraction
        self._cameras = {FREE_CAMERA: mujoco.MjvCamera()}

    def aim_free_camera(self, **fields: Any) -> None:
        for camera in (self.usual_free_camera, self._cameras[FREE_CAMERA]):
            for name, value in fields.items():
                setattr(camera, name, value)

    def camera(self, index: int) -> mujoco.MjvCamera:
        if index not in self._cameras:
            camera = self._cameras[index] = mujoco.MjvCamera()
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        return self._cameras[index]


class Renderer(abc.ABC):
    """Draws one model."""

    def __init__(self, model: mujoco.MjModel, look: Look) -> None:
        self.model, self.look = model, look

    @abc.abstractmethod
    def draw(self, data: mujoco.MjData, size: Size, camera: int, channel: str) -> np.ndarray:
        """A new image of one of `images.KINDS`."""

    @abc.abstractmethod
    def update_terrain(self) -> None:
        """Reads the model's height fields again."""

    @abc.abstractmethod
    def sky_side(self, index: int, detail: int) -> int:
        """The side at which `paint_sky` takes a picture that has `detail` pixels a side."""

    @abc.abstractmethod
    def paint_sky(self, index: int, faces: np.ndarray) -> None:
        """Replaces a sky texture by six square RGB faces, or by one for all."""

    def close(self) -> None:  # noqa: B027
        """Frees what it holds."""


def new_scene(model: mujoco.MjModel) -> mujoco.MjvScene:
    return mujoco.MjvScene(model, 1000 + 4 * (model.ngeom + model.nsite))


def texture_faces(model: mujoco.MjModel, index: int) -> np.ndarray:
    """A texture of the model, in place, as (faces, height, width, channels)."""
    height, width = model.tex_height[index], model.tex_width[index]
    start, channels = model.tex_adr[index], model.tex_nchannel[index]
    flat = model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D.value
    texture = model.tex_data[start : start + height * width * channels]
    return texture.reshape(-1, height if flat else width, width, channels)


def camera_index(model: mujoco.MjModel, camera: int | str) -> int:
    if isinstance(camera, int) and FREE_CAMERA <= camera < model.ncam:
        return camera
    names = [model.camera(index).name for index in range(model.ncam)]
    if camera in names:
        return names.index(camera)
    raise refusal(
        "camera",
        camera,
        f"use an index from -1 (the free camera) to {len(names) - 1}, or one of {names}."
        + suggestion(camera, names),
    )
