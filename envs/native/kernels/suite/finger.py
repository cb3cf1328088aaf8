"""Finger: spin the body, or turn its tip to a target."""

import math
from typing import Any

from .. import Kernel
from ..physics import control_step
from ..terms import Inputs, Row, X, Z, jit, minus, norm, write
from . import named

SPIN_VELOCITY = 15.0
_SENSORS = ("proximal", "distal", "tip", "spinner", "target", "touchtop", "touchbottom")
_SPEEDS = ("proximal_velocity", "distal_velocity", "hinge_velocity")


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {name: data.sensordata[name] for name in (*_SENSORS, *_SPEEDS)}
    step = spin if type(env.task).__name__ == "Spin" else turn
    return Kernel(step, inputs | {"size": model.site_size["target"]})


@jit
def _senses(task: Inputs) -> Any:
    arm = minus(task.tip, task.spinner)
    position = task.proximal[0], task.distal[0], arm[X], arm[Z]
    touch = math.log1p(task.touchtop[0]), math.log1p(task.touchbottom[0])
    return (
        position,
        touch,
        (task.proximal_velocity[0], task.distal_velocity[0], task.hinge_velocity[0]),
    )


@jit
def spin(copy: Row, task: Inputs) -> float:
    control_step(copy)
    write(copy.state, _senses(task))
    return 1.0 if task.hinge_velocity[0] <= -SPIN_VELOCITY else 0.0


@jit
def turn(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    position, touch, velocity = _senses(task)
    goal = minus(task.target, task.spinner)
    distance = norm((goal[X] - position[2], goal[Z] - position[3])) - task.size[0]
    write(state, (distance, position, (goal[X], goal[Z]), touch, velocity))
    return 1.0 if distance <= 0 else 0.0
