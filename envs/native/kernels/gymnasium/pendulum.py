"""Pendulum: swing the rod up with little torque."""

import math
from typing import Any

import numpy as np

from .. import WEAK_SCALARS, Kernel, Mirror
from ..terms import Inputs, Row, clip, jit, uniform, write
from . import constants


def bind(env: Any) -> Kernel:
    motion = np.zeros(3)  # the angle, the spin, and the last torque, which the picture shows

    def read() -> None:
        motion[:] = *env.state, np.nan if env.last_u is None else env.last_u

    def write_back() -> None:
        env.state = motion[:2].copy()
        env.last_u = None if np.isnan(motion[2]) else motion[2]

    inputs = constants(env, "max_speed max_torque dt") | {"motion": motion}
    inputs |= {"weight": 3 * env.g / (2 * env.l), "leverage": 3.0 / (env.m * env.l**2)}
    scalars = inputs["leverage"], env.max_torque
    inputs["weak_scalars"] = WEAK_SCALARS and not any(isinstance(x, np.generic) for x in scalars)
    return Kernel(swing, inputs, start, mirror=Mirror(("last_u",), read, write_back))


@jit
def _move(copy: Row, task: Inputs, angle: float, spin: float, torque: float) -> None:
    write(task.motion, (angle, spin, torque))
    write(copy.state, (math.cos(angle), math.sin(angle), spin))


@jit
def start(copy: Row, task: Inputs) -> None:
    _move(copy, task, uniform(copy, -math.pi, math.pi), uniform(copy, -1.0, 1.0), math.nan)


@jit
def swing(copy: Row, task: Inputs) -> float:
    angle, spin, _ = task.motion
    torque = clip(copy.action[0], -task.max_torque, task.max_torque)
    drive = task.leverage * torque
    cost = 0.001 * torque**2
    if WEAK_SCALARS and copy.single:
        cost = float(np.float32(0.001) * np.float32(torque**2))
    if task.weak_scalars and copy.single:
        drive = np.float32(task.leverage) * np.float32(torque)
    faster = spin + (task.weight * math.sin(angle) + drive) * task.dt
    faster = clip(faster, -task.max_speed, task.max_speed)
    _move(copy, task, angle + faster * task.dt, faster, torque)
    from_top = (angle + math.pi) % (2 * math.pi) - math.pi
    return -(from_top**2 + 0.1 * spin**2 + cost)
