"""Acrobot: swing the tip up to the target."""

from typing import Any

from .....foreign.dm_control import setting
from .. import Kernel
from ..physics import control_step
from ..terms import XZ, ZZ, Inputs, Row, gaussian, jit, minus, norm, write
from . import named


def bind(env: Any) -> Kernel:
    model, data = named(env)
    inputs = {
        "upper": data.xmat["upper_arm"],
        "lower": data.xmat["lower_arm"],
        "qvel": data.qvel[:],
    }
    inputs |= {"tip": data.site_xpos["tip"], "target": data.site_xpos["target"]}
    inputs |= {"size": model.site_size["target"], "margin": 0 if setting(env.task, "sparse") else 1}
    return Kernel(swing_up, inputs)


@jit
def swing_up(copy: Row, task: Inputs) -> float:
    control_step(copy)
    state = copy.state
    upper = task.upper
    lower = task.lower
    write(state, ((upper[XZ], lower[XZ], upper[ZZ], lower[ZZ]), task.qvel))
    return gaussian(norm(minus(task.target, task.tip)) - task.size[0], task.margin)
