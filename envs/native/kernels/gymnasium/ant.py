"""Ant: run along x, and stay at a healthy height."""

from typing import Any

import numpy as np

from .....foreign.gymnasium import keyword
from .. import Kernel
from ..physics import duration, simulate
from ..terms import Inputs, Row, X, Y, Z, clip, jit, norm, write
from . import columns, effort, mujoco_inputs, places

_MOTION = "x_position y_position distance_from_origin x_velocity y_velocity"
_V5 = f"{_MOTION} reward_forward reward_ctrl reward_contact reward_survive"
_V4 = f"reward_forward reward_ctrl reward_survive {_MOTION} forward_reward"


def bind(env: Any) -> Kernel:
    is_v4 = type(env).__module__.endswith("v4")
    place_of = places(_V5)
    forces = env.data.cfrc_ext
    weights = "ctrl_cost_weight", "contact_cost_weight", "contact_force_range"
    health = "healthy_reward", "healthy_z_range", "terminate_when_unhealthy"
    inputs = mujoco_inputs(env, *weights, *health, forward_reward_weight=1)
    inputs["body"] = env.data.body("torso" if is_v4 else keyword(env, "main_body")).xpos
    inputs["always_paid"] = is_v4 and inputs["terminate_when_unhealthy"]
    if not is_v4:
        seen = forces[1:] if keyword(env, "include_cfrc_ext_in_observation") else forces[:0]
        inputs |= {"position": env.data.qpos, "costly_forces": forces, "seen_forces": seen}
        return Kernel(run, inputs, infos=columns(place_of, _V5, at_reset=3))
    forces = forces if keyword(env, "use_contact_forces") else forces[:0]
    inputs |= {"position": inputs["body"], "costly_forces": forces, "seen_forces": forces}
    kinds: Any = {"reward_ctrl": np.float64} if len(forces) else {}
    place_of["forward_reward"] = place_of["reward_forward"]
    if len(forces):  # Ant-v4 reports the contact cost under the name of the control cost
        place_of["reward_ctrl"] = place_of["reward_contact"]
    return Kernel(run, inputs, infos=columns(place_of, _V4, **kinds))


@jit
def run(copy: Row, task: Inputs) -> float:
    x = task.body[X]
    y = task.body[Y]
    low, high = task.contact_force_range
    simulate(copy)
    place = write(copy.state, (task.qpos[2 * int(task.hides_position) :], task.qvel))
    for i in range(len(task.seen_forces)):
        copy.state[place + i] = clip(task.seen_forces[i], low, high)
    contact = 0.0
    for i in range(len(task.costly_forces)):
        contact += task.contact_cost_weight * clip(task.costly_forces[i], low, high) ** 2
    healthy = task.healthy_z_range[0] <= task.qpos[Z] <= task.healthy_z_range[1]
    copy.terminated = task.terminate_when_unhealthy != 0 and not healthy
    velocity = (task.body[X] - x) / duration(copy), (task.body[Y] - y) / duration(copy)
    forward = task.forward_reward_weight * velocity[X]
    cost = effort(copy, task.ctrl_cost_weight)
    alive = task.healthy_reward if healthy or task.always_paid else 0.0
    position = task.position[:2]
    write(copy.info, (position, norm(position), velocity, forward, -cost, -contact, alive))
    return forward + alive - (cost + contact)
