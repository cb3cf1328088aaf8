"""Cartpole: get the poles upright, and keep the cart in the middle."""

from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import XZ, ZZ, Inputs, Row, gaussian, jit, small_control, within, write
from . import named

CART_RANGE = 0.25
UPRIGHT_COSINE = 0.995


def bind(env: Any) -> Kernel:
    _, data = named(env)
    inputs = {"qpos": data.qpos[:], "qvel": data.qvel[:], "poles": data.xmat[2:]}
    return Kernel(balance, inputs | {"sparse": setting(env.task, "sparse")})


@jit
def balance(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    poles = len(task.qvel) - 1
    state[0] = cart = task.qpos[0]
    upright = 0.0
    lowest = 1.0
    fastest = 0.0
    for i in range(poles):
        pole = task.poles[9 * i :]
        state[1 + 2 * i] = pole[ZZ]
        state[2 + 2 * i] = pole[XZ]
        upright += (pole[ZZ] + 1) / 2 / poles
        lowest = min(lowest, pole[ZZ])
        fastest = max(fastest, abs(task.qvel[1 + i]))
    write(state[1 + 2 * poles :], (task.qvel,))
    if task.sparse:
        return within(cart, -CART_RANGE, CART_RANGE) * within(lowest, UPRIGHT_COSINE, 1.0)
    slow = (1 + gaussian(fastest, 5.0)) / 2
    centred = (1 + gaussian(abs(cart), 2.0)) / 2
    return upright * small_control(copy.ctrl) * slow * centred
