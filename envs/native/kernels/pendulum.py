"""Pendulum: swing the pole up."""

import math
from typing import Any

from .terms import XZ, ZZ, Array, Binding, jit, within, write

UPRIGHT_COSINE = math.cos(math.radians(8))


def bind(model: Any, data: Any, task: Any) -> Binding:
    return swing_up, data.xmat["pole"], data.qvel[:]


@jit
def swing_up(state: Array, pole: Array, qvel: Array) -> float:
    write(state, ((pole[ZZ], pole[XZ]), qvel))
    return within(pole[ZZ], UPRIGHT_COSINE, 1.0)
