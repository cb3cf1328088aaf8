"""GL contexts that live and die on the one render thread."""

import atexit
import contextlib
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from ....foreign import mujoco as mujoco_parts
from . import backend
from .thread import RenderThread

T = TypeVar("T")

_THREAD = RenderThread()
# The objects made in each live context. Holding them here means that the garbage collector never
# frees one on another thread, or while a neighbour's context is current.
_RESIDENTS: dict[Any, list[Any]] = {}


class Context:
    """A GL context that can be used from any thread."""

    def __init__(self) -> None:
        self._gl = _THREAD.call(_create)
        self._finalizer = weakref.finalize(self, _THREAD.post, _destroy, self._gl)
        self._finalizer.atexit = False
        # Exit handlers run last to first, and ours must run before EGL's own shut it down.
        atexit.unregister(_destroy_all)
        atexit.register(_destroy_all)

    @property
    def terminated(self) -> bool:
        return self._gl not in _RESIDENTS

    def call(self, function: Callable[..., T], *args: object, **kwargs: object) -> T:
        """Runs `function` on the render thread, with this context current."""

        def run() -> T:
            self._gl.make_current()
            return function(*args, **kwargs)

        return _THREAD.call(run)

    def keep_alive(self, resident: object) -> None:
        """Keeps an object until the context closes, and then calls its `free()` in the context."""
        _RESIDENTS[self._gl].append(resident)

    def close(self) -> None:
        if self._finalizer.detach() and _THREAD.running and not self.terminated:
            _THREAD.call(_destroy, self._gl)


def _create() -> Any:
    gl = backend.new_context()
    _RESIDENTS[gl] = []
    return gl


def _destroy(gl: Any) -> None:
    if gl in _RESIDENTS:
        residents = _RESIDENTS.pop(gl)
        gl.make_current()
        for resident in residents:
            resident.free()
        gl.free()


def _destroy_all() -> None:
    for gl in list(_RESIDENTS):
        if _THREAD.running:
            with contextlib.suppress(Exception):  # a library imported later has shut EGL down
                _THREAD.call(_destroy, gl)
        mujoco_parts.forget(gl)
    _RESIDENTS.clear()
