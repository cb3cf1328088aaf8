"""Reacher: put the finger on the target."""

from typing import Any

from .terms import Array, Binding, jit, minus, norm, within, write


def bind(model: Any, data: Any, task: Any) -> Binding:
    geoms = [
        field[name] for name in ("finger", "target") for field in (data.geom_xpos, model.geom_size)
    ]
    return reach, data.qpos[:], data.qvel[:], *geoms


@jit
def reach(
    state: Array,
    qpos: Array,
    qvel: Array,
    finger: Array,
    finger_size: Array,
    target: Array,
    target_size: Array,
) -> float:
    to_target = minus(target, finger)[:2]
    write(state, (qpos, to_target, qvel))
    return within(norm(to_target), 0.0, target_size[0] + finger_size[0])
