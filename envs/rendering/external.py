"""Calling the `render()` of an environment whose drawing code is not ours."""

import contextlib
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...configs.errors import refusal, say_once
from ...protocol import Camera, Size, images
from .opengl import backend
from .opengl.thread import RenderThread

NO_IMAGES = "This environment draws no images. A Gymnasium one needs render_mode='rgb_array'."


def refuse_camera(camera: Camera) -> None:
    if camera is not None:
        raise refusal("camera", camera, "only MuJoCo environments have cameras.")


def refuse_mujoco_fields(config: EnvConfig) -> None:
    refuse_camera(config.camera)
    if config.render_quality == "fast":
        say_once(
            config,
            f'render_quality="fast" is for MuJoCo, so {config.name} is drawn by its own render().',
        )


class ExternalRenderer:
    """Calls an environment's `render` on a thread where its GL context can stay current."""

    def __init__(self, render: Callable[[], Any], may_be_quiet: bool = False) -> None:
        """Keeps the environment's `render`.

        `may_be_quiet` says that it draws the same with SDL's dummy drivers, which need no screen.
        """
        self._may_be_quiet = may_be_quiet
        self._render = render
        self._has_drawn = False
        self._thread = RenderThread()
        self._stop = weakref.finalize(self, self._thread.stop)

    def draw(self, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        starts = self._may_be_quiet and not self._thread.running
        with _quiet_pygame() if starts else contextlib.nullcontext():
            return images.resized(self._thread.call(self._headless), size)

    def _headless(self) -> Any:
        """Sets MUJOCO_GL for a call, as MuJoCo's renderers otherwise look for a screen first."""
        if self._has_drawn or not ("mujoco" in sys.modules and _lacks_a_screen()):
            return self._render()
        with _headless_mujoco():
            image = self._render()
        self._has_drawn = True
        return image

    def close(self, close_environment: Callable[[], None]) -> None:
        """Closes the environment on the thread where it drew."""
        try:
            if self._thread.running:
                self._thread.call(close_environment)
            else:
                close_environment()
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
    from ...foreign import mujoco_versions

    if chooser := mujoco_versions.context_chooser():
        chooser.GLContext = sys.modules[f"mujoco.{name}"].GLContext
    with _variables(MUJOCO_GL=name):
        yield


@contextlib.contextmanager
def _quiet_pygame() -> Iterator[None]:
    """Keeps pygame from searching for a screen.

    That search is loud, and on macOS allowed only on the main thread.
    """
    is_headless = _lacks_a_screen() or sys.platform == "darwin"
    drivers = dict.fromkeys(("SDL_AUDIODRIVER", "SDL_VIDEODRIVER") if is_headless else (), "dummy")
    with _variables(**drivers), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources is deprecated")
        yield


@contextlib.contextmanager
def _variables(**wanted: str) -> Iterator[None]:
    """Sets environment variables in the block, unless the user has set them."""
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
