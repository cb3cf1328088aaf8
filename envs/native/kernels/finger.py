"""Finger: spin the body, or turn its tip to a target."""

import math
from typing import Any

from .terms import Array, Binding, X, Z, jit, minus, norm, write

SPIN_VELOCITY = 15.0
_SENSORS = (
    "proximal",
    "distal",
    "proximal_velocity",
    "distal_velocity",
    "hinge_velocity",
    "tip",
    "spinner",
    "touchtop",
    "touchbottom",
)


def bind(model: Any, data: Any, task: Any) -> Binding:
    sensors = [data.sensordata[name] for name in _SENSORS]
    if type(task).__name__ == "Spin":
        return spin, *sensors
    return turn, data.sensordata["target"], model.site_size["target"], *sensors


@jit
def spin(
    state: Array,
    proximal: Array,
    distal: Array,
    proximal_speed: Array,
    distal_speed: Array,
    hinge_speed: Array,
    tip: Array,
    hub: Array,
    top: Array,
    bottom: Array,
) -> float:
    position = proximal[0], distal[0], tip[X] - hub[X], tip[Z] - hub[Z]
    touch = math.log1p(top[0]), math.log1p(bottom[0])
    write(state, (position, touch, (proximal_speed[0], distal_speed[0], hinge_speed[0])))
    return 1.0 if hinge_speed[0] <= -SPIN_VELOCITY else 0.0


@jit
def turn(
    state: Array,
    target: Array,
    size: Array,
    proximal: Array,
    distal: Array,
    proximal_speed: Array,
    distal_speed: Array,
    hinge_speed: Array,
    tip: Array,
    hub: Array,
    top: Array,
    bottom: Array,
) -> float:
    goal, arm = minus(target, hub), minus(tip, hub)
    distance = norm((goal[X] - arm[X], goal[Z] - arm[Z])) - size[0]
    position = proximal[0], distal[0], arm[X], arm[Z]
    touch = math.log1p(top[0]), math.log1p(bottom[0])
    velocity = proximal_speed[0], distal_speed[0], hinge_speed[0]
    write(state, (distance, position, (goal[X], goal[Z]), touch, velocity))
    return 1.0 if distance <= 0 else 0.0
