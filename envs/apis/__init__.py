"""The three faces: each adapts the core to one library's API."""

import importlib
from typing import Any

from ...configs import rules
from ..environment import Environment

_FACES = {
    "tf_agents": ("TFAgentsEnv", "TFAgentsPool"),
    "gymnasium": ("GymnasiumEnv", "GymnasiumPool"),
    "dm_env": ("DmEnv", "DmEnvPool"),
}


def face_class(api: str, batched: bool) -> Any:
    module = importlib.import_module(f".{rules.one_of(*_FACES)('api', api)}", __name__)
    return getattr(module, _FACES[api][batched])


def core_of(face: Any) -> Environment:
    return face._core
