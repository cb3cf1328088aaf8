"""Cheetah: run forwards."""

from typing import Any

import numpy as np

from .. import Kernel
from ..physics import advance, control_step, forward_without_actuators, mj_resetData, set_time
from ..terms import Inputs, Row, X, jit, linear, uniform, write
from . import named

RUN_SPEED = 10.0
SETTLING_STEPS = 200


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {
        "position": data.qpos[1:],
        "qpos": data.qpos[:],
        "qvel": data.qvel[:],
        "velocity": data.sensordata["torso_subtreelinvel"],
        "ranges": model.jnt_range[:].reshape(-1),
        "is_limited": np.array(model.jnt_limited, float),
        "start_time": np.zeros(1),
    }
    return Kernel(run, inputs, start)


@jit
def start(copy: Row, task: Inputs) -> None:
    """Bends each joint at random, and lets the cheetah settle."""
    mj_resetData(copy.model, copy.data)
    forward_without_actuators(copy)
    for i in range(len(task.qpos)):
        if task.is_limited[i]:
            task.qpos[i] = uniform(copy, task.ranges[2 * i], task.ranges[2 * i + 1])
    advance(copy, SETTLING_STEPS, False)
    set_time(copy, task.start_time)
    forward_without_actuators(copy)
    write(copy.state, (task.position, task.qvel))


@jit
def run(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, (task.position, task.qvel))
    return linear(RUN_SPEED - task.velocity[X], RUN_SPEED, 0.0)
