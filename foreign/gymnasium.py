"""Gymnasium's private attributes."""

from typing import Any

INNER = ("env",)  # where wrappers keep what they wrap
LIMITS = {(package, "TimeLimit"): "_max_episode_steps" for package in ("gymnasium", "gym")}
COUNTERS = ("_elapsed_steps", "_has_reset")  # all the state of the wrappers that `make` adds
OBSERVE = "_get_obs"  # the method with which MuJoCo tasks observe, by convention
RANDOM = ("_np_random", "_np_random_seed")


def stock_renderer(simulator: Any) -> Any:
    """Gymnasium's MujocoRenderer, if the environment draws with one."""
    renderer = vars(simulator).get("mujoco_renderer")
    return renderer if hasattr(renderer, "default_cam_config") else None


def visual_options(simulator: Any) -> dict[int, bool]:
    """The flags of MuJoCo's scene that its renderer was given."""
    return getattr(stock_renderer(simulator), "_vopt", None) or {}


def apply_visual_options(simulator: Any, options: Any) -> None:
    for flag, value in visual_options(simulator).items():
        options.flags[flag] = value
    if getattr(simulator, "render_collision_mesh", None) is False:  # robosuite's switch
        options.geomgroup[0] = False


def keyword(env: object, name: str, default: object = None) -> Any:
    """The value of a keyword argument, which Gymnasium's tasks keep under a private name."""
    return getattr(env, f"_{name}") if default is None else getattr(env, f"_{name}", default)
