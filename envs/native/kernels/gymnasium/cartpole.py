"""CartPole: keep the pole up, and the cart on the track."""

import math
from typing import Any

import numpy as np

from .....foreign.gymnasium import keyword
from .. import Kernel, Mirror, require
from ..terms import Inputs, Row, jit, uniform, write
from . import constants

_CONSTANTS = "gravity masspole total_mass length polemass_length force_mag tau"
_CONSTANTS += " x_threshold theta_threshold_radians"


def bind(env: Any) -> Kernel:
    require(env, kinematics_integrator="euler")
    motion = np.zeros(4)

    def read() -> None:
        motion[:] = env.state

    def write_back() -> None:
        env.state = motion.copy()
        env.steps_beyond_terminated = None

    inputs = constants(env, _CONSTANTS) | {
        "motion": motion,
        "penalises": keyword(env, "sutton_barto_reward"),
    }
    return Kernel(
        balance, inputs, start, mirror=Mirror(("steps_beyond_terminated",), read, write_back)
    )


@jit
def start(copy: Row, task: Inputs) -> None:
    for i in range(4):
        copy.state[i] = task.motion[i] = uniform(copy, -0.05, 0.05)


@jit
def balance(copy: Row, task: Inputs) -> float:
    x, speed, angle, spin = task.motion
    force = task.force_mag if copy.action[0] == 1 else -task.force_mag
    cos = math.cos(angle)
    sin = math.sin(angle)
    mass = task.total_mass
    push = (force + task.polemass_length * (spin * spin) * sin) / mass
    inertia = task.length * (4.0 / 3.0 - task.masspole * (cos * cos) / mass)
    turning = (task.gravity * sin - cos * push) / inertia
    speeding = push - task.polemass_length * turning * cos / mass
    x += task.tau * speed
    angle += task.tau * spin
    write(task.motion, (x, speed + task.tau * speeding, angle, spin + task.tau * turning))
    write(copy.state, (task.motion,))
    copy.terminated = abs(x) > task.x_threshold or abs(angle) > task.theta_threshold_radians
    return 0.0 - copy.terminated if task.penalises else 1.0
