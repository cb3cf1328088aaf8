"""Walker: stand, walk or run."""

from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import XX, XZ, ZZ, Inputs, Row, X, Z, gaussian, jit, linear, write
from . import named

STAND_HEIGHT = 1.2


def bind(env: Any) -> Kernel:
    _, data = named(env)
    inputs = {
        "frames": data.xmat[1:],
        "qvel": data.qvel[:],
        "speed": setting(env.task, "move_speed"),
    }
    inputs |= {"torso": data.xpos["torso"], "frame": data.xmat["torso"]}
    return Kernel(move, inputs | {"velocity": data.sensordata["torso_subtreelinvel"]})


@jit
def move(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    frames = task.frames
    height = task.torso[Z]
    state[0] = height
    bodies = len(frames) // 9
    for i in range(bodies):
        state[1 + 2 * i] = frames[9 * i + XX]
        state[2 + 2 * i] = frames[9 * i + XZ]
    write(state[1 + 2 * bodies :], (task.qvel,))
    standing = (
        3 * gaussian(STAND_HEIGHT - height, STAND_HEIGHT / 2) + (1 + task.frame[ZZ]) / 2
    ) / 4
    if task.speed == 0:
        return standing
    return standing * (5 * linear(task.speed - task.velocity[X], task.speed / 2, 0.5) + 1) / 6
