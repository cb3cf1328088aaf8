"""The tasks, rewritten as compiled kernels. A module's `bind(env)` returns its `Kernel`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....protocol.infos import Column
from .terms import Inputs, Row, jit

# Whether a float32 times a Python float stays float32, as from NumPy 2 on.
WEAK_SCALARS = type(np.float32(1) * 1.0) is np.float32
AS_ACTION = object()  # the kind of an info that then has the action's precision


class Unfit(Exception):
    """`bind` has met a setting that its kernel does not support."""


def require(env: Any, **settings: object) -> None:
    for name, value in settings.items():
        if getattr(env, name) != value:
            raise Unfit(f"{name} is not {value!r}")


@jit
def no_reset(copy: Row, task: Inputs) -> None:
    """Does nothing. It marks a kernel whose episodes the environment's own Python starts."""


class Mirror(NamedTuple):
    """The functions that copy an environment's Python attributes to a kernel, and back."""

    attributes: tuple[str, ...]
    read: Callable[[], None]
    write: Callable[[], None]


class Kernel(NamedTuple):
    """A task as compiled code. `step(copy, task)` takes a control step, and returns the reward.

    `copy` is a `compiler.COPY`, in which the kernel writes `state`, `info` and `terminated`. `task`
    has a field for each of `inputs`: a number, or a flat view of the simulator's own memory.
    """

    step: Callable[[Any, Any], float]
    inputs: dict[str, Any]
    reset: Callable[[Any, Any], None] = no_reset
    infos: tuple[Column, ...] = ()
    mirror: Mirror | None = None
