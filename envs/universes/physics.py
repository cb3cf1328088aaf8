"""Importing dm_control quietly, and drawing its `physics`."""

import importlib
import warnings
from types import ModuleType
from typing import Any

import mujoco
import numpy as np

from ...wrappers.protocol import Camera, Size
from ..rendering.renderer import Renderer
from .mujoco import log_warnings


def import_dm_control(module: str) -> ModuleType:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="glfw")  # it looks for a screen at its import
        imported = importlib.import_module(f"dm_control.{module}")
    log_warnings()
    return imported


class PhysicsRenderer:
    """Draws whichever model an environment has now: some make a new one at each reset."""

    def __init__(self, physics: Any, camera: int | str, quality: str) -> None:
        self._camera, self._quality = camera, quality
        self._renderer = self._new(physics)

    @property
    def camera(self) -> int:
        return self._renderer.camera

    def draw(self, physics: Any, size: Size, camera: Camera) -> np.ndarray:
        if physics.model.ptr is not self._renderer.model:
            self._renderer.close()
            self._renderer = self._new(physics)
        return self._renderer.draw(physics.data.ptr, size, camera)

    def upload_terrain(self) -> None:
        self._renderer.upload(mujoco.mjr_uploadHField, range(self._renderer.model.nhfield))

    def upload_texture(self, index: int) -> None:
        self._renderer.upload(mujoco.mjr_uploadTexture, [index])

    def close(self) -> None:
        self._renderer.close()

    def _new(self, physics: Any) -> Renderer:
        renderer = Renderer(physics.model.ptr, self._camera, self._quality)
        renderer.options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False  # as dm_control does
        return renderer


def free_contexts(physics: Any) -> None:
    if physics._contexts is not None:
        physics._free_rendering_contexts()
