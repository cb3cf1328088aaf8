"""The faces, each of which gives the core one library's API.

`face` has what they share, and each other module is for one library.
"""

import importlib
from collections.abc import Callable
from typing import Any

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import refusal, require_extra
from ...protocol import Nest
from ...protocol.steps import Step
from ..core import arrays
from ..core.environment import Environment
from ..recipe import Recipe
from .face import Face

_PREFIXES = {"tf_agents": "TFAgents", "gymnasium": "Gymnasium", "dm_env": "Dm", "sb3": "SB3"}


def fields_for(api: str) -> dict[str, Any]:
    """Returns the config's fields that the face `api` needs switched on.

    SB3 logs returns only where the infos have them.
    """
    return {"episode_statistics": True} if api == "sb3" else {}


def face_class(api: str, config: EnvConfig, video: bool) -> type[Face]:
    if rules.one_of(*_PREFIXES)("api", api) == "sb3":
        require_extra("torch", "stable_baselines3")
    module = importlib.import_module(f".{api}", __name__)
    mode = config.autoreset_mode
    takes_it = (api == "gymnasium" and config.num_envs) or (api, mode) == ("sb3", "same_step")
    if mode != "next_step" and not takes_it:
        allowed = "it is for pools with api='gymnasium'. Give that, and num_envs."
        raise refusal("autoreset_mode", mode, allowed)
    if config.discount != 1 and api in ("gymnasium", "sb3"):
        allowed = "Gymnasium's steps have no discount. Give it to your agent, or use another api."
        raise refusal("discount", config.discount, allowed)
    is_pool = config.num_envs is not None or api == "sb3"
    if config.arrays != "numpy":
        if api != "gymnasium":
            raise refusal("arrays", config.arrays, "it is for api='gymnasium'.")
        arrays.library(config.arrays, config.device)  # which refuses what is missing
    side = "Eval" if video else ""
    kind = "Pool" if is_pool else "Env"
    return getattr(module, _PREFIXES[api] + side + kind)


def core_of(face: object) -> Environment:
    return _checked(face)._core


def recipe_of(face: object) -> Recipe:
    return _checked(face)._recipe


def api_of(face: object) -> str:
    return _checked(face)._api


def restarts_at_once(face: type[Face]) -> bool:
    return face._restarts_at_once


def translators_of(face: Any) -> tuple[Callable[[Step], Nest], Callable[[Nest], Nest]]:
    """Returns a face's two conversions: from a step to an observation, and from an action."""
    return _checked(face)._for_policy, face._from_policy


def _checked(face: object) -> Face:
    if not isinstance(face, Face):
        raise TypeError(
            f"It takes what envpair.load gives, not a {type(face).__name__}. Put your wrappers in "
            "the field `wrappers`, or load a function that makes the environment."
        )
    return face
