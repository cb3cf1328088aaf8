"""InvertedPendulum and InvertedDoublePendulum: keep the pole up."""

import math
from typing import Any

from .. import Kernel
from ..physics import restart, simulate
from ..terms import Inputs, Row, X, Z, clip, jit, write
from . import columns, mujoco_inputs, places

MAX_ANGLE = 0.2
MIN_HEIGHT = 1.0
_DOUBLE = "reward_survive distance_penalty velocity_penalty"


def bind(env: Any) -> Kernel:
    if type(env).__name__ == "InvertedPendulumEnv":
        infos = columns({"reward_survive": 0}, "reward_survive", reward_survive=int)
        return Kernel(balance, mujoco_inputs(env), start, infos)
    inputs = mujoco_inputs(env, "healthy_reward")
    inputs |= {"tip": env.data.site_xpos[0], "constraints": env.data.qfrc_constraint}
    return Kernel(balance_two, inputs, infos=columns(places(_DOUBLE), _DOUBLE))


@jit
def start(copy: Row, task: Inputs) -> None:
    restart(copy, task)
    write(copy.state, (task.qpos, task.qvel))


@jit
def balance(copy: Row, task: Inputs) -> float:
    simulate(copy)
    write(copy.state, (task.qpos, task.qvel))
    copy.terminated = abs(task.qpos[1]) > MAX_ANGLE
    copy.info[0] = not copy.terminated
    return copy.info[0]


@jit
def balance_two(copy: Row, task: Inputs) -> float:
    simulate(copy)
    state = copy.state
    qpos = task.qpos
    qvel = task.qvel
    tip = task.tip
    write(
        state, (qpos[0], math.sin(qpos[1]), math.sin(qpos[2]), math.cos(qpos[1]), math.cos(qpos[2]))
    )
    for i in range(3):
        state[5 + i] = clip(qvel[i], -10.0, 10.0)
    state[8] = clip(task.constraints[0], -10.0, 10.0)
    copy.terminated = tip[Z] <= MIN_HEIGHT
    alive = task.healthy_reward * (not copy.terminated)
    distance = 0.01 * tip[X] ** 2 + (tip[Z] - 2) ** 2
    speed = 0.001 * qvel[1] ** 2 + 0.005 * qvel[2] ** 2
    write(copy.info, (alive, -distance, -speed))
    return alive - distance - speed
