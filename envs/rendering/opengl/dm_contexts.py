"""Moving dm_control's own rendering, such as `physics.render()`, onto the render thread."""

import contextlib
from typing import Any

import numpy as np

from ....foreign import dm_control
from .context import Context


class _DmContext(Context):
    """A context with the methods that dm_control calls on its own."""

    def make_current(self) -> contextlib.AbstractContextManager[Context]:
        return contextlib.nullcontext(self)

    def to_pixels(self, buffer: np.ndarray) -> np.ndarray:
        return np.flipud(buffer)


class _DmScene:
    """Stands in for dm_control's MjrContext, whose destructor would wait for the render thread."""

    def __init__(self, model: Any, context: Context) -> None:
        import mujoco

        self.ptr = context.call(mujoco.MjrContext, model, mujoco.mjtFontScale.mjFONTSCALE_150)
        context.keep_alive(self.ptr)


def adopt(physics: object) -> None:
    """Makes `physics` create its contexts, if it ever needs any, on the render thread."""
    dm_control.make_contexts_with(physics, _contexts)


def _contexts(model: Any) -> Any:
    from dm_control.mujoco.engine import Contexts

    context = _DmContext()
    return Contexts(gl=context, mujoco=_DmScene(model, context))
