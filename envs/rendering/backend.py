"""Choosing the OpenGL back end and the device. Both are settled once for a process."""

import importlib
import os
import sys
from typing import Any

from ...configs.errors import refusal

_HEADLESS = {"linux": ("egl", "osmesa"), "darwin": ("cgl",)}.get(sys.platform, ("glfw",))
_OFF = ("off", "disable", "disabled", "false", "0")
_DEVICE_VARIABLE = "MUJOCO_EGL_DEVICE_ID"

_backend: Any = None
_device: int | None = None


def claim_device(device: int | None) -> None:
    global _device
    if device is None:
        return
    if _device not in (None, device):
        raise refusal("render_device", device, f"this process already uses device {_device}.")
    _device = device


def new_context() -> Any:
    """A GL context of MuJoCo's. Call it on the render thread."""
    global _backend, _device
    if _backend is not None:
        return _backend.GLContext(1, 1)  # MuJoCo draws into a framebuffer of its own
    asked = os.environ.get("MUJOCO_GL", "").strip().lower()
    if asked in _OFF:
        raise RuntimeError(f"MUJOCO_GL={asked} switches rendering off. Unset it to render.")
    if asked:
        candidates: tuple[str, ...] = (asked if asked in ("egl", "osmesa", "cgl") else "glfw",)
    else:
        candidates = _HEADLESS if _device is None else ("egl",)
    failures = []
    for name in candidates:
        try:
            backend, context = _start(name)
        except Exception as error:  # a missing library surfaces as one of many kinds
            failures.append(f"{name}: {' '.join(str(error).split())}")
        else:
            _backend = backend
            _device = int(os.environ.get(_DEVICE_VARIABLE, 0)) if _device is None else _device
            return context
    device, _device = _device, None
    if device is not None:
        raise refusal("render_device", device, f"rendering cannot start on it ({failures[0]})")
    raise RuntimeError(
        "No OpenGL back end works. On Debian or Ubuntu, run: apt-get install libegl1 libgl1 "
        f"libgl1-mesa-dri (or libosmesa6). Tried {'; '.join(failures)}"
    )


def _start(name: str) -> tuple[Any, Any]:
    if name in ("egl", "osmesa") and os.environ.get("PYOPENGL_PLATFORM", name) != name:
        # PyOpenGL binds to one platform at its import, even to one that then proves useless.
        del os.environ["PYOPENGL_PLATFORM"]
        for module in [module for module in sys.modules if module.split(".")[0] == "OpenGL"]:
            del sys.modules[module]
    users_device = os.environ.get(_DEVICE_VARIABLE)
    if _device is not None:
        os.environ[_DEVICE_VARIABLE] = str(_device)
    try:
        backend = importlib.import_module(f"mujoco.{name}")
        context = backend.GLContext.__new__(backend.GLContext)
        context._context = None  # its destructor reads this, even after a failed start
        context.__init__(1, 1)
        return backend, context
    finally:
        os.environ.pop(_DEVICE_VARIABLE, None)
        if users_device is not None:
            os.environ[_DEVICE_VARIABLE] = users_device
