"""HalfCheetah, Hopper and Walker2d: run to the right, and stay healthy."""

import math
from typing import Any

from .. import Kernel, no_reset
from ..physics import duration, restart, simulate
from ..terms import Array, Inputs, Row, clip, jit, write
from . import columns, effort, mujoco_inputs, places

_PLACES = places(
    "x_position z_distance_from_origin x_velocity reward_forward reward_ctrl reward_survive"
)
_PLACES["reward_run"] = _PLACES["reward_forward"]
_ANY = -math.inf, math.inf


def bind(env: Any) -> Kernel:
    falls = type(env).__name__ != "HalfCheetahEnv"
    is_v4 = type(env).__module__.endswith("v4")
    ranges = dict.fromkeys(("healthy_state_range", "healthy_z_range", "healthy_angle_range"), _ANY)
    inputs = mujoco_inputs(
        env,
        "forward_reward_weight",
        "ctrl_cost_weight",
        healthy_reward=0,
        terminate_when_unhealthy=False,
        **ranges,
    )
    inputs["fastest"] = 10 if falls else math.inf
    inputs["always_paid"] = is_v4 and inputs["terminate_when_unhealthy"]
    if is_v4:
        reward_terms = "" if falls else " reward_run reward_ctrl"
        infos = columns(_PLACES, "x_position x_velocity" + reward_terms)
    elif falls:
        infos = columns(_PLACES, " ".join(list(_PLACES)[:-1]), at_reset=2)
    else:
        infos = columns(_PLACES, "x_position x_velocity reward_forward reward_ctrl", at_reset=1)
    return Kernel(run, inputs, start if falls else no_reset, infos)


@jit
def _observe(copy: Row, task: Inputs) -> None:
    place = write(copy.state, (task.qpos[int(task.hides_position) :],))
    for i in range(len(task.qvel)):
        copy.state[place + i] = clip(task.qvel[i], -task.fastest, task.fastest)
    copy.info[0] = task.qpos[0]
    copy.info[1] = task.qpos[1] - task.init_qpos[1]


@jit
def _inside(values: Array, bounds: Array) -> bool:
    inside = True
    for i in range(len(values)):
        inside &= bounds[0] < values[i] < bounds[1]
    return inside


@jit
def start(copy: Row, task: Inputs) -> None:
    restart(copy, task)
    _observe(copy, task)


@jit
def run(copy: Row, task: Inputs) -> float:
    qpos = task.qpos
    before = task.qpos[0]
    simulate(copy)
    _observe(copy, task)
    healthy = _inside(qpos[1:2], task.healthy_z_range) and _inside(
        qpos[2:3], task.healthy_angle_range
    )
    healthy &= _inside(qpos[2:], task.healthy_state_range) and _inside(
        task.qvel, task.healthy_state_range
    )
    copy.terminated = task.terminate_when_unhealthy != 0 and not healthy
    velocity = (qpos[0] - before) / duration(copy)
    cost = effort(copy, task.ctrl_cost_weight)
    forward = task.forward_reward_weight * velocity
    alive = task.healthy_reward if healthy or task.always_paid else 0.0
    write(copy.info[2:], (velocity, forward, -cost, alive))
    return forward + alive - cost
