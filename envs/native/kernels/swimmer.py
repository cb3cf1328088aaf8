"""Swimmer: bring the nose to the target."""

from typing import Any

from .terms import Array, Binding, in_frame, jit, minus, norm, write

BODY_SENSORS = 12  # from here on, each body has a velocimeter and a gyro
LONG_TAIL_SCALE = 3.0  # so that the reward at the margin is 0.1


def bind(model: Any, data: Any, task: Any) -> Binding:
    geoms = data.geom_xpos["nose"], data.geom_xpos["target"], model.geom_size["target"]
    return swim, data.sensordata[BODY_SENSORS:], data.qpos[3:], data.xmat["head"], *geoms


@jit
def swim(
    state: Array,
    sensors: Array,
    joints: Array,
    head: Array,
    nose: Array,
    target: Array,
    size: Array,
) -> float:
    bodies = len(sensors) // 6
    for i in range(bodies):
        write(state[3 * i :], (sensors[6 * i], sensors[6 * i + 1], sensors[6 * i + 5]))
    to_target = in_frame(minus(target, nose), head)[:2]
    write(state[3 * bodies :], (joints, to_target))
    excess = norm(to_target) - size[0]
    return 1.0 if excess <= 0 else 1 / ((excess / (5 * size[0]) * LONG_TAIL_SCALE) ** 2 + 1)
