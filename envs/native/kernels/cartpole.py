"""Cartpole: get the pole upright, and keep the cart in the middle."""

from typing import Any

from .terms import XZ, ZZ, Array, Binding, gaussian, jit, small_control, within, write

CART_RANGE = 0.25
UPRIGHT_COSINE = 0.995


def bind(model: Any, data: Any, task: Any) -> Binding:
    return balance, data.qpos[:], data.qvel[:], data.xmat["pole_1"], data.ctrl[:], task._sparse


@jit
def balance(
    state: Array, qpos: Array, qvel: Array, pole: Array, ctrl: Array, sparse: Array
) -> float:
    cart = qpos[0]
    write(state, ((cart, pole[ZZ], pole[XZ]), qvel))
    if sparse[0]:
        return within(cart, -CART_RANGE, CART_RANGE) * within(pole[ZZ], UPRIGHT_COSINE, 1.0)
    upright = (pole[ZZ] + 1) / 2
    slow = (1 + gaussian(abs(qvel[1]), 5.0)) / 2
    centred = (1 + gaussian(abs(cart), 2.0)) / 2
    return upright * small_control(ctrl) * slow * centred
