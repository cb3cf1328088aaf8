"""Reacher and Pusher: bring the finger, or an object, to a goal."""

import math
from typing import Any

from .. import Kernel
from ..physics import simulate
from ..terms import Inputs, Row, jit, minus, norm, write
from . import columns, effort, mujoco_inputs, places

_PLACES = places("reward_dist reward_ctrl reward_near")
PUSHER_JOINTS = 7


def bind(env: Any) -> Kernel:
    inputs = mujoco_inputs(env, "reward_dist_weight", "reward_control_weight", reward_near_weight=0)
    if type(env).__name__ == "ReacherEnv":
        inputs |= {name: env.data.body(name).xpos for name in ("fingertip", "target")}
        return Kernel(reach, inputs, infos=columns(_PLACES, "reward_dist reward_ctrl"))
    inputs |= {name: env.data.body(name).xpos for name in ("tips_arm", "object", "goal")}
    return Kernel(push, inputs, infos=columns(_PLACES, " ".join(_PLACES)))


@jit
def reach(copy: Row, task: Inputs) -> float:
    simulate(copy)
    qpos = task.qpos
    offset = minus(task.fingertip, task.target)
    angles = math.cos(qpos[0]), math.cos(qpos[1]), math.sin(qpos[0]), math.sin(qpos[1])
    write(copy.state, (angles, qpos[2:], task.qvel[:2], offset[:2]))
    copy.info[0] = -norm(offset) * task.reward_dist_weight
    copy.info[1] = -effort(copy, task.reward_control_weight)
    return copy.info[0] + copy.info[1]


@jit
def push(copy: Row, task: Inputs) -> float:
    simulate(copy)
    arm = task.qpos[:PUSHER_JOINTS], task.qvel[:PUSHER_JOINTS]
    write(copy.state, (*arm, task.tips_arm, task.object, task.goal))
    copy.info[0] = -norm(minus(task.object, task.goal)) * task.reward_dist_weight
    copy.info[1] = -effort(copy, task.reward_control_weight)
    copy.info[2] = -norm(minus(task.object, task.tips_arm)) * task.reward_near_weight
    return copy.info[0] + copy.info[1] + copy.info[2]
