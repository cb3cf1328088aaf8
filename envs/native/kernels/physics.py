"""MuJoCo's steps, call for call as dm_control and Gymnasium take them."""

from typing import Any

import mujoco
from numba import intc, intp

from ...compiled import mujoco as c
from .terms import jit, uniform

mj_step, mj_step1, mj_step2, mj_checkAcc, mj_forward, mj_resetData, mj_rnePostConstraint = (
    c.function(f"mj_{name}", intp, intp)
    for name in ("step", "step1", "step2", "checkAcc", "forward", "resetData", "rnePostConstraint")
)
mj_forwardSkip = c.function("mj_forwardSkip", intp, intp, intc, intc)
mj_RungeKutta = c.function("mj_RungeKutta", intp, intp, intc)
_VELOCITY_STAGE = mujoco.mjtStage.mjSTAGE_VEL.value
_RUNGE_KUTTA = mujoco.mjtIntegrator.mjINT_RK4.value


@jit
def _set_controls(copy: Any) -> None:
    for i in range(len(copy.ctrl)):
        copy.ctrl[i] = copy.action[i]


@jit
def control_step(copy: Any) -> None:
    """Takes dm_control's control step, which leaves positions and velocities up to date."""
    _set_controls(copy)
    runge_kutta = copy.integrator[0] == _RUNGE_KUTTA
    if runge_kutta and copy.follows:  # mj_step, without the stages that mj_step1 has done
        mj_forwardSkip(copy.model, copy.data, _VELOCITY_STAGE, 0)
        mj_checkAcc(copy.model, copy.data)
        mj_RungeKutta(copy.model, copy.data, 4)
    elif runge_kutta:
        mj_step(copy.model, copy.data)
    else:
        mj_step2(copy.model, copy.data)
    for _ in range(copy.substeps - 1):
        mj_step(copy.model, copy.data)
    mj_step1(copy.model, copy.data)


@jit
def simulate(copy: Any) -> None:
    """Takes Gymnasium's control step."""
    _set_controls(copy)
    for _ in range(copy.substeps):
        mj_step(copy.model, copy.data)
    mj_rnePostConstraint(copy.model, copy.data)


@jit
def duration(copy: Any) -> float:
    """Returns the seconds of one control step."""
    return copy.timestep[0] * copy.substeps


@jit
def restart(copy: Any, task: Any) -> None:
    """Resets as Gymnasium does, for the tasks whose noise is uniform."""
    mj_resetData(copy.model, copy.data)
    for i in range(len(task.qpos)):
        task.qpos[i] = task.init_qpos[i] + uniform(copy, -task.noise, task.noise)
    for i in range(len(task.qvel)):
        task.qvel[i] = task.init_qvel[i] + uniform(copy, -task.noise, task.noise)
    mj_forward(copy.model, copy.data)
