"""Point mass: move to the target."""

from typing import Any

from .terms import Array, Binding, gaussian, jit, minus, norm, small_control, write


def bind(model: Any, data: Any, task: Any) -> Binding:
    geoms = data.geom_xpos["pointmass"], data.geom_xpos["target"], model.geom_size["target"]
    return reach, data.qpos[:], data.qvel[:], data.ctrl[:], *geoms


@jit
def reach(
    state: Array, qpos: Array, qvel: Array, ctrl: Array, mass: Array, target: Array, size: Array
) -> float:
    write(state, (qpos, qvel))
    return gaussian(norm(minus(target, mass)) - size[0], size[0]) * small_control(ctrl)
