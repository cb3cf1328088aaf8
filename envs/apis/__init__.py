"""The faces: each adapts the core to one library's API."""

import importlib
from collections.abc import Callable
from typing import Any

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ..core.environment import Environment
from ..core.recipe import Recipe
from .face import Face

_PREFIXES = {"tf_agents": "TFAgents", "gymnasium": "Gymnasium", "dm_env": "Dm"}


def face_class(api: str, config: EnvConfig, video: bool) -> Callable[..., Face]:
    module = importlib.import_module(f".{rules.one_of(*_PREFIXES)('api', api)}", __name__)
    if config.autoreset_mode != "next_step" and not (api == "gymnasium" and config.num_envs):
        allowed = "it is for pools with api='gymnasium'. Give that, and num_envs."
        raise refusal("autoreset_mode", config.autoreset_mode, allowed)
    if config.discount != 1 and api == "gymnasium":
        allowed = "Gymnasium's steps have no discount. Give it to your agent, or use another api."
        raise refusal("discount", config.discount, allowed)
    return getattr(module, _PREFIXES[api] + "Eval" * video + ("Pool" if config.num_envs else "Env"))


def core_of(face: Any) -> Environment:
    return face._core


def recipe_of(face: Any) -> Recipe:
    return face._recipe
