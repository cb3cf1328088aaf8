"""Humanoid: run along x, or stand up."""

from typing import Any

import numpy as np

from .....foreign.gymnasium import keyword
from .. import Kernel
from ..physics import duration, restart, simulate
from ..terms import Inputs, Row, X, Y, Z, clip, jit, norm, squares, write
from . import columns, mujoco_inputs, places

_POSE = "x_position y_position distance_from_origin z_distance_from_origin"
_RUN = "x_velocity y_velocity reward_survive reward_forward reward_ctrl reward_contact"
_RISE = "reward_linup reward_quadctrl reward_impact"
_TENDONS = "tendon_length tendon_velocity"
OWN, TENDONS = 4, 10  # where a task's own infos start, and the tendons'


def bind(env: Any) -> Kernel:
    runs = type(env).__name__ == "HumanoidEnv"
    data = env.data
    count = env.model.ntendon
    place_of = places(f"{_POSE} {_RUN if runs else _RISE}")
    place_of["tendon_length"] = slice(TENDONS, TENDONS + count)
    place_of["tendon_velocity"] = slice(TENDONS + count, TENDONS + 2 * count)
    inputs = {"forces": data.cfrc_ext, "lengths": data.ten_length, "speeds": data.ten_velocity}
    for name, first in (("cinert", 1), ("cvel", 1), ("qfrc_actuator", 6), ("cfrc_ext", 1)):
        seen = keyword(env, f"include_{name}_in_observation") is True
        inputs[name] = getattr(data, name)[first : None if seen else first]
    if not runs:
        inputs |= mujoco_inputs(env, "ctrl_cost_weight", "impact_cost_weight", "impact_cost_range")
        infos = columns(
            place_of, f"x_position y_position z_distance_from_origin {_TENDONS} {_RISE}", 5
        )
        return Kernel(rise, inputs, start, infos)
    weights = (
        "forward_reward_weight",
        "ctrl_cost_weight",
        "contact_cost_weight",
        "contact_cost_range",
    )
    inputs |= mujoco_inputs(
        env, *weights, "healthy_reward", "healthy_z_range", "terminate_when_unhealthy"
    )
    infos = columns(
        place_of,
        f"x_position y_position {_TENDONS} distance_from_origin {_RUN}",
        5,
        reward_ctrl=np.float64,
    )
    return Kernel(
        run, inputs | {"masses": env.model.body_mass, "centres": data.xipos}, start, infos
    )


@jit
def _observe(copy: Row, task: Inputs) -> None:
    qpos = task.qpos
    bodies = (task.cinert, task.cvel, task.qfrc_actuator, task.cfrc_ext)
    write(copy.state, (qpos[2 * int(task.hides_position) :], task.qvel, *bodies))
    write(copy.info, (qpos[X], qpos[Y], norm(qpos[:2]), qpos[Z] - task.init_qpos[Z]))
    write(copy.info[TENDONS:], (task.lengths, task.speeds))


@jit
def _centre_of_mass(task: Inputs) -> tuple[float, float]:
    x = y = total = 0.0
    for i in range(len(task.masses)):
        mass = task.masses[i]
        x += mass * task.centres[3 * i]
        y += mass * task.centres[3 * i + 1]
        total += mass
    return x / total, y / total


@jit
def start(copy: Row, task: Inputs) -> None:
    restart(copy, task)
    _observe(copy, task)


@jit
def run(copy: Row, task: Inputs) -> float:
    before = _centre_of_mass(task)
    simulate(copy)
    _observe(copy, task)
    after = _centre_of_mass(task)
    low, high = task.contact_cost_range
    velocity = (after[X] - before[X]) / duration(copy), (after[Y] - before[Y]) / duration(copy)
    healthy = task.healthy_z_range[0] < task.qpos[Z] < task.healthy_z_range[1]
    copy.terminated = task.terminate_when_unhealthy != 0 and not healthy
    alive = task.healthy_reward * healthy
    forward = task.forward_reward_weight * velocity[X]
    cost = task.ctrl_cost_weight * squares(copy.ctrl)
    contact = clip(task.contact_cost_weight * squares(task.forces), low, high)
    write(copy.info[OWN:], (velocity[X], velocity[Y], alive, forward, -cost, -contact))
    return forward + alive - (cost + contact)


@jit
def rise(copy: Row, task: Inputs) -> float:
    simulate(copy)
    _observe(copy, task)
    height = task.qpos[Z] / copy.timestep[0]
    cost = task.ctrl_cost_weight * squares(copy.ctrl)
    low, high = task.impact_cost_range
    impact = clip(task.impact_cost_weight * squares(task.forces), low, high)
    write(copy.info[OWN:], (height, -cost, -impact))
    return height - cost - impact + 1
