"""Humanoid: stand, walk or run."""

from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import (
    ZX,
    ZZ,
    Array,
    Inputs,
    Row,
    X,
    Y,
    Z,
    gaussian,
    in_frame,
    jit,
    linear,
    minus,
    norm,
    small_control,
    write,
)
from . import named

STAND_HEIGHT = 1.4
_BODIES = ("torso", "head", "left_hand", "left_foot", "right_hand", "right_foot")


def bind(env: Any) -> Kernel:
    _, data = named(env)
    inputs = {name: data.xpos[name] for name in _BODIES}
    inputs |= {"qpos": data.qpos[:], "qvel": data.qvel[:], "frame": data.xmat["torso"]}
    inputs |= {name: setting(env.task, name) for name in ("move_speed", "pure_state")}
    return Kernel(move, inputs | {"velocity": data.sensordata["torso_subtreelinvel"]})


@jit
def _seen(task: Inputs, limb: Array) -> tuple[float, float, float]:
    return in_frame(minus(limb, task.torso), task.frame)


@jit
def move(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    velocity = task.velocity
    frame = task.frame
    speed = task.move_speed
    if task.pure_state:
        write(state, (task.qpos, task.qvel))
    else:
        left = _seen(task, task.left_hand) + _seen(task, task.left_foot)
        right = _seen(task, task.right_hand) + _seen(task, task.right_foot)
        write(state, (velocity, left, right, task.head[Z], task.qpos[7:], frame[ZX:], task.qvel))
    standing = gaussian(STAND_HEIGHT - task.head[Z], STAND_HEIGHT / 4)
    posture = small_control(copy.ctrl) * (standing * linear(0.9 - frame[ZZ], 1.9, 0.0))
    if speed == 0:
        return posture * ((gaussian(abs(velocity[X]), 2.0) + gaussian(abs(velocity[Y]), 2.0)) / 2)
    moving = linear(speed - norm((velocity[X], velocity[Y])), speed, 0.0)
    return posture * ((5 * moving + 1) / 6)
