"""The interface that the exact renderer and the ray tracer share."""

import abc
from collections.abc import Callable, Hashable, Sequence

import mujoco
import numpy as np

from ...configs.errors import refusal, suggestion
from ...protocol import Size
from .look import FREE_CAMERA, Look, Painting

Preparation = tuple[Hashable, Callable[[], None]]  # a key, and a call that builds a texture


class Undrawable(Exception):
    """The tracer has met something that it cannot draw. The message says what."""


class Renderer(abc.ABC):
    """Draws one model."""

    def __init__(self, model: mujoco.MjModel, look: Look) -> None:
        self.model = model
        self.look = look

    @abc.abstractmethod
    def draw(self, data: mujoco.MjData, size: Size, camera: int, kind: str) -> np.ndarray:
        """Returns a new image of one of `images.KINDS`."""

    @abc.abstractmethod
    def update_assets(self, textures: Sequence[int], meshes: bool) -> None:
        """Reads these textures and meshes of the model again. A painting on them may be lost."""

    @abc.abstractmethod
    def update_terrain(self) -> None:
        """Reads the model's height fields again."""

    @abc.abstractmethod
    def paint(self, index: int, painting: Painting | None) -> None:
        """Shows a picture in place of a texture; or with None, the texture again."""

    def preparation(self, index: int, painting: Painting) -> Preparation | None:
        """Returns a call that builds a painting ahead of `paint`, or None if none is needed.

        Any thread may make it. Of the calls with equal keys, one is enough.
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Frees the renderer's contexts and buffers."""


def most_geoms(model: mujoco.MjModel) -> int:
    """Returns the most geoms that a model's scene can have, with its decorations."""
    return 1000 + 4 * (model.ngeom + model.nsite)


def sky_of(model: mujoco.MjModel) -> int | None:
    """Returns the index of the texture that is shown as the sky."""
    skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX.value)
    return int(skies[0]) if len(skies) else None


def texture_faces(model: mujoco.MjModel, index: int) -> np.ndarray:
    """Returns a texture of the model, in place, as (faces, height, width, channels)."""
    height = model.tex_height[index]
    width = model.tex_width[index]
    start = model.tex_adr[index]
    channels = model.tex_nchannel[index]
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
