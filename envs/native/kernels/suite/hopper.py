"""Hopper: stand, or hop forwards."""

import math
from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, X, Z, jit, linear, small_control, within, write
from . import named

STAND_HEIGHT = 0.6
HOP_SPEED = 2.0


def bind(env: Any) -> Kernel:
    _, data = named(env)
    inputs = {
        "position": data.qpos[1:],
        "qvel": data.qvel[:],
        "hopping": setting(env.task, "hopping"),
    }
    inputs |= {name: data.sensordata[f"touch_{name}"] for name in ("toe", "heel")}
    inputs |= {name: data.xipos[name] for name in ("torso", "foot")}
    return Kernel(hop, inputs | {"velocity": data.sensordata["torso_subtreelinvel"]})


@jit
def hop(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    write(state, (task.position, (math.log1p(task.toe[0]), math.log1p(task.heel[0])), task.qvel))
    standing = within(task.torso[Z] - task.foot[Z], STAND_HEIGHT, 2.0)
    if task.hopping:
        return standing * linear(HOP_SPEED - task.velocity[X], HOP_SPEED / 2, 0.5)
    return standing * small_control(copy.ctrl)
