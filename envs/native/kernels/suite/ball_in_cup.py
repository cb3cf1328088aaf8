"""Ball in cup: catch the ball."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, X, Z, jit, minus, write
from . import named


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:]}
    inputs |= {"ball": data.xpos["ball"], "radius": model.geom_size["ball"]}
    return Kernel(
        catch, inputs | {"cup": data.site_xpos["target"], "size": model.site_size["target"]}
    )


@jit
def catch(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, (task.qpos, task.qvel))
    offset = minus(task.cup, task.ball)
    radius = task.radius[0]
    inside = abs(offset[X]) < task.size[X] - radius and abs(offset[Z]) < task.size[Z] - radius
    return 1.0 if inside else 0.0
