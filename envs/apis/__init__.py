"""The faces: each adapts the core to one library's API."""

import importlib
from typing import Any

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ..environment import Environment

_PREFIXES = {"tf_agents": "TFAgents", "gymnasium": "Gymnasium", "dm_env": "Dm"}


def face_class(api: str, config: EnvConfig, video: bool) -> Any:
    module = importlib.import_module(f".{rules.one_of(*_PREFIXES)('api', api)}", __name__)
    if config.autoreset_mode != "next_step" and not (api == "gymnasium" and config.num_envs):
        allowed = "it is for pools with api='gymnasium'. Give that, and num_envs."
        raise refusal("autoreset_mode", config.autoreset_mode, allowed)
    return getattr(module, _PREFIXES[api] + "Eval" * video + ("Pool" if config.num_envs else "Env"))


def core_of(face: Any) -> Environment:
    return face._core
