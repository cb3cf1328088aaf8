"""Fish: right itself, or swim to a target."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import ZZ, Inputs, Row, gaussian, in_frame, jit, minus, norm, write
from . import named


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"joints": data.qpos[7:], "torso": data.xmat["torso"], "qvel": data.qvel[:]}
    if type(env.task).__name__ == "Upright":
        return Kernel(upright, inputs)
    for geom in ("mouth", "target"):
        inputs |= {geom: data.geom_xpos[geom], f"{geom}_size": model.geom_size[geom]}
    return Kernel(swim, inputs | {"mouth_frame": data.geom_xmat["mouth"]})


@jit
def upright(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, (task.joints, task.torso[ZZ], task.qvel))
    return gaussian(abs(1 - task.torso[ZZ]), 1.0)


@jit
def swim(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    to_target = in_frame(minus(task.target, task.mouth), task.mouth_frame)
    write(state, (task.joints, to_target, task.torso[ZZ], task.qvel))
    radii = task.mouth_size[0] + task.target_size[0]
    return (7 * gaussian(norm(to_target) - radii, 2 * radii) + 0.5 * (task.torso[ZZ] + 1)) / 8
