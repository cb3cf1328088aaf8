"""Manipulator: bring the ball to the target."""

import math
from typing import Any

from .terms import Array, Binding, X, Z, gaussian, jit, minus, norm, write

CLOSE = 0.01
# dm_control lists the finger before the thumb, and the model the thumb first.
ARM_JOINTS = (0, 1, 2, 3, 6, 7, 4, 5)
BALL_JOINTS = 8  # the first of three


def bind(model: Any, data: Any, task: Any) -> Binding:
    poses = [
        field[name] for name in ("hand", "ball", "target_ball") for field in (data.xpos, data.xquat)
    ]
    sites = data.site_xpos["ball"], data.site_xpos["target_ball"]
    return bring, data.qpos[:], data.qvel[:], data.sensordata[:], *poses, *sites


@jit
def _planar(position: Array, quaternion: Array) -> tuple[float, float, float, float]:
    return position[X], position[Z], quaternion[0], quaternion[2]


@jit
def bring(
    state: Array,
    qpos: Array,
    qvel: Array,
    touch: Array,
    hand: Array,
    hand_turn: Array,
    ball: Array,
    ball_turn: Array,
    target: Array,
    target_turn: Array,
    ball_site: Array,
    target_site: Array,
) -> float:
    joints = len(ARM_JOINTS)
    for i, joint in enumerate(ARM_JOINTS):
        state[2 * i], state[2 * i + 1] = math.sin(qpos[joint]), math.cos(qpos[joint])
        state[2 * joints + i] = qvel[joint]
    poses = (
        _planar(hand, hand_turn),
        _planar(ball, ball_turn),
        qvel[BALL_JOINTS:],
        _planar(target, target_turn),
    )
    write(state[3 * joints :], poses)
    for i in range(len(touch)):
        state[i - len(touch)] = math.log1p(touch[i])
    return gaussian(norm(minus(ball_site, target_site)) - CLOSE, 2 * CLOSE)
