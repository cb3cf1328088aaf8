"""Quadruped: walk, run, escape from a bowl, or fetch a ball."""

import math
from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import ZZ, Array, Inputs, Row, X, Y, Z, in_frame, jit, linear, minus, norm, write
from . import named

HINGES = 16  # they follow the free joint
ESCAPE_COSINE = math.cos(math.radians(20))
IMU, VELOCITY, FORCES, CENTRE, RANGES = 0, 6, 9, 33, 36  # where each kind of sensor starts


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:], "act": env.physics.data.act}
    inputs |= {"sensors": data.sensordata[:], "workspace": data.site_xpos["workspace"]}
    inputs |= {"torso": data.xpos["torso"], "frame": data.xmat["torso"]}
    if type(env.task).__name__ == "Move":
        return Kernel(move, inputs | {"speed": setting(env.task, "desired_speed")})
    if type(env.task).__name__ == "Escape":
        return Kernel(escape, inputs | {"terrain": model.hfield_size[0]})
    inputs |= {"ball": data.xpos["ball"], "ball_speeds": data.qvel["ball_root"]}
    inputs |= {f"{geom}_size": model.geom_size[geom] for geom in ("floor", "ball")}
    inputs |= {f"{site}_size": model.site_size[site] for site in ("workspace", "target")}
    return Kernel(fetch, inputs | {"target": data.site_xpos["target"]})


@jit
def _write_senses(state: Array, task: Inputs) -> int:
    """Writes the part of the state that all quadruped tasks have.

    Returns the place of the gap in it where the task's own keys go.
    """
    place = write(state, (task.qpos[7 : 7 + HINGES], task.qvel[6 : 6 + HINGES], task.act))
    for i in range(FORCES, CENTRE):
        state[place + i - FORCES] = math.asinh(task.sensors[i])
    place += CENTRE - FORCES
    write(state[-4:], (task.frame[ZZ], task.sensors[VELOCITY:FORCES]))
    return place + write(state[place:], (task.sensors[IMU:VELOCITY],))


@jit
def _upright(task: Inputs, cosine: float) -> float:
    return linear(cosine - task.frame[ZZ], 1 + cosine, 0.0)


@jit
def move(copy: Row, task: Inputs) -> float:
    control_step(copy)
    _write_senses(copy.state, task)
    return _upright(task, 1.0) * linear(task.speed - task.sensors[VELOCITY], task.speed, 0.5)


@jit
def escape(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    torso = task.torso
    size = task.terrain[0]
    place = _write_senses(state, task)
    place += write(state[place:], (in_frame((-torso[X], -torso[Y], -torso[Z]), task.frame),))
    for i in range(RANGES, len(task.sensors)):
        state[place + i - RANGES] = 1.0 if task.sensors[i] == -1 else math.tanh(task.sensors[i])
    return _upright(task, ESCAPE_COSINE) * linear(size - norm(task.workspace), size, 0.0)


@jit
def fetch(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    frame = task.frame
    arena = task.floor_size[0] * math.sqrt(2)
    ball = in_frame(minus(task.ball, task.torso), frame)
    speeds = in_frame(minus(task.ball_speeds, task.qvel), frame) + in_frame(
        task.ball_speeds[3:], frame
    )
    rest = state[write(state, (ball, speeds)) :]
    write(rest[_write_senses(rest, task) :], (in_frame(minus(task.target, task.torso), frame),))
    to_ball = (
        norm(minus(task.workspace, task.ball)[:2]) - task.workspace_size[0] - task.ball_size[0]
    )
    to_target = norm(minus(task.target, task.ball)[:2]) - task.target_size[0]
    return (
        _upright(task, 1.0)
        * linear(to_ball, arena, 0.0)
        * (0.5 + 0.5 * linear(to_target, arena, 0.0))
    )
