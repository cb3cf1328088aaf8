"""Access to Gymnasium's private attributes."""

import secrets
import sys
import traceback
from typing import Any

import gymnasium
import numpy as np

from .python import frame_at

INNER = ("env",)  # where wrappers keep what they wrap
LIMITS = {(package, "TimeLimit"): "_max_episode_steps" for package in ("gymnasium", "gym")}
COUNTERS = ("_elapsed_steps", "_has_reset")  # all the state of the wrappers that `make` adds
OBSERVE = "_get_obs"  # the method with which MuJoCo tasks observe, by convention
RANDOM = ("_np_random", "_np_random_seed")


def is_seeding_a_space() -> bool:
    """Whether a space's `seed` is among the callers, as when a new space is first sampled."""
    frames = (frame for frame, _ in traceback.walk_stack(frame_at(0)))
    return any(frame.f_code is gymnasium.Space.seed.__code__ for frame in frames)


def give_a_generator(space: gymnasium.Space[Any]) -> None:
    """Gives a space a generator if it has none, seeded by the system and not the episode."""
    if space._np_random is None:
        space._np_random = np.random.default_rng(secrets.randbits(128))


def stock_renderer(simulator: Any) -> Any:
    """Returns Gymnasium's MujocoRenderer, if the environment draws with one."""
    renderer = vars(simulator).get("mujoco_renderer")
    return renderer if hasattr(renderer, "default_cam_config") else None


def visual_options(simulator: Any) -> dict[int, bool]:
    """Returns the flags of MuJoCo's scene that its renderer was given."""
    return getattr(stock_renderer(simulator), "_vopt", None) or {}


def apply_visual_options(simulator: Any, options: Any) -> None:
    for flag, value in visual_options(simulator).items():
        options.flags[flag] = value
    if getattr(simulator, "render_collision_mesh", None) is False:  # robosuite's switch
        options.geomgroup[0] = False


def keyword(env: object, name: str, default: object = None) -> Any:
    """Returns a task's keyword argument, which Gymnasium keeps under a private name."""
    return getattr(env, f"_{name}") if default is None else getattr(env, f"_{name}", default)


def old_gym_spec(env_id: str) -> Any:
    """Returns the spec of an id in the old Gym's registry, if that is imported and has one."""
    registry = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    specs = getattr(registry, "env_specs", registry)
    return specs[env_id] if env_id in list(specs) else None


def limit_given_to_make() -> int | None:
    """Returns the `max_episode_steps` of the `gymnasium.make` that has called our entry point.

    `make` does not pass that argument on.
    """
    caller = frame_at(2)
    is_make = caller.f_code is gymnasium.make.__code__
    return caller.f_locals["max_episode_steps"] if is_make else None
