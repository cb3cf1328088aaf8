"""Swimmer: bring the nose to the target."""

from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, in_frame, jit, minus, norm, write
from . import named

BODY_SENSORS = 12  # from here on, each body has a velocimeter and a gyro
LONG_TAIL_SCALE = 3.0  # so that the reward at the margin is 0.1


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"sensors": data.sensordata[BODY_SENSORS:], "joints": data.qpos[3:]}
    inputs |= {name: data.geom_xpos[name] for name in ("nose", "target")}
    return Kernel(swim, inputs | {"head": data.xmat["head"], "size": model.geom_size["target"]})


@jit
def swim(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    sensors = task.sensors
    size = task.size[0]
    bodies = len(sensors) // 6
    for i in range(bodies):
        write(state[3 * i :], (sensors[6 * i], sensors[6 * i + 1], sensors[6 * i + 5]))
    to_target = in_frame(minus(task.target, task.nose), task.head)[:2]
    write(state[3 * bodies :], (task.joints, to_target))
    excess = norm(to_target) - size
    return 1.0 if excess <= 0 else 1 / ((excess / (5 * size) * LONG_TAIL_SCALE) ** 2 + 1)
