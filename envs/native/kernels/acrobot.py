"""Acrobot: swing the tip up to the target."""

from typing import Any

from .terms import XZ, ZZ, Array, Binding, gaussian, jit, minus, norm, write


def bind(model: Any, data: Any, task: Any) -> Binding:
    arms = data.xmat["upper_arm"], data.xmat["lower_arm"]
    sites = data.site_xpos["tip"], data.site_xpos["target"], model.site_size["target"]
    return swing_up, *arms, data.qvel[:], *sites, 0 if task._sparse else 1


@jit
def swing_up(
    state: Array,
    upper: Array,
    lower: Array,
    qvel: Array,
    tip: Array,
    target: Array,
    size: Array,
    margin: Array,
) -> float:
    write(state, ((upper[XZ], lower[XZ], upper[ZZ], lower[ZZ]), qvel))
    return gaussian(norm(minus(target, tip)) - size[0], margin[0])
