"""MountainCar: rock out of the valley, with a discrete or a continuous push."""

import math
from typing import Any

import numpy as np

from .. import WEAK_SCALARS, Kernel, Mirror, Unfit
from ..terms import Inputs, Row, clip, jit, uniform, write
from . import constants

_TRACK = "min_position max_position max_speed goal_position goal_velocity"


def bind(env: Any) -> Kernel:
    continuous = hasattr(env, "power")
    motion = np.zeros(2)
    rounded = np.zeros(1)  # whether the state is float32, as after a step of the continuous task

    def read() -> None:
        motion[:] = env.state
        rounded[0] = np.asarray(env.state).dtype == np.float32

    def write_back() -> None:
        env.state = motion.astype(np.float32 if rounded[0] else float)

    engine = "min_action max_action power" if continuous else "force gravity"
    inputs = constants(env, f"{_TRACK} {engine}") | {"motion": motion, "rounded": rounded}
    if WEAK_SCALARS and continuous and any(isinstance(x, np.generic) for x in inputs.values()):
        raise Unfit("a NumPy scalar changes the precision of its sums")
    inputs["weak_scalars"] = WEAK_SCALARS
    return Kernel(drive if continuous else rock, inputs, start, mirror=Mirror((), read, write_back))


@jit
def start(copy: Row, task: Inputs) -> None:
    task.motion[0] = uniform(copy, -0.6, -0.4)
    task.motion[1] = 0.0
    task.rounded[0] = 0.0
    write(copy.state, (task.motion,))


@jit
def _round(value: float, narrow: bool) -> Any:
    return np.float32(value) if narrow else value


@jit
def _arrive(copy: Row, task: Inputs, position: float, speed: float, narrow: bool) -> None:
    low = _round(task.min_position, narrow)
    high = _round(task.max_position, narrow)
    position = clip(position, low, high)
    speed = 0.0 if position == low and speed < 0 else speed
    copy.terminated = position >= _round(task.goal_position, narrow) and speed >= task.goal_velocity
    task.motion[0] = _round(position, task.rounded[0])
    task.motion[1] = _round(speed, task.rounded[0])
    write(copy.state, (task.motion,))


@jit
def rock(copy: Row, task: Inputs) -> float:
    position, speed = task.motion
    speed += (copy.action[0] - 1) * task.force + math.cos(3 * position) * -task.gravity
    speed = clip(speed, -task.max_speed, task.max_speed)
    _arrive(copy, task, position + speed, speed, False)
    return -1.0


@jit
def drive(copy: Row, task: Inputs) -> float:
    """Steps the continuous car.

    It rounds to float32 wherever NumPy 2 would, so that the states are equal bit for bit.
    """
    position, speed = task.motion
    action = copy.action[0]
    force = clip(action, task.min_action, task.max_action)
    narrow_state = task.weak_scalars != 0 and task.rounded[0] != 0
    narrow_force = WEAK_SCALARS and copy.single != 0 and force == action
    slope = 0.0025 * math.cos(_round(3 * position, narrow_state))
    push = _round(force * _round(task.power, narrow_force), narrow_force)
    change = _round(push - _round(slope, narrow_force), narrow_force)
    narrow = narrow_state and (narrow_force or force != action)
    speed = _round(speed + _round(change, narrow), narrow)
    if abs(speed) > _round(task.max_speed, narrow):
        speed = math.copysign(task.max_speed, speed)
        narrow = narrow_state
    task.rounded[0] = 1.0
    _arrive(copy, task, _round(position + _round(speed, narrow), narrow), speed, narrow)
    return 100.0 * copy.terminated - action * action * 0.1
