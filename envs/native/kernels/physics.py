"""MuJoCo's steps, call for call as dm_control and Gymnasium take them."""

import mujoco
from numba import intc, intp

from ...compiled import mujoco as c
from ...compiled.structs import address_of, local
from ...compiled.system import copy_bytes
from .terms import Array, Inputs, Row, jit, uniform

mj_step, mj_step1, mj_step2, mj_checkAcc, mj_forward, mj_resetData, mj_rnePostConstraint = (
    c.function(f"mj_{name}", intp, intp)
    for name in ("step", "step1", "step2", "checkAcc", "forward", "resetData", "rnePostConstraint")
)
mj_forwardSkip = c.function("mj_forwardSkip", intp, intp, intc, intc)
mj_RungeKutta = c.function("mj_RungeKutta", intp, intp, intc)
mj_setState = c.function("mj_setState", intp, intp, intp, intc)
_MODEL = c.struct("mjModel")
_MODEL_BYTES = _MODEL.dtype.itemsize
_NO_ACTUATION = mujoco.mjtDisableBit.mjDSBL_ACTUATION.value
_TIME = mujoco.mjtState.mjSTATE_TIME.value
_VELOCITY_STAGE = mujoco.mjtStage.mjSTAGE_VEL.value
_RUNGE_KUTTA = mujoco.mjtIntegrator.mjINT_RK4.value


@jit
def _set_controls(copy: Row) -> None:
    for i in range(len(copy.ctrl)):
        copy.ctrl[i] = copy.action[i]


@jit
def control_step(copy: Row) -> None:
    """Takes dm_control's control step, which leaves positions and velocities up to date."""
    _set_controls(copy)
    advance(copy, copy.substeps, copy.follows != 0)


@jit
def advance(copy: Row, steps: int, follows_a_step: bool) -> None:
    """Takes `steps` steps of the physics, as dm_control's `physics.step` does."""
    runge_kutta = copy.integrator[0] == _RUNGE_KUTTA
    if runge_kutta and follows_a_step:  # mj_step, without the stages that mj_step1 has done
        mj_forwardSkip(copy.model, copy.data, _VELOCITY_STAGE, 0)
        mj_checkAcc(copy.model, copy.data)
        mj_RungeKutta(copy.model, copy.data, 4)
    elif runge_kutta:
        mj_step(copy.model, copy.data)
    else:
        mj_step2(copy.model, copy.data)
    for _ in range(steps - 1):
        mj_step(copy.model, copy.data)
    mj_step1(copy.model, copy.data)


@jit
def simulate(copy: Row) -> None:
    """Takes Gymnasium's control step."""
    _set_controls(copy)
    for _ in range(copy.substeps):
        mj_step(copy.model, copy.data)
    mj_rnePostConstraint(copy.model, copy.data)


@jit
def forward_without_actuators(copy: Row) -> None:
    """Calls `mj_forward` with the actuators off, as dm_control does in a reset.

    Other threads may be using the model, so the actuators are switched off in a shallow copy of it.
    """
    model = local(_MODEL)
    copy_bytes(address_of(model), copy.model, _MODEL_BYTES)
    model.opt.disableflags |= _NO_ACTUATION
    mj_forward(address_of(model), copy.data)


@jit
def set_time(copy: Row, time: Array) -> None:
    """Sets the simulation's time to the only number in an array."""
    mj_setState(copy.model, copy.data, time.ctypes.data, _TIME)


@jit
def duration(copy: Row) -> float:
    """Returns the seconds of one control step."""
    return copy.timestep[0] * copy.substeps


@jit
def restart(copy: Row, task: Inputs) -> None:
    """Resets as Gymnasium does, for the tasks whose noise is uniform."""
    mj_resetData(copy.model, copy.data)
    for i in range(len(task.qpos)):
        task.qpos[i] = task.init_qpos[i] + uniform(copy, -task.noise, task.noise)
    for i in range(len(task.qvel)):
        task.qvel[i] = task.init_qvel[i] + uniform(copy, -task.noise, task.noise)
    mj_forward(copy.model, copy.data)
