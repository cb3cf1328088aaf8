"""Manipulator: bring the ball or the peg to the target."""

import math
from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import Array, Inputs, Row, X, Z, gaussian, jit, minus, norm, write
from . import named

CLOSE = 0.01
# dm_control lists the finger before the thumb, and the model the thumb first.
ARM_JOINTS = (0, 1, 2, 3, 6, 7, 4, 5)
PROP_JOINTS = 8  # the first of three
_PEG_SITES = ("grasp", "pinch", "peg_grasp", "peg_pinch", "peg_tip", "target_peg_tip")


def bind(env: Any) -> Kernel:
    _, data = named(env)
    prop = "peg" if setting(env.task, "use_peg") else "ball"
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:], "touch": data.sensordata[:]}
    for name, body in (("hand", "hand"), ("prop", prop), ("target", f"target_{prop}")):
        inputs |= {name: data.xpos[body], f"{name}_turn": data.xquat[body]}
    inputs |= {"prop_site": data.site_xpos[prop], "target_site": data.site_xpos[f"target_{prop}"]}
    if prop == "ball":
        return Kernel(bring, inputs)
    return Kernel(bring_peg, inputs | {name: data.site_xpos[name] for name in _PEG_SITES})


@jit
def _planar(position: Array, quaternion: Array) -> tuple[float, float, float, float]:
    return position[X], position[Z], quaternion[0], quaternion[2]


@jit
def _is_close(a: Array, b: Array) -> float:
    return gaussian(norm(minus(a, b)) - CLOSE, 2 * CLOSE)


@jit
def bring(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    joints = len(ARM_JOINTS)
    for i, joint in enumerate(ARM_JOINTS):
        state[2 * i] = math.sin(task.qpos[joint])
        state[2 * i + 1] = math.cos(task.qpos[joint])
        state[2 * joints + i] = task.qvel[joint]
    hand = _planar(task.hand, task.hand_turn)
    prop = _planar(task.prop, task.prop_turn)
    target = _planar(task.target, task.target_turn)
    write(state[3 * joints :], (hand, prop, task.qvel[PROP_JOINTS:], target))
    for i in range(len(task.touch)):
        state[i - len(task.touch)] = math.log1p(task.touch[i])
    return _is_close(task.prop_site, task.target_site)


@jit
def bring_peg(copy: Row, task: Inputs) -> float:
    bringing = (bring(copy, task) + _is_close(task.target_peg_tip, task.peg_tip)) / 2
    grasping = (_is_close(task.peg_grasp, task.grasp) + _is_close(task.peg_pinch, task.pinch)) / 2
    return max(bringing, grasping / 3)
