"""Hopper: stand, or hop forwards."""

import math
from typing import Any

from .terms import Array, Binding, X, Z, jit, linear, small_control, within, write

STAND_HEIGHT = 0.6
HOP_SPEED = 2.0


def bind(model: Any, data: Any, task: Any) -> Binding:
    sensors = [data.sensordata[name] for name in ("touch_toe", "touch_heel", "torso_subtreelinvel")]
    bodies = data.xipos["torso"], data.xipos["foot"]
    return hop, data.qpos[1:], data.qvel[:], *sensors, *bodies, data.ctrl[:], task._hopping


@jit
def hop(
    state: Array,
    position: Array,
    qvel: Array,
    toe: Array,
    heel: Array,
    velocity: Array,
    torso: Array,
    foot: Array,
    ctrl: Array,
    hopping: Array,
) -> float:
    write(state, (position, (math.log1p(toe[0]), math.log1p(heel[0])), qvel))
    standing = within(torso[Z] - foot[Z], STAND_HEIGHT, 2.0)
    if hopping[0]:
        return standing * linear(HOP_SPEED - velocity[X], HOP_SPEED / 2, 0.5)
    return standing * small_control(ctrl)
