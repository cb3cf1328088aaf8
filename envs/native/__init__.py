"""The native engine: known tasks, stepped by compiled kernels, with MuJoCo's on its threads.

Each copy is the real dm_control or Gymnasium environment. The engine steps its mjData in place, so
`physics` and `data` are the very simulator that runs.
"""

from collections.abc import Mapping
from typing import Any

SUITE = {  # the tasks of each module in `kernels.suite`
    "acrobot": ("swingup", "swingup_sparse"),
    "ball_in_cup": ("catch",),
    "cartpole": (
        "balance",
        "balance_sparse",
        "swingup",
        "swingup_sparse",
        "two_poles",
        "three_poles",
    ),
    "cheetah": ("run",),
    "finger": ("spin", "turn_easy", "turn_hard"),
    "fish": ("upright", "swim"),
    "hopper": ("stand", "hop"),
    "humanoid": ("stand", "walk", "run", "run_pure_state"),
    "manipulator": ("bring_ball", "bring_peg", "insert_ball", "insert_peg"),
    "pendulum": ("swingup",),
    "point_mass": ("easy", "hard"),
    "quadruped": ("walk", "run", "escape", "fetch"),
    "reacher": ("easy", "hard"),
    "swimmer": ("swimmer6", "swimmer15"),
    "walker": ("stand", "walk", "run"),
}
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


def suite_kernel(domain: str, task: str, arguments: Mapping[str, Any]) -> tuple[str, str]:
    """The kernel's module, or else why there is none."""
    if task not in SUITE.get(domain, ()):
        return "", f"the native engine has no kernel for {domain}-{task}."
    if others := sorted(arguments.keys() - {"time_limit"}):
        return (
            "",
            f"of env_kwargs the native engine knows only time_limit, not {', '.join(others)}.",
        )
    return f"suite.{domain}", ""


def gymnasium_kernel(spec: Any, arguments: Mapping[str, Any]) -> tuple[str, str]:
    """The kernel's module, or else why there is none."""
    if spec.id not in GYMNASIUM:
        return "", f"the native engine has no kernel for {spec.id}."
    module, stock = GYMNASIUM[spec.id]
    if spec.entry_point != f"gymnasium.envs.{stock}" or spec.kwargs or spec.additional_wrappers:
        return "", f"{spec.id} has been registered anew, and its kernel restates Gymnasium's own."
    if arguments.get("render_mode") not in (None, "rgb_array"):
        return "", f"render_mode={arguments['render_mode']!r} needs Gymnasium's own step."
    return f"gymnasium.{module}", ""
