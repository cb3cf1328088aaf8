"""Choosing the OpenGL back end and the device. Both are settled once for a process."""

import importlib
import os
import sys
from typing import Any

from ....configs.errors import refusal
from ....foreign import mujoco as mujoco_parts
from ....foreign import triton

_HEADLESS = {"linux": ("egl", "osmesa"), "darwin": ("cgl",)}.get(sys.platform, ("glfw",))
_OFF = ("off", "disable", "disabled", "false", "0")
_DEVICE_VARIABLE = "MUJOCO_EGL_DEVICE_ID"
_OFFER = 'use render_quality="fast", which needs no OpenGL.'

_backend: Any = None
_device: int | None = None


def claim_device(device: int | None) -> None:
    global _device
    if device is None:
        return
    if _device not in (None, device):
        raise refusal("render_device", device, f"this process already uses device {_device}.")
    if _device is None and getattr(sys.modules.get("mujoco.egl"), "EGL_DISPLAY", None) is not None:
        chosen = int(os.environ.get(_DEVICE_VARIABLE, 0))
        if device != chosen:
            allowed = f"other code has opened MuJoCo's one EGL display already, on device {chosen}."
            raise refusal("render_device", device, f"{allowed} Load this environment first.")
    _device = device


def headless_name() -> str:
    """Returns the back end that works here, by its name in MUJOCO_GL.

    Call it on a render thread.
    """
    if _backend is None:
        new_context().free()
    return _backend.__name__.rpartition(".")[2]


def new_context() -> Any:
    """Returns a GL context of MuJoCo's. Call it on the render thread."""
    global _backend, _device
    if _backend is not None:
        return mujoco_parts.new_gl_context(_backend)
    asked = os.environ.get("MUJOCO_GL", "").strip().lower()
    if asked in _OFF:
        raise RuntimeError(f"MUJOCO_GL={asked} switches rendering off. Unset it, or {_OFFER}")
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
    device = _device
    _device = None
    if device is not None:
        raise refusal("render_device", device, f"rendering cannot start on it ({failures[0]})")
    raise RuntimeError(
        "No OpenGL back end works. On Debian or Ubuntu, run: apt-get install libegl1 libgl1 "
        f"libgl1-mesa-dri (or libosmesa6). Or {_OFFER} Tried {'; '.join(failures)}"
    )


def _start(name: str) -> tuple[Any, Any]:
    triton.load_before_mesa()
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
        return backend, mujoco_parts.new_gl_context(backend)
    finally:
        os.environ.pop(_DEVICE_VARIABLE, None)
        if users_device is not None:
            os.environ[_DEVICE_VARIABLE] = users_device
