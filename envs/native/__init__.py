"""The native engine: dm_control's benchmark tasks, stepped by compiled code on MuJoCo's threads.

Each copy is a real dm_control environment. dm_control resets it, and the engine steps its mjData
in place, so `physics` is the very simulator that runs.
"""

from ...configs import names
from ...configs.config import EnvConfig

TASKS = {
    "acrobot": ("swingup", "swingup_sparse"),
    "ball_in_cup": ("catch",),
    "cartpole": ("balance", "balance_sparse", "swingup", "swingup_sparse"),
    "cheetah": ("run",),
    "finger": ("spin", "turn_easy", "turn_hard"),
    "fish": ("upright", "swim"),
    "hopper": ("stand", "hop"),
    "humanoid": ("stand", "walk", "run"),
    "manipulator": ("bring_ball",),
    "pendulum": ("swingup",),
    "point_mass": ("easy",),
    "reacher": ("easy", "hard"),
    "swimmer": ("swimmer6", "swimmer15"),
    "walker": ("stand", "walk", "run"),
}
CHANGE_THEIR_MODEL = ("finger", "fish", "manipulator", "reacher", "swimmer")  # at a reset


def obstacle(config: EnvConfig) -> str | None:
    """Why the engine cannot run a config, or None if it can."""
    name = names.parse(config.name)
    domain, _, task = name.task.partition("-")
    if name.universe != "dm_control" or task not in TASKS.get(domain, ()):
        return (
            f"the native engine runs dm_control's 28 benchmark tasks, and {config.name} is not one."
        )
    if others := sorted(config.env_kwargs.keys() - {"time_limit"}):
        return f"of env_kwargs the native engine knows only time_limit, not {', '.join(others)}."
    return None
