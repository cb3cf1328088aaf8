"""Pendulum: swing the pole up."""

import math
from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import XZ, ZZ, Inputs, Row, jit, within, write
from . import named

UPRIGHT_COSINE = math.cos(math.radians(8))


def bind(env: Any) -> Kernel:
    _, data = named(env)
    return Kernel(swing_up, {"pole": data.xmat["pole"], "qvel": data.qvel[:]})


@jit
def swing_up(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, ((task.pole[ZZ], task.pole[XZ]), task.qvel))
    return within(task.pole[ZZ], UPRIGHT_COSINE, 1.0)
