"""Swimmer: swim along x."""

from typing import Any

from .. import Kernel
from ..physics import duration, simulate
from ..terms import Inputs, Row, X, Y, jit, norm, write
from . import columns, effort, mujoco_inputs, places

_INFOS = (
    "x_position y_position distance_from_origin x_velocity y_velocity reward_forward reward_ctrl"
)


def bind(env: Any) -> Kernel:
    inputs = mujoco_inputs(env, "forward_reward_weight", "ctrl_cost_weight")
    return Kernel(swim, inputs, infos=columns(places(_INFOS), _INFOS, at_reset=3))


@jit
def swim(copy: Row, task: Inputs) -> float:
    qpos = task.qpos
    x = task.qpos[X]
    y = task.qpos[Y]
    simulate(copy)
    write(copy.state, (qpos[2 * int(task.hides_position) :], task.qvel))
    velocity = (qpos[X] - x) / duration(copy), (qpos[Y] - y) / duration(copy)
    forward = task.forward_reward_weight * velocity[X]
    cost = effort(copy, task.ctrl_cost_weight)
    write(copy.info, (qpos[:2], norm(qpos[:2]), velocity, forward, -cost))
    return forward - cost
