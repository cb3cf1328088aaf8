"""Access to the private attributes of MuJoCo's Python bindings."""

import ctypes
from typing import Any

from .mujoco_versions import LIBRARY

_CALLBACKS = ("control", "passive", "sensor", "contactfilter", "act_dyn", "act_gain", "act_bias")
# Each is 0 unless somebody has set that callback.
CALLBACKS = [(ctypes.c_char * 8).in_dll(LIBRARY, f"mjcb_{name}") for name in _CALLBACKS]
CLOCK = ctypes.c_void_p.in_dll(LIBRARY, "mjcb_time")  # the function that its timers read


def address(model_or_data: Any) -> int:
    return model_or_data._address


def new_gl_context(backend: Any) -> Any:
    """Creates a GL context whose destructor does not fail if its constructor has."""
    context = backend.GLContext.__new__(backend.GLContext)
    forget(context)
    context.__init__(1, 1)  # MuJoCo draws into a framebuffer of its own
    return context


def forget(gl_context: Any) -> None:
    """Empties a GL context, so that its destructor frees nothing."""
    gl_context._context = None
