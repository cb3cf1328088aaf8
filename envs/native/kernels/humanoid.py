"""Humanoid: stand, walk or run."""

from typing import Any

from .terms import (
    ZX,
    ZZ,
    Array,
    Binding,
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

STAND_HEIGHT = 1.4
_BODIES = ("torso", "head", "left_hand", "left_foot", "right_hand", "right_foot")


def bind(model: Any, data: Any, task: Any) -> Binding:
    motion = data.qpos[7:], data.qvel[:], data.sensordata["torso_subtreelinvel"], data.ctrl[:]
    return (
        move,
        *motion,
        data.xmat["torso"],
        *(data.xpos[name] for name in _BODIES),
        task._move_speed,
    )


@jit
def move(
    state: Array,
    joints: Array,
    qvel: Array,
    velocity: Array,
    ctrl: Array,
    frame: Array,
    torso: Array,
    head: Array,
    left_hand: Array,
    left_foot: Array,
    right_hand: Array,
    right_foot: Array,
    speed: Array,
) -> float:
    left = in_frame(minus(left_hand, torso), frame) + in_frame(minus(left_foot, torso), frame)
    right = in_frame(minus(right_hand, torso), frame) + in_frame(minus(right_foot, torso), frame)
    write(state, (velocity, left, right, head[Z], joints, frame[ZX:], qvel))
    standing = gaussian(STAND_HEIGHT - head[Z], STAND_HEIGHT / 4)
    posture = small_control(ctrl) * (standing * linear(0.9 - frame[ZZ], 1.9, 0.0))
    if speed[0] == 0:
        return posture * ((gaussian(abs(velocity[X]), 2.0) + gaussian(abs(velocity[Y]), 2.0)) / 2)
    moving = linear(speed[0] - norm((velocity[X], velocity[Y])), speed[0], 0.0)
    return posture * ((5 * moving + 1) / 6)
