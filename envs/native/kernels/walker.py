"""Walker: stand, walk or run."""

from typing import Any

from .terms import XX, XZ, ZZ, Array, Binding, X, Z, gaussian, jit, linear, write

STAND_HEIGHT = 1.2


def bind(model: Any, data: Any, task: Any) -> Binding:
    torso = data.xpos["torso"], data.xmat["torso"], data.sensordata["torso_subtreelinvel"]
    return move, data.xmat[1:], data.qvel[:], *torso, task._move_speed


@jit
def move(
    state: Array,
    frames: Array,
    qvel: Array,
    torso: Array,
    frame: Array,
    velocity: Array,
    speed: Array,
) -> float:
    state[0], bodies = torso[Z], len(frames) // 9
    for i in range(bodies):
        state[1 + 2 * i], state[2 + 2 * i] = frames[9 * i + XX], frames[9 * i + XZ]
    write(state[1 + 2 * bodies :], (qvel,))
    standing = (3 * gaussian(STAND_HEIGHT - torso[Z], STAND_HEIGHT / 2) + (1 + frame[ZZ]) / 2) / 4
    if speed[0] == 0:
        return standing
    return standing * (5 * linear(speed[0] - velocity[X], speed[0] / 2, 0.5) + 1) / 6
