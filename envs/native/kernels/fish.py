"""Fish: right itself, or swim to a target."""

from typing import Any

from .terms import ZZ, Array, Binding, gaussian, in_frame, jit, minus, norm, write


def bind(model: Any, data: Any, task: Any) -> Binding:
    body = data.qpos[7:], data.xmat["torso"], data.qvel[:]
    if type(task).__name__ == "Upright":
        return upright, *body
    mouth = data.geom_xpos["mouth"], data.geom_xmat["mouth"], model.geom_size["mouth"]
    return swim, *body, *mouth, data.geom_xpos["target"], model.geom_size["target"]


@jit
def upright(state: Array, joints: Array, torso: Array, qvel: Array) -> float:
    write(state, (joints, torso[ZZ], qvel))
    return gaussian(abs(1 - torso[ZZ]), 1.0)


@jit
def swim(
    state: Array,
    joints: Array,
    torso: Array,
    qvel: Array,
    mouth: Array,
    mouth_frame: Array,
    mouth_size: Array,
    target: Array,
    target_size: Array,
) -> float:
    to_target = in_frame(minus(target, mouth), mouth_frame)
    write(state, (joints, to_target, torso[ZZ], qvel))
    radii = mouth_size[0] + target_size[0]
    return (7 * gaussian(norm(to_target) - radii, 2 * radii) + 0.5 * (torso[ZZ] + 1)) / 8
