"""Cheetah: run forwards."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import X, jit, linear, write
from . import named

RUN_SPEED = 10.0


def bind(env: Any) -> Kernel:
    _, data = named(env)
    velocity = data.sensordata["torso_subtreelinvel"]
    return Kernel(run, {"position": data.qpos[1:], "qvel": data.qvel[:], "velocity": velocity})


@jit
def run(copy: Any, task: Any) -> float:
    control_step(copy)
    write(copy.state, (task.position, task.qvel))
    return linear(RUN_SPEED - task.velocity[X], RUN_SPEED, 0.0)
