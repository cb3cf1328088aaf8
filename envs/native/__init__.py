"""The native engine: known tasks, stepped by compiled kernels, with MuJoCo's on its threads.

Each copy is the real dm_control or Gymnasium environment. The engine steps its mjData in place, so
`physics` and `data` are the very simulator that runs.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...protocol import Source
from .. import ids

_NO_KERNELS = ("dog", "humanoid_CMU", "lqr", "stacker")
# The tasks of each module in `kernels.suite`.
SUITE = {domain: tasks for domain, tasks in ids.SUITE.items() if domain not in _NO_KERNELS}
GYMNASIUM = {  # each id's module in `kernels.gymnasium`, and the class that the kernel restates
    "Acrobot-v1": ("acrobot", "classic_control.acrobot:AcrobotEnv"),
    "CartPole-v1": ("cartpole", "classic_control.cartpole:CartPoleEnv"),
    "MountainCar-v0": ("mountain_car", "classic_control.mountain_car:MountainCarEnv"),
    "MountainCarContinuous-v0": (
        "mountain_car",
        "classic_control.continuous_mountain_car:Continuous_MountainCarEnv",
    ),
    "Pendulum-v1": ("pendulum", "classic_control.pendulum:PendulumEnv"),
    "Ant-v4": ("ant", "mujoco.ant_v4:AntEnv"),
    "Ant-v5": ("ant", "mujoco.ant_v5:AntEnv"),
    "HalfCheetah-v4": ("planar", "mujoco.half_cheetah_v4:HalfCheetahEnv"),
    "HalfCheetah-v5": ("planar", "mujoco.half_cheetah_v5:HalfCheetahEnv"),
    "Hopper-v4": ("planar", "mujoco.hopper_v4:HopperEnv"),
    "Hopper-v5": ("planar", "mujoco.hopper_v5:HopperEnv"),
    "Humanoid-v5": ("humanoid", "mujoco.humanoid_v5:HumanoidEnv"),
    "HumanoidStandup-v5": ("humanoid", "mujoco.humanoidstandup_v5:HumanoidStandupEnv"),
    "InvertedDoublePendulum-v5": (
        "poles",
        "mujoco.inverted_double_pendulum_v5:InvertedDoublePendulumEnv",
    ),
    "InvertedPendulum-v5": ("poles", "mujoco.inverted_pendulum_v5:InvertedPendulumEnv"),
    "Pusher-v5": ("arms", "mujoco.pusher_v5:PusherEnv"),
    "Reacher-v5": ("arms", "mujoco.reacher_v5:ReacherEnv"),
    "Swimmer-v5": ("swimmer", "mujoco.swimmer_v5:SwimmerEnv"),
    "Walker2d-v4": ("planar", "mujoco.walker2d_v4:Walker2dEnv"),
    "Walker2d-v5": ("planar", "mujoco.walker2d_v5:Walker2dEnv"),
}


# The releases that the differential tests have held the kernels to. `make compat` has the others.
HELD_TO = {
    "dm_control": ("1.0.28", "1.0.54"),
    "gymnasium": ("1.1.0", "1.1.1", "1.2.0", "1.2.1", "1.2.2", "1.2.3", "1.3.0", "1.4.0"),
    "mujoco": ("3.3.0", "4.2.0"),
}


def suite_kernel(domain: str, task: str, arguments: Mapping[str, object]) -> tuple[str, str]:
    """Returns the name of a suite task's kernel, and why it cannot be used, or "" if it can."""
    if task not in SUITE.get(domain, ()):
        return "", f"the native engine has no kernel for {domain}-{task}."
    if others := sorted(arguments.keys() - {"time_limit"}):
        known = f"of env_kwargs the native engine knows only time_limit, not {', '.join(others)}."
        return f"suite.{domain}", known
    return f"suite.{domain}", _untried("dm_control", "mujoco")


def gymnasium_kernel(
    spec: EnvSpec, creator: Callable[..., object], arguments: Mapping[str, object]
) -> tuple[str, str]:
    """Returns the name of a Gymnasium id's kernel, and why it cannot be used, or "" if it can."""
    if spec.id not in GYMNASIUM:
        return "", f"the native engine has no kernel for {spec.id}."
    module, stock = GYMNASIUM[spec.id]
    if spec.entry_point != f"gymnasium.envs.{stock}" or spec.kwargs or spec.additional_wrappers:
        return "", f"{spec.id} has been registered anew, and its kernel restates Gymnasium's own."
    kernel = f"gymnasium.{module}"
    parameters = inspect.signature(creator).parameters
    if arguments.get("render_mode") not in (None, "rgb_array"):
        return kernel, f"render_mode={arguments['render_mode']!r} needs Gymnasium's own step."
    for key in arguments.keys() & parameters.keys() - {"main_body"}:
        default = parameters[key].default
        if isinstance(default, int | float | tuple) and not fits(key, arguments[key], default):
            return kernel, f"the kernel takes {key} only in the form of its default, {default!r}."
    return kernel, _untried("gymnasium", *["mujoco"] * stock.startswith("mujoco"))


def adopter(kernel: str) -> Callable[[Source], Source] | None:
    """Returns a function that puts a source under a kernel, or None if there is no kernel.

    Numba is imported only when that function is called.
    """

    def adopt(source: Source) -> Source:
        from .restated import RestatedTask

        return RestatedTask(source, kernel)

    return adopt if kernel else None


def fits(name: str, value: object, default: object) -> bool:
    """Whether a setting's value is of the same kind as its `default`, as its kernel needs."""
    if isinstance(default, bool | np.bool_):
        return isinstance(value, bool)
    if isinstance(default, list | tuple | np.ndarray):
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != len(default):
            return False
        return all(fits(name, *pair) for pair in zip(value, default))
    if not isinstance(value, int | float | np.integer) or value != value:  # as NaN is
        return False
    value = int(value) if isinstance(value, np.integer) else value
    if name == "frame_skip":
        return not isinstance(value, float) and 0 <= value < 2**31
    if "noise" in name:
        return 0 <= value < 1e100
    return isinstance(value, float) or abs(value) < 2**53


def _untried(*packages: str) -> str:
    for package in packages:
        release = getattr(sys.modules.get(package), "__version__", None) or version(package)
        if release not in HELD_TO[package]:
            tried = ", ".join(HELD_TO[package])
            return f"the kernels have been tested with {package} {tried}, and not with {release}."
    return ""
