"""Calling the `render()` of an environment whose drawing code is not ours."""

import contextlib
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...configs.errors import refusal
from ...protocol import Camera, Size, images
from .opengl import backend
from .opengl.thread import RenderThread

NO_IMAGES = "This environment draws no images. A Gymnasium one needs render_mode='rgb_array'."


def refuse_camera(camera: Camera) -> None:
    if camera is not None:
        raise refusal("camera", camera, "only MuJoCo environments have cameras.")


class ForeignRenderer:
    """Gives the environment a thread to itself, so that any GL context it makes stays current."""

    def __init__(self, render: Callable[[], Any]) -> None:
        self._render, self._has_drawn = render, False
        self._thread = RenderThread()
        self._stop = weakref.finalize(self, self._thread.stop)

    def draw(self, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        if not self._thread.running:
            _quiet_pygame()
        return images.resized(self._thread.call(self._headless), size)

    def _headless(self) -> Any:
        """MuJoCo's renderers look for a screen first, unless MUJOCO_GL names a back end."""
        if self._has_drawn or not ("mujoco" in sys.modules and _lacks_a_screen()):
            return self._render()
        with _headless_mujoco():
            image = self._render()
        self._has_drawn = True
        return image

    def close(self, close_environment: Callable[[], None]) -> None:
        """Closes the environment where it drew."""
        try:
            self._thread.call(close_environment) if self._thread.running else close_environment()
        finally:
            self._stop()


def _lacks_a_screen() -> bool:
    return sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()


@contextlib.contextmanager
def _headless_mujoco() -> Iterator[None]:
    name = None
    if "MUJOCO_GL" not in os.environ:
        with contextlib.suppress(RuntimeError):  # this environment may well draw without OpenGL
            name = backend.headless_name()
    if name is None:
        yield
        return
    chooser: Any = sys.modules.get("mujoco.rendering.classic.gl_context")  # for mujoco.Renderer
    if chooser is not None:
        chooser.GLContext = sys.modules[f"mujoco.{name}"].GLContext
    os.environ["MUJOCO_GL"] = name
    try:
        yield
    finally:
        os.environ.pop("MUJOCO_GL", None)


def _quiet_pygame() -> None:
    """It is loud in its search for a screen, and on macOS may seek one on the main thread only."""
    if _lacks_a_screen() or sys.platform == "darwin":
        for driver in ("SDL_AUDIODRIVER", "SDL_VIDEODRIVER"):
            os.environ.setdefault(driver, "dummy")
    warnings.filterwarnings("ignore", "pkg_resources is deprecated", module="pygame")
