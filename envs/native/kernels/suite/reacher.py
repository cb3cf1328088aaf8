"""Reacher: put the finger on the target."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, jit, minus, norm, within, write
from . import named


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:]}
    for geom in ("finger", "target"):
        inputs |= {geom: data.geom_xpos[geom], f"{geom}_size": model.geom_size[geom]}
    return Kernel(reach, inputs)


@jit
def reach(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    to_target = minus(task.target, task.finger)[:2]
    write(state, (task.qpos, to_target, task.qvel))
    return within(norm(to_target), 0.0, task.target_size[0] + task.finger_size[0])
