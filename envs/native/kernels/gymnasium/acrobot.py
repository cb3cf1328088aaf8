"""Acrobot: swing the tip above the bar."""

import math
from typing import Any

import numpy as np

from .. import Kernel, Mirror, require
from ..terms import Inputs, Row, clip, jit, uniform, write
from . import constants

GRAVITY = 9.8
_LINKS = "LINK_MASS_1 LINK_MASS_2 LINK_LENGTH_1 LINK_COM_POS_1 LINK_COM_POS_2 LINK_MOI"

Motion = tuple[float, float, float, float]  # two angles, and their spins


def bind(env: Any) -> Kernel:
    require(env, book_or_nips="book", torque_noise_max=0)
    motion = np.zeros(4)

    def read() -> None:
        motion[:] = env.state

    def write_back() -> None:
        env.state = motion.copy()

    inputs = constants(env, f"{_LINKS} MAX_VEL_1 MAX_VEL_2 dt") | {"motion": motion}
    # Gymnasium squares with pow, which can round otherwise than the product that LLVM makes of it.
    inputs |= {"torques": np.array(env.AVAIL_TORQUE, float), "two": 2}
    return Kernel(swing, inputs, start, mirror=Mirror((), read, write_back))


@jit
def _observe(copy: Row, task: Inputs) -> None:
    a, b, spin_a, spin_b = task.motion
    write(copy.state, (math.cos(a), math.sin(a), math.cos(b), math.sin(b), spin_a, spin_b))


@jit
def start(copy: Row, task: Inputs) -> None:
    for i in range(4):
        task.motion[i] = np.float32(uniform(copy, -0.1, 0.1))
    _observe(copy, task)


@jit
def _rates(task: Inputs, motion: Motion, torque: float) -> Motion:
    """Returns the state's derivatives, by the equations in Sutton and Barto's book."""
    a, b, spin_a, spin_b = motion
    m1 = task.link_mass_1
    m2 = task.link_mass_2
    length = task.link_length_1
    inertia = task.link_moi
    c1 = task.link_com_pos_1
    c2 = task.link_com_pos_2
    cos = math.cos(b)
    sin = math.sin(b)
    d1 = m1 * c1**2 + m2 * (length**2 + c2**2 + 2 * length * c2 * cos) + inertia + inertia
    d2 = m2 * (c2**2 + length * c2 * cos) + inertia
    lower = m2 * c2 * GRAVITY * math.cos(a + b - math.pi / 2)
    upper = (
        -m2 * length * c2 * spin_b**task.two * sin - 2 * m2 * length * c2 * spin_b * spin_a * sin
    )
    upper = upper + (m1 * c1 + m2 * length) * GRAVITY * math.cos(a - math.pi / 2) + lower
    turn_b = torque + d2 / d1 * upper - m2 * length * c2 * spin_a**task.two * sin - lower
    turn_b /= m2 * c2**2 + inertia - d2**task.two / d1
    return spin_a, spin_b, -(d2 * turn_b + upper) / d1, turn_b


@jit
def _plus(a: Motion, factor: float, b: Motion) -> Motion:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2], a[3] + factor * b[3]


@jit
def _wrapped(angle: float) -> float:
    while math.pi < abs(angle) < math.inf:
        angle -= math.copysign(2 * math.pi, angle)
    return angle


@jit
def swing(copy: Row, task: Inputs) -> float:
    now = task.motion[0], task.motion[1], task.motion[2], task.motion[3]
    torque = task.torques[int(copy.action[0])]
    dt = task.dt
    k1 = _rates(task, now, torque)
    k2 = _rates(task, _plus(now, dt / 2, k1), torque)
    k3 = _rates(task, _plus(now, dt / 2, k2), torque)
    k4 = _rates(task, _plus(now, dt, k3), torque)
    slope = _plus(k1, 2.0, k2)
    slope = _plus(slope, 2.0, k3)
    slope = _plus(slope, 1.0, k4)
    a, b, spin_a, spin_b = _plus(now, dt / 6, slope)
    a = _wrapped(a)
    b = _wrapped(b)
    spin_a = clip(spin_a, -task.max_vel_1, task.max_vel_1)
    write(task.motion, (a, b, spin_a, clip(spin_b, -task.max_vel_2, task.max_vel_2)))
    _observe(copy, task)
    copy.terminated = -math.cos(a) - math.cos(b + a) > 1.0
    return copy.terminated - 1.0
