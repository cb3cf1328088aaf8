"""Calling the `render()` of an environment whose drawing code is not ours."""

import os
import sys
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ...configs.errors import refusal
from ...wrappers import pixels
from ...wrappers.protocol import Camera, Size
from .thread import RenderThread


def refuse_camera(camera: Camera) -> None:
    if camera is not None:
        raise refusal("camera", camera, "only MuJoCo environments have cameras.")


class ForeignRenderer:
    """Gives the environment a thread to itself, so that any GL context it makes stays current."""

    def __init__(self, render: Callable[[], Any]) -> None:
        self._render = render
        self._thread = RenderThread()
        self._stop = weakref.finalize(self, self._thread.stop)

    def draw(self, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        if not self._thread.running:
            _quiet_pygame()
        return pixels.resized(self._thread.call(self._render), size)

    def close(self, close_environment: Callable[[], None]) -> None:
        """Closes the environment where it drew."""
        try:
            self._thread.call(close_environment) if self._thread.running else close_environment()
        finally:
            self._stop()


def _quiet_pygame() -> None:
    """It is loud in its search for a screen, and about a setuptools module that it imports."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        for driver in ("SDL_AUDIODRIVER", "SDL_VIDEODRIVER"):
            os.environ.setdefault(driver, "dummy")
    warnings.filterwarnings("ignore", "pkg_resources is deprecated", module="pygame")
