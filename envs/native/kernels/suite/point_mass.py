"""Point mass: move to the target."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, gaussian, jit, minus, norm, small_control, write
from . import named


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:], "mass": data.geom_xpos["pointmass"]}
    return Kernel(
        reach, inputs | {"target": data.geom_xpos["target"], "size": model.geom_size["target"]}
    )


@jit
def reach(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, (task.qpos, task.qvel))
    size = task.size[0]
    return gaussian(norm(minus(task.target, task.mass)) - size, size) * small_control(copy.ctrl)
