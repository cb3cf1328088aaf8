"""Cheetah: run forwards."""

from typing import Any

from .terms import Array, Binding, X, jit, linear, write

RUN_SPEED = 10.0


def bind(model: Any, data: Any, task: Any) -> Binding:
    return run, data.qpos[1:], data.qvel[:], data.sensordata["torso_subtreelinvel"]


@jit
def run(state: Array, position: Array, qvel: Array, velocity: Array) -> float:
    write(state, (position, qvel))
    return linear(RUN_SPEED - velocity[X], RUN_SPEED, 0.0)
